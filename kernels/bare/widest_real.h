/* The part of the scalar arithmetic that depends on the widest real, which here is the float.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_WIDEST_REAL_H
#define PDRT_WIDEST_REAL_H

#include <math.h>
#include <stdint.h>

/* It has the sign of the divisor. */
static inline float pdrt_real_modulo(float left, float right) {
    const float rest = fmodf(left, right);
    return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

/* What does not fit, a NaN included, gives the least integer, as it does in Paddle on x86. A cast
 * to 64 bits would call a library routine that works in wider reals. */
static inline int64_t pdrt_truncate(float real) {
    const float size = fabsf(real);
    if (size < 0x1p31f) {
        return (int32_t)real;
    }
    if (!(size < 0x1p63f)) {
        return INT64_MIN;
    }
    const uint32_t high = (uint32_t)(size * 0x1p-32f);
    const int64_t whole = (int64_t)high << 32 | (uint32_t)(size - (float)high * 0x1p32f);
    return real < 0 ? -whole : whole;
}

#endif
