/* The scalar arithmetic of generated loops that C leaves undefined or lacks. Integers wrap around,
 * and an integer divided by 0 is 0. The compiler folds constants with the same functions.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ARITHMETIC_H
#define PDRT_ARITHMETIC_H

#include "kernels/cpu/scalar.h"
#include "kernels/cpu/widest_real.h"

#include <math.h>
#include <stdint.h>

#if defined(__GNUC__)
#define PDRT_NOINLINE __attribute__((noinline))
#else
#define PDRT_NOINLINE
#endif

PDRT_SCALAR int64_t pdrt_add(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

PDRT_SCALAR int64_t pdrt_subtract(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

PDRT_SCALAR int64_t pdrt_multiply(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left * (uint64_t)right);
}

PDRT_SCALAR int64_t pdrt_abs(int64_t value) {
    return value < 0 ? pdrt_subtract(0, value) : value;
}

PDRT_SCALAR int64_t pdrt_divide(int64_t left, int64_t right) {
    return right == 0 ? 0 : right == -1 ? pdrt_subtract(0, left) : left / right;
}

PDRT_SCALAR int64_t pdrt_floor_divide(int64_t left, int64_t right) {
    if (right == 0 || right == -1) {
        return pdrt_divide(left, right);
    }
    return left / right - (left % right != 0 && (left < 0) != (right < 0));
}

/* It has the sign of the divisor. */
PDRT_SCALAR int64_t pdrt_modulo(int64_t left, int64_t right) {
    const int64_t rest = right == 0 || right == -1 ? 0 : left % right;
    return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

/* A negative exponent gives the truncated reciprocal. */
PDRT_SCALAR int64_t pdrt_power(int64_t base, int64_t exponent) {
    if (exponent < 0) {
        return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
    }
    int64_t power = 1;
    for (; exponent > 0; exponent /= 2) {
        power = exponent % 2 == 1 ? pdrt_multiply(power, base) : power;
        base = pdrt_multiply(base, base);
    }
    return power;
}

PDRT_SCALAR int64_t pdrt_min(int64_t left, int64_t right) {
    return right < left ? right : left;
}

PDRT_SCALAR int64_t pdrt_max(int64_t left, int64_t right) {
    return left < right ? right : left;
}

/* Has the low byte of pdrt_truncate, as larger floats are multiples of 256. This one vectorises. */
static inline int32_t pdrt_truncate_small(float real) {
    return (int32_t)(fabsf(real) < 0x1p31f ? real : 0);
}

/* A NaN on the left stays. */
PDRT_SCALAR float pdrt_minf(float left, float right) {
    return right < left ? right : left;
}

PDRT_SCALAR float pdrt_maxf(float left, float right) {
    return left < right ? right : left;
}

#endif
