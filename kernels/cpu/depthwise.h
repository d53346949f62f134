/* Convolution of each channel with a filter of its own, channels last.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEPTHWISE_H
#define PDRT_DEPTHWISE_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_depthwise_shape {
    int64_t batch;
    int64_t channels;
    pdrt_window window;
} pdrt_depthwise_shape;

/* input  [batch, height, width, channels]
 * panels [ceil(channels / 16), kernel height, kernel width, 16]
 * output [batch, output height, output width, channels] */
#define pdrt_depthwise PDRT_ISA_NAME(pdrt_depthwise)
pdrt_status pdrt_depthwise(pdrt_context *context, const pdrt_depthwise_shape *shape,
                           const float *input, const float *panels, float *output,
                           const pdrt_epilogue *epilogue);

#endif
