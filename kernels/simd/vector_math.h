/* Elementary functions of vectors, by the methods of scalar_math.h. A NaN stays a NaN.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_VECTOR_MATH_H
#define PDRT_VECTOR_MATH_H

#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

PDRT_INLINE pdrt_vector pdrt_vector_clamp(pdrt_vector x, float low, float high) {
    return pdrt_vector_lower(pdrt_vector_raise(x, pdrt_vector_splat(low)), pdrt_vector_splat(high));
}

/* Within 2 ulp, for x from -87 to 88 only. It is (1 + q) scale, with a polynomial q. */
PDRT_INLINE pdrt_vector pdrt_vector_exp_bounded(pdrt_vector x) {
    const pdrt_vector rounder = pdrt_vector_splat(PDRT_ROUNDER);
    const pdrt_vector shifted = pdrt_vector_scale_add(x, PDRT_LOG2_E, rounder);
    const pdrt_vector n = pdrt_vector_subtract(shifted, rounder);
    const pdrt_vector r =
        pdrt_vector_scale_add(n, -PDRT_LN2_LOW, pdrt_vector_scale_add(n, -PDRT_LN2_HIGH, x));
    pdrt_vector p = pdrt_vector_scale_add(r, PDRT_EXP_C6, pdrt_vector_splat(PDRT_EXP_C5));
    p = pdrt_vector_fma(p, r, pdrt_vector_splat(PDRT_EXP_C4));
    p = pdrt_vector_fma(p, r, pdrt_vector_splat(PDRT_EXP_C3));
    p = pdrt_vector_fma(p, r, pdrt_vector_splat(PDRT_EXP_C2));
    const pdrt_vector scale = pdrt_vector_power_of_two(shifted);
    const pdrt_vector q = pdrt_vector_fma(p, pdrt_vector_multiply(r, r), r);
    return pdrt_vector_fma(q, scale, scale);
}

PDRT_ISA_END

#endif
