/* The part of the scalar arithmetic that works in doubles. Firmware has its own in floats.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_WIDEST_REAL_H
#define PDRT_WIDEST_REAL_H

#include "kernels/cpu/scalar.h"

#include <math.h>
#include <stdint.h>

PDRT_SCALAR double pdrt_real_modulo(double left, double right) {
    const double rest = fmod(left, right);
    return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

PDRT_SCALAR double pdrt_mind(double left, double right) {
    return right < left ? right : left;
}

PDRT_SCALAR double pdrt_maxd(double left, double right) {
    return left < right ? right : left;
}

/* What does not fit, a NaN included, gives the least integer, as it does in Paddle on x86. */
PDRT_SCALAR int64_t pdrt_truncate(double real) {
    return real >= -0x1p63 && real < 0x1p63 ? (int64_t)real : INT64_MIN;
}

PDRT_SCALAR double pdrt_reduce_mind(double total, double item) {
    return item < total || item != item ? item : total;
}

PDRT_SCALAR double pdrt_reduce_maxd(double total, double item) {
    return item > total || item != item ? item : total;
}

#endif
