/* The single-threaded matrix product that every dense kernel is built on.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_PRODUCT_H
#define PDRT_PRODUCT_H

#include "kernels/cpu/gemm.h"

/* The product is fastest where the left matrix has runs of this many adjacent elements. */
#define PDRT_RUN 4

/* output[rows, columns] = left[rows, depth] x panels, through an epilogue.
 *
 * The left matrix is read through strides, or through tables where there are some. Tables make a
 * convolution a product without copying its windows. */
typedef struct pdrt_product {
    int64_t rows;
    int64_t depth;
    int64_t columns;
    const float *left;
    int64_t row_stride;
    int64_t depth_stride;
    const int64_t *row_offsets; /* from `left` to each row's first element */
    /* From each element of a row to the next. If `depth_stride` is 1, they go from each run to the
     * next instead, and the depth is whole runs. The last step is 0. */
    const int64_t *depth_steps;
    const float *panels; /* [ceil(columns / 16), depth, 16] */
    /* Panels of the same shape that the next product will read, to prefetch; or NULL. */
    const float *upcoming;
    float *output;
    int64_t output_stride;
    /* NULL for none. Its residual has the output's stride, and here it may be the output. */
    const pdrt_epilogue *epilogue;
    /* Where `output` lies in the matrix that the epilogue speaks of. */
    int64_t first_row;
    int64_t first_column;
} pdrt_product;

#define pdrt_multiply PDRT_ISA_NAME(pdrt_multiply)
void pdrt_multiply(const pdrt_product *product);

/* output[rows, columns] += input[rows, depth] x panels[ceil(columns / 16), depth, 16], where the
 * strides are those of rows. It suits the few rows of one step of a recurrence. */
#define pdrt_multiply_add PDRT_ISA_NAME(pdrt_multiply_add)
void pdrt_multiply_add(int64_t rows, int64_t depth, int64_t columns, const float *input,
                       int64_t input_stride, const float *panels, float *output,
                       int64_t output_stride);

/* Roughly the cycles that a product takes, for pdrt_parallel. */
#define pdrt_product_cost PDRT_ISA_NAME(pdrt_product_cost)
int64_t pdrt_product_cost(int64_t rows, int64_t depth, int64_t columns);

#endif
