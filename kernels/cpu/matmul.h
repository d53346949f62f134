/* Batched products of two run-time matrices, read through strides.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_MATMUL_H
#define PDRT_MATMUL_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

/* Strides count elements, and are 0 along an axis that is broadcast. */
typedef struct pdrt_matmul_shape {
    int64_t batch[2];
    int64_t rows;
    int64_t depth;
    int64_t columns;
    int64_t left_strides[4];   /* batch[0], batch[1], row, depth */
    int64_t right_strides[4];  /* batch[0], batch[1], depth, column */
    int64_t output_strides[3]; /* batch[0], batch[1], row; columns are adjacent */
} pdrt_matmul_shape;

#define pdrt_matmul PDRT_ISA_NAME(pdrt_matmul)
pdrt_status pdrt_matmul(pdrt_context *context, const pdrt_matmul_shape *shape, const float *left,
                        const float *right, float *output);

#endif
