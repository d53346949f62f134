/* Convolution over two axes, channels last.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_CONV2D_H
#define PDRT_CUDA_CONV2D_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

#include <stdbool.h>

/* Each pair is the height, then the width. */
typedef struct pdrt_cuda_conv2d_shape {
    int64_t batch;
    int64_t image[2];
    int64_t output[2];
    int64_t kernel_size[2];
    int64_t stride[2];
    int64_t dilation[2];
    int64_t padding[2];
    int64_t groups;
    int64_t channels; /* of one group, as are the filters */
    int64_t filters;
} pdrt_cuda_conv2d_shape;

/* What becomes of each sum before it is stored, in this order. The pointers may be NULL. */
typedef struct pdrt_cuda_epilogue {
    const float *bias;     /* for each column */
    const float *residual; /* shaped as the output */
    float low;
    float high;
    bool hard_swish;
} pdrt_cuda_epilogue;

/* `weights` is [kernel..., channels, groups * filters]. */
pdrt_status pdrt_cuda_conv2d(pdrt_context *context, const pdrt_cuda_conv2d_shape *shape,
                             const float *input, const float *weights, float *output,
                             const pdrt_cuda_epilogue *epilogue);

#ifdef __cplusplus
}
#endif

#endif
