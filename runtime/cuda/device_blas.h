/* Matrix products by cuBLAS, in full single precision.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_BLAS_H
#define PDRT_DEVICE_BLAS_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A batch of matrices whose rows are dense, or under `is_turned` whose columns are. */
typedef struct pdrt_cuda_matrices {
    const float *data;
    int is_turned;
    int64_t leading; /* from one dense line to the next: at least the length of one */
    int64_t batch_stride;
} pdrt_cuda_matrices;

/* output[rows, columns] = left[rows, depth] x right[depth, columns], for each of a batch. No extent
 * is 0, and the output is not turned. */
typedef struct pdrt_cuda_product {
    int64_t batch;
    int64_t rows;
    int64_t depth;
    int64_t columns;
    pdrt_cuda_matrices left;
    pdrt_cuda_matrices right;
    float *output;
    int64_t output_leading;
    int64_t output_batch_stride;
} pdrt_cuda_product;

pdrt_status pdrt_cuda_multiply(pdrt_context *context, const pdrt_cuda_product *product);

#ifdef __cplusplus
}
#endif

#endif
