/* Hashes the bytes of each row of a matrix with XXH64, under several seeds.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_HASH_ROWS_H
#define PDRT_HASH_ROWS_H

#include "runtime/core/step.h"

typedef struct pdrt_hash_rows_shape {
    int64_t rows;
    int64_t row_size; /* in bytes, a multiple of 4 */
    int64_t seeds;    /* they count from 0 */
    int64_t modulus;  /* above 0 */
} pdrt_hash_rows_shape;

/* [rows, row_size] -> [rows, seeds] */
pdrt_status pdrt_hash_rows(pdrt_context *context, const pdrt_hash_rows_shape *shape,
                           const void *input, int64_t *hashes);

#endif
