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

/* Returns q such that exp(x) = (1 + q) scale, for x from -87 to 88. */
PDRT_INLINE pdrt_vector pdrt_vector_exp_reduced(pdrt_vector x, pdrt_vector *scale) {
    const pdrt_vector rounder = pdrt_vector_splat(PDRT_ROUNDER);
    const pdrt_vector shifted = pdrt_vector_scale_add(x, PDRT_LOG2_E, rounder);
    const pdrt_vector n = pdrt_vector_subtract(shifted, rounder);
    const pdrt_vector r =
        pdrt_vector_scale_add(n, -PDRT_LN2_LOW, pdrt_vector_scale_add(n, -PDRT_LN2_HIGH, x));
    pdrt_vector p = pdrt_vector_scale_add(r, PDRT_EXP_C6, pdrt_vector_splat(PDRT_EXP_C5));
    p = pdrt_vector_fma(p, r, pdrt_vector_splat(PDRT_EXP_C4));
    p = pdrt_vector_fma(p, r, pdrt_vector_splat(PDRT_EXP_C3));
    p = pdrt_vector_fma(p, r, pdrt_vector_splat(PDRT_EXP_C2));
    *scale = pdrt_vector_power_of_two(shifted);
    return pdrt_vector_fma(p, pdrt_vector_multiply(r, r), r);
}

/* Within 2 ulp, for x from -87 to 88 only. */
PDRT_INLINE pdrt_vector pdrt_vector_exp_bounded(pdrt_vector x) {
    pdrt_vector scale;
    const pdrt_vector q = pdrt_vector_exp_reduced(x, &scale);
    return pdrt_vector_fma(q, scale, scale);
}

/* Within 4 ulp from -87 up. Below that it stays at 1.6e-38. */
PDRT_INLINE pdrt_vector pdrt_vector_sigmoid(pdrt_vector x) {
    const pdrt_vector e = pdrt_vector_exp_bounded(pdrt_vector_clamp(x, -87.0f, 20.0f));
    return pdrt_vector_divide(e, pdrt_vector_add(e, pdrt_vector_splat(1.0f)));
}

/* Within 4 ulp. */
PDRT_INLINE pdrt_vector pdrt_vector_tanh(pdrt_vector x) {
    pdrt_vector scale;
    const pdrt_vector twice = pdrt_vector_clamp(pdrt_vector_add(x, x), -20.0f, 20.0f);
    const pdrt_vector q = pdrt_vector_exp_reduced(twice, &scale);
    const pdrt_vector e =
        pdrt_vector_fma(q, scale, pdrt_vector_subtract(scale, pdrt_vector_splat(1.0f)));
    return pdrt_vector_divide(e, pdrt_vector_add(e, pdrt_vector_splat(2.0f)));
}

PDRT_ISA_END

#endif
