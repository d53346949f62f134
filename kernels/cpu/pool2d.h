/* Maximum and average pooling, channels last.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_POOL2D_H
#define PDRT_POOL2D_H

#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_pool2d_shape {
    int64_t batch;
    int64_t channels;
    pdrt_window window;
    int64_t average; /* 0 for the maximum */
    /* An average divides by the number of taps that lie in the input, or within these margins
     * around it: top, left, bottom, right. */
    int64_t counted_margins[4];
} pdrt_pool2d_shape;

/* [batch, height, width, channels] -> [batch, output height, output width, channels]
 * The maximum of no taps is -FLT_MAX, as in Paddle. */
#define pdrt_pool2d PDRT_ISA_NAME(pdrt_pool2d)
pdrt_status pdrt_pool2d(pdrt_context *context, const pdrt_pool2d_shape *shape, const float *input,
                        float *output);

#endif
