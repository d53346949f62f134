/* Replaces some rows of a table, of any element type.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_PUT_ROWS_H
#define PDRT_CUDA_PUT_ROWS_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_put_rows_shape {
    int64_t rows; /* of the table */
    int64_t given;
    int64_t row_bytes;
} pdrt_cuda_put_rows_shape;

/* The ids are distinct and within the table. If `next_table` is `table`, no other row is read. */
pdrt_status pdrt_cuda_put_rows(pdrt_context *context, const pdrt_cuda_put_rows_shape *shape,
                               const void *table, const int64_t *ids, const void *rows,
                               void *next_table);

#ifdef __cplusplus
}
#endif

#endif
