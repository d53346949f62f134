/* Finds the distinct ids of a sparse gradient.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DISTINCT_IDS_H
#define PDRT_DISTINCT_IDS_H

#include "runtime/core/step.h"

typedef struct pdrt_distinct_ids_shape {
    int64_t count;
    int64_t limit; /* each id must be at least 0 and below this */
} pdrt_distinct_ids_shape;

/* `distinct` has room for every id, and gets `*found` of them in rising order. `places` gets where
 * each id is among those. */
pdrt_status pdrt_distinct_ids(pdrt_context *context, const pdrt_distinct_ids_shape *shape,
                              const int64_t *ids, int64_t *distinct, int64_t *places,
                              int64_t *found);

#endif
