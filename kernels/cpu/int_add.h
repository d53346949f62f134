/* The sum of two tensors of 8-bit levels.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_ADD_H
#define PDRT_INT_ADD_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_int_add_shape {
    int64_t count;
} pdrt_int_add_shape;

/* With terms of {a, b, offset, shift, low, high}, where a and b lie from 0 to below 2^15:
 * output = clamp((a * left + b * right + offset) >> shift, low, high) */
#define pdrt_int_add PDRT_ISA_NAME(pdrt_int_add)
pdrt_status pdrt_int_add(pdrt_context *context, const pdrt_int_add_shape *shape, const int8_t *left,
                         const int8_t *right, const int32_t *terms, int8_t *output);

#endif
