/* Sorts the points of a scatter by where they land, so that a device can give each place to one
 * thread, which takes its points in their own order.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GROUP_KEYS_H
#define PDRT_GROUP_KEYS_H

#include "runtime/core/step.h"

typedef struct pdrt_group_keys_shape {
    int64_t count;
} pdrt_group_keys_shape;

/* `groups` is [2, count]. Its first row gets the positions of the keys, sorted by key. Where a run
 * of equal keys starts, the second row gets its end, and elsewhere 0. Negative keys make no run. */
pdrt_status pdrt_group_keys(pdrt_context *context, const pdrt_group_keys_shape *shape,
                            const int64_t *keys, int64_t *groups);

#endif
