/* Vectors of one lane, over which firmware shares some kernels with larger machines.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_VECTOR_H
#define PDRT_VECTOR_H

#include "kernels/bare/isa.h"
#include "kernels/simd/scalar_math.h"

#define PDRT_LANES 1

typedef float pdrt_vector;

PDRT_INLINE int64_t pdrt_vector_count(int64_t left) {
    return left > 0;
}

PDRT_INLINE pdrt_vector pdrt_vector_splat(float value) {
    return value;
}

PDRT_INLINE pdrt_vector pdrt_vector_load_first(const float *source, int64_t lanes) {
    (void)lanes;
    return *source;
}

PDRT_INLINE void pdrt_vector_store_first(float *target, pdrt_vector vector, int64_t lanes) {
    (void)lanes;
    *target = vector;
}

PDRT_INLINE pdrt_vector pdrt_vector_add(pdrt_vector left, pdrt_vector right) {
    return left + right;
}

PDRT_INLINE pdrt_vector pdrt_vector_subtract(pdrt_vector left, pdrt_vector right) {
    return left - right;
}

PDRT_INLINE pdrt_vector pdrt_vector_multiply(pdrt_vector left, pdrt_vector right) {
    return left * right;
}

PDRT_INLINE pdrt_vector pdrt_vector_fma(pdrt_vector left, pdrt_vector right, pdrt_vector addend) {
    return left * right + addend;
}

/* The greater. A NaN on the left stays. */
PDRT_INLINE pdrt_vector pdrt_vector_raise(pdrt_vector value, pdrt_vector floor) {
    return value < floor ? floor : value;
}

#endif
