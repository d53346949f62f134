/* Firmware is compiled once, for whatever CPU the compiler's flags name.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ISA_H
#define PDRT_ISA_H

/* Floats must round as they did where the self-test was recorded, or a level may tip. A fused
 * multiply-add does not. Clang uses them by default, and GCC unless it is held to a standard. */
#if defined(__FAST_MATH__)
#error "the model relies on IEEE arithmetic: compile it without -ffast-math or -Ofast"
#elif defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__) && defined(__FP_FAST_FMAF) && !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif

/* The plan aligns every tensor in the arena. */
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wcast-align"
#endif

#define PDRT_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define PDRT_ISA_NAME(name) name
#define PDRT_ISA_BEGIN
#define PDRT_ISA_END

/* Goes before a loop whose iterations do not depend on one another. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#define PDRT_INDEPENDENT

/* Goes before a loop of up to eight rounds. */
#if defined(__GNUC__)
#define PDRT_UNROLLED PDRT_PRAGMA(GCC unroll 8)
#else
#define PDRT_UNROLLED
#endif

/* The integer instructions that the kernels use. Define PDRT_PLAIN_C to do without. */
#if defined(PDRT_PLAIN_C) || defined(__ARM_BIG_ENDIAN) || !defined(__GNUC__)
#elif defined(__ARM_FEATURE_MVE)
#define PDRT_HAS_HELIUM 1
#elif defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) && __ARM_ARCH >= 6
#define PDRT_HAS_DSP 1
#endif

#endif
