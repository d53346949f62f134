/* Elementary functions of one float, for loops that the compiler vectorises.
 *
 * They have no branches, tables or calls. NaN, infinities, overflow and underflow come out as in
 * libm. The polynomials are minimax fits, and each comment gives the largest error with or without
 * fused multiply-adds. They rely on IEEE rounding, so -ffast-math breaks them.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SCALAR_MATH_H
#define PDRT_SCALAR_MATH_H

#include <math.h>
#include <stdint.h>

/* With a sanitizer's check on every access, inlined and unrolled tiles take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PDRT_IS_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define PDRT_IS_SANITIZED 1
#endif
#endif

#if defined(__GNUC__) && defined(PDRT_IS_SANITIZED)
#define PDRT_INLINE static inline __attribute__((unused))
#elif defined(__GNUC__)
#define PDRT_INLINE static inline __attribute__((always_inline, unused))
#else
#define PDRT_INLINE static inline
#endif

#define PDRT_LOG2_E 1.44269504f
/* ln 2 in two parts, the first so short that its product with an exponent is exact. */
#define PDRT_LN2_HIGH 0.693145752f
#define PDRT_LN2_LOW 1.42860677e-6f
/* Adding 1.5 x 2^23 rounds a small number to an integer, which lands in the sum's low bits. */
#define PDRT_ROUNDER 12582912.0f
/* exp(r) - 1 = r + r^2 (C2 + C3 r + ... + C6 r^4) for |r| <= ln 2 / 2. */
#define PDRT_EXP_C2 0.49999997f
#define PDRT_EXP_C3 0.166665435f
#define PDRT_EXP_C4 0.0416672006f
#define PDRT_EXP_C5 0.00836653821f
#define PDRT_EXP_C6 0.0013882519f

typedef union pdrt_float_word {
    float value;
    uint32_t bits;
} pdrt_float_word;

PDRT_INLINE uint32_t pdrt_bits_of_float(float value) {
    return (pdrt_float_word){.value = value}.bits;
}

PDRT_INLINE float pdrt_float_of_bits(uint32_t bits) {
    return (pdrt_float_word){.bits = bits}.value;
}

/* condition ? chosen : other. GCC would turn that into a branch, then refuse to vectorise the
 * arithmetic behind it because it might trap. */
PDRT_INLINE float pdrt_choose_float(int condition, float chosen, float other) {
#if defined(__clang__)
    return condition ? chosen : other;
#else
    const uint32_t mask = 0u - (uint32_t)condition;
    return pdrt_float_of_bits((pdrt_bits_of_float(chosen) & mask) |
                              (pdrt_bits_of_float(other) & ~mask));
#endif
}

/* 2^exponent, where the exponent is from -126 to 127 modulo 512. */
PDRT_INLINE float pdrt_power_of_two(uint32_t exponent) {
    return pdrt_float_of_bits((exponent + 127u) << 23);
}

/* Returns q such that exp(x) = (1 + q) 2^exponent. The exponent is right modulo 2^22. */
PDRT_INLINE float pdrt_exp_reduced(float x, uint32_t *exponent) {
    const float shifted = x * PDRT_LOG2_E + PDRT_ROUNDER;
    const float n = shifted - PDRT_ROUNDER;
    const float r = (x - n * PDRT_LN2_HIGH) - n * PDRT_LN2_LOW;
    float p = PDRT_EXP_C6 * r + PDRT_EXP_C5;
    p = p * r + PDRT_EXP_C4;
    p = p * r + PDRT_EXP_C3;
    p = p * r + PDRT_EXP_C2;
    *exponent = pdrt_bits_of_float(shifted);
    return p * (r * r) + r;
}

/* Within 2 ulp. */
PDRT_INLINE float pdrt_exp(float x) {
    x = pdrt_choose_float(x < -104.0f, -104.0f, x);
    x = pdrt_choose_float(x > 89.0f, 89.0f, x);
    uint32_t exponent;
    const float q = pdrt_exp_reduced(x, &exponent);
    /* Two factors reach both the subnormals and infinity. */
    const uint32_t half = exponent >> 1;
    return (q + 1.0f) * pdrt_power_of_two(half) * pdrt_power_of_two(exponent - half);
}

/* Within 3 ulp, in the lower tail too. */
PDRT_INLINE float pdrt_sigmoid(float x) {
    const float negative = -fabsf(x);
    uint32_t exponent;
    const float q =
        pdrt_exp_reduced(pdrt_choose_float(negative < -104.0f, -104.0f, negative), &exponent);
    const float e = (q * 0x1p-32f + 0x1p-32f) * pdrt_power_of_two(exponent + 32u);
    return pdrt_choose_float(x < 0.0f, e, 1.0f) / (e + 1.0f);
}

/* Within 3 ulp. With e = exp(2|x|) - 1, the quotient e / (e + 2) does not cancel near zero. */
PDRT_INLINE float pdrt_tanh(float x) {
    const float twice = fabsf(x + x);
    uint32_t exponent;
    const float q = pdrt_exp_reduced(pdrt_choose_float(twice > 20.0f, 20.0f, twice), &exponent);
    const float scale = pdrt_power_of_two(exponent);
    const float e = q * scale + (scale - 1.0f);
    return copysignf(e / (e + 2.0f), x);
}

/* Within 2 ulp. */
PDRT_INLINE float pdrt_log(float x) {
    const int subnormal = x < 0x1p-126f;
    const float normal = x * pdrt_choose_float(subnormal, 0x1p23f, 1.0f);
    /* normal = (1 + f) 2^n, with 1 + f from sqrt(1/2) to sqrt(2). */
    const uint32_t root_half = 0x3f3504f3u;
    const uint32_t bits = pdrt_bits_of_float(normal) + (0x3f800000u - root_half);
    const float n = (float)(int32_t)(bits >> 23) - pdrt_choose_float(subnormal, 150.0f, 127.0f);
    const float f = pdrt_float_of_bits((bits & 0x007fffffu) + root_half) - 1.0f;
    float p = -0.0763633326f * f + 0.12763679f;
    p = p * f - 0.131605059f;
    p = p * f + 0.14201501f;
    p = p * f - 0.166233003f;
    p = p * f + 0.200012356f;
    p = p * f - 0.250008225f;
    p = p * f + 0.333333313f;
    p = p * f - 0.5f;
    float result = ((p * (f * f) + n * PDRT_LN2_LOW) + f) + n * PDRT_LN2_HIGH;
    result = pdrt_choose_float(x < INFINITY, result, x);
    result = pdrt_choose_float(x == 0.0f, -INFINITY, result);
    return pdrt_choose_float(x < 0.0f, NAN, result);
}

/* Within 8 ulp, never beyond 1, and exactly 1 from 3.92 on, so that GELU's lower tail is zero. */
PDRT_INLINE float pdrt_erf(float x) {
    const float size = fabsf(x);
    const float s = x * x;
    float p = 2.05000151e-6f * s + 2.84882612e-4f;
    p = p * s + 0.00376578351f;
    p = p * s + 0.0527492203f;
    p = p * s + 0.190410852f;
    p = p * s + 1.12837911f;
    float q = 3.80908241e-5f * s + 0.00116256881f;
    q = q * s + 0.0149695519f;
    q = q * s + 0.11411085f;
    q = q * s + 0.502079964f;
    q = q * s + 1.0f;
    const float result = size * p / q;
    return copysignf(pdrt_choose_float((size > 3.92f) | (result > 1.0f), 1.0f, result), x);
}

#endif
