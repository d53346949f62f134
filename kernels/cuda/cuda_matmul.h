/* Batches of matrix products, whose operands may have any strides.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_MATMUL_H
#define PDRT_CUDA_MATMUL_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Strides are along the two axes of the batch, the rows, and then the columns. The output's columns
 * are adjacent, and the products together fill it. */
typedef struct pdrt_cuda_matmul_shape {
    int64_t batch[2];
    int64_t rows;
    int64_t depth;
    int64_t columns;
    int64_t left_strides[4];
    int64_t right_strides[4];
    int64_t output_strides[3];
} pdrt_cuda_matmul_shape;

pdrt_status pdrt_cuda_matmul(pdrt_context *context, const pdrt_cuda_matmul_shape *shape,
                             const float *left, const float *right, float *output);

#ifdef __cplusplus
}
#endif

#endif
