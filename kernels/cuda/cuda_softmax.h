/* Softmax along the last axis.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_SOFTMAX_H
#define PDRT_CUDA_SOFTMAX_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_softmax_shape {
    int64_t rows;
    int64_t columns;
} pdrt_cuda_softmax_shape;

/* As in Paddle, a logit counts as at most 64 below its row's largest. */
pdrt_status pdrt_cuda_softmax(pdrt_context *context, const pdrt_cuda_softmax_shape *shape,
                              const float *input, float *output);

#ifdef __cplusplus
}
#endif

#endif
