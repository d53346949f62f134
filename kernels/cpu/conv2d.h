/* Direct convolution, channels last.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CONV2D_H
#define PDRT_CONV2D_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_conv2d_shape {
    int64_t batch;
    int64_t channels; /* of the input, over all groups */
    int64_t filters;  /* channels of the output, over all groups */
    int64_t groups;
    int64_t planar; /* nonzero if the input is [batch, channels, height, width] */
    pdrt_window window;
} pdrt_conv2d_shape;

/* input  [batch, height, width, channels]
 * panels [groups, ceil(filters / groups / 16), kernel height, kernel width, channels / groups, 16]
 * output [batch, output height, output width, filters] */
#define pdrt_conv2d PDRT_ISA_NAME(pdrt_conv2d)
pdrt_status pdrt_conv2d(pdrt_context *context, const pdrt_conv2d_shape *shape, const float *input,
                        const float *panels, float *output, const pdrt_epilogue *epilogue);

#endif
