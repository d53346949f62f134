/* What a kernel does to its results before it leaves them.
 *
 * The output is seen as a row-major matrix with a column per channel. In order, the kernel adds
 * the bias, adds the residual, clamps (a NaN stays a NaN), applies the hard swish, stores, and then
 * calls the function on each finished tile while that is still in cache.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_EPILOGUE_H
#define PDRT_EPILOGUE_H

#include <stdbool.h>
#include <stdint.h>

/* Updates a tile in place. `tile` points at output element (row, column), and its rows are
 * `stride` elements apart. Each element belongs to exactly one tile. */
typedef void pdrt_tile_function(const void *arguments, float *tile, int64_t stride, int64_t row,
                                int64_t rows, int64_t column, int64_t columns);

typedef struct pdrt_epilogue {
    const float *bias;            /* one per column, or NULL */
    const float *residual;        /* shaped like the output, which it does not overlap; or NULL */
    float low;                    /* -INFINITY for none */
    float high;                   /* INFINITY for none */
    bool hard_swish;              /* x * clamp(x / 6 + 1 / 2, 0, 1) */
    pdrt_tile_function *function; /* or NULL */
    const void *arguments;
} pdrt_epilogue;

#endif
