/* The opening of a step in several ranks: how many examples each has, and a batch for those that
 * have none.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SHARD_H
#define PDRT_SHARD_H

#include "runtime/core/api.h"

#include <stdbool.h>

/* Whether the size of an input follows the number of examples. */
static inline bool pdrt_port_is_batched(const pdrt_port *port) {
    return port->rank > 0 && port->shape[0].least != port->shape[0].most;
}

/* A valid tensor's sequences if it has LoD, or else its rows. */
static inline int64_t pdrt_example_count(const pdrt_tensor *tensor) {
    return tensor->lod_levels > 0 ? tensor->lod[0].count - 1 : tensor->shape[0];
}

/* The checks that a run makes of its inputs. */
pdrt_status pdrt_batch_validate(const pdrt_tensor *inputs, pdrt_error *error);

/* Every rank calls it. A rank with an empty shard must still update its variables, and few
 * programs run on no rows. So its inputs are replaced by a copy of another rank's, whose results
 * no exchange counts. A failure is known to all ranks. `error` is not NULL. */
pdrt_status pdrt_shard_open(pdrt_context *context, const pdrt_tensor **inputs, pdrt_error *error);

#endif
