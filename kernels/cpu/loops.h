/* What generated steps and their loops are written with.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LOOPS_H
#define PDRT_LOOPS_H

#include "kernels/cpu/arithmetic.h"
#include "kernels/simd/isa.h"
#include "kernels/simd/scalar_math.h"

/* A model may well compare a value with itself, or a byte with a number that no byte reaches. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wtautological-compare"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wint-in-bool-context"
#endif

/* PDRT_INDEPENDENT for a loop that may be only a vector or two long. */
#if defined(__clang__)
#define PDRT_INDEPENDENT_SHORT                                                                     \
    PDRT_PRAGMA(clang loop vectorize(assume_safety) interleave_count(1) unroll(disable))
#else
#define PDRT_INDEPENDENT_SHORT PDRT_INDEPENDENT
#endif

/* Goes before a loop around one whose rounds depend on each other. Clang 14 may unroll the inner
 * loop, vectorise the outer, and then move loads above the stores that they should see. */
#if defined(__clang__)
#define PDRT_IN_ORDER PDRT_PRAGMA(clang loop vectorize(disable))
#else
#define PDRT_IN_ORDER
#endif

/* Goes before a function of thousands of steps. It does little but call others, which are optimised
 * as ever, and an optimiser's time grows faster than a function's length. */
#if defined(__clang__)
#define PDRT_UNOPTIMISED __attribute__((optnone))
#elif defined(__GNUC__)
#define PDRT_UNOPTIMISED __attribute__((optimize("O0")))
#else
#define PDRT_UNOPTIMISED
#endif

/* The steps of reductions, in which a NaN on either side stays. */

static inline float pdrt_reduce_minf(float total, float item) {
    return item < total || item != item ? item : total;
}

static inline float pdrt_reduce_maxf(float total, float item) {
    return item > total || item != item ? item : total;
}

#endif
