/* Groups the equal rows of a matrix.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DISTINCT_ROWS_H
#define PDRT_DISTINCT_ROWS_H

#include "runtime/core/step.h"

typedef struct pdrt_distinct_rows_shape {
    int64_t rows;
    int64_t width;
    int64_t key_type; /* a pdrt_key_type, which tells the type of the input */
    int64_t sorted;   /* groups are in lexical order, or else in that of their first rows */
} pdrt_distinct_rows_shape;

/* `groups` gets the group of each row. `firsts` and `sizes` have room for `rows` items, and get the
 * first row and the size of each of the `*count` groups. */
pdrt_status pdrt_distinct_rows(pdrt_context *context, const pdrt_distinct_rows_shape *shape,
                               const void *input, int64_t *groups, int64_t *firsts, int64_t *sizes,
                               int64_t *count);

#endif
