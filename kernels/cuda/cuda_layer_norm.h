/* Normalisation along the last axis.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_LAYER_NORM_H
#define PDRT_CUDA_LAYER_NORM_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_layer_norm_shape {
    int64_t rows;
    int64_t columns;
    double epsilon;
} pdrt_cuda_layer_norm_shape;

/* output = (input - mean) / sqrt(variance + epsilon) * scale + bias. */
pdrt_status pdrt_cuda_layer_norm(pdrt_context *context, const pdrt_cuda_layer_norm_shape *shape,
                                 const float *input, const float *scale, const float *bias,
                                 float *output);

#ifdef __cplusplus
}
#endif

#endif
