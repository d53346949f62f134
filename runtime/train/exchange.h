/* How a generated step combines its tensors with those of the other ranks.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_EXCHANGE_H
#define PDRT_EXCHANGE_H

#include "runtime/core/api.h"

/* A mean of integers is the first rank's. */
typedef enum pdrt_blend {
    PDRT_SUM,
    PDRT_MEAN,         /* by each shard's share of the examples */
    PDRT_WEIGHTED_MEAN /* by `weight`, unless those are all 0 or one is negative */
} pdrt_blend;

/* A dense tensor, or with `ids` the rows of a sparse one. */
typedef struct pdrt_portion {
    const void *data;
    pdrt_element element;
    int64_t count;      /* of elements, in all or in a row; the same on each rank */
    const int64_t *ids; /* rising */
    int64_t rows;
} pdrt_portion;

/* Replaces each portion by the blend of all ranks', which lies in chunk `chunk` or `chunk + 1`.
 * Terms are added in order of rank, so all ranks get the same bits. Alone, it does nothing. */
pdrt_status pdrt_exchange(pdrt_context *context, int chunk, pdrt_blend blend, double weight,
                          int count, pdrt_portion *portions);

#endif
