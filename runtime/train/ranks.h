/* Training in several processes, or ranks, each with a shard of every batch.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_RANKS_H
#define PDRT_RANKS_H

#include "runtime/core/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What one rank sends to another, and where it receives that rank's part in return. */
typedef struct pdrt_transfer {
    const void *sent;
    size_t sent_bytes;
    void *received;
    size_t received_bytes;
} pdrt_transfer;

/* All that training asks of a transport. It only moves bytes, so no result depends on it.
 *
 * Every rank calls `exchange` with a transfer for each rank, and it returns 0 once that rank's own
 * transfers are done. The two sides of each agree on the sizes, which are 0 for the rank itself.
 * Any other result means that the job is lost. */
typedef struct pdrt_collective {
    int rank;
    int count;
    int (*exchange)(void *state, const pdrt_transfer *transfers);
    void *state;
} pdrt_collective;

/* Makes the context one of several ranks, which must start from the same variables and progress.
 * From then on they all call pdrt_train_tensors together, and get the same status. A rank without
 * examples for a step passes inputs that are zeroed or have no rows. NULL, or a count of 1,
 * leaves the context alone. */
pdrt_status pdrt_set_collective(pdrt_context *context, const pdrt_collective *collective,
                                pdrt_error *error);

/* 0 and 1 for a context that is alone. */
int pdrt_rank(const pdrt_context *context);
int pdrt_rank_count(const pdrt_context *context);

/* Every rank calls these together. They also serve a context that is alone. */

/* Returns PDRT_OK if every rank passes that. Otherwise all get the status and the `error` of the
 * first rank that did not. Use it after whatever may fail on one rank only, such as reading. */
pdrt_status pdrt_ranks_agree(pdrt_context *context, pdrt_status status, pdrt_error *error);
/* Fills `all` with the `bytes` of each rank in turn. */
pdrt_status pdrt_ranks_gather(pdrt_context *context, const void *own, size_t bytes, void *all,
                              pdrt_error *error);

#ifdef __cplusplus
}
#endif

#endif
