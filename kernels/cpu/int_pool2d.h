/* Maximum and average pooling of 8-bit levels, channels last. See int_levels.h.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_POOL2D_H
#define PDRT_INT_POOL2D_H

#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_int_pool2d_shape {
    int64_t batch;
    int64_t channels;
    pdrt_window window;
    /* An average counts the taps that lie in the input, or within these margins around it: top,
     * left, bottom, right. */
    int64_t counted_margins[4];
} pdrt_int_pool2d_shape;
typedef pdrt_int_pool2d_shape pdrt_int_average2d_shape;

/* [batch, height, width, channels] -> [batch, output height, output width, channels]
 * The maximum of no taps is -128. */
#define pdrt_int_pool2d PDRT_ISA_NAME(pdrt_int_pool2d)
pdrt_status pdrt_int_pool2d(pdrt_context *context, const pdrt_int_pool2d_shape *shape,
                            const int8_t *input, int8_t *output);

/* Requantises 256 times the sum of input - input zero, by the multiplier over the count. */
#define pdrt_int_average2d PDRT_ISA_NAME(pdrt_int_average2d)
pdrt_status pdrt_int_average2d(pdrt_context *context, const pdrt_int_pool2d_shape *shape,
                               const int8_t *input, const int32_t *levels, int8_t *output);

#endif
