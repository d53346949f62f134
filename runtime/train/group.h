/* How the ranks of a job stay in step.
 *
 * Whatever they do together opens with a vote, and nothing may fail between a vote and the
 * transfers that follow it. A rank that fails anywhere else casts one vote that says so, which
 * meets whichever vote the others hold next. So no rank is left waiting.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GROUP_H
#define PDRT_GROUP_H

#include "runtime/core/context.h"
#include "runtime/train/ranks.h"

typedef enum pdrt_topic {
    PDRT_TOPIC_AGREE,
    PDRT_TOPIC_GATHER,
    PDRT_TOPIC_SAVE,
    PDRT_TOPIC_LOAD,
    PDRT_TOPIC_STEP,
    PDRT_TOPIC_EXCHANGE,
    PDRT_TOPIC_MEMORY,
    PDRT_TOPIC_COMMIT
} pdrt_topic;

typedef struct pdrt_vote {
    int32_t status;
    int32_t topic;
    uint64_t detail; /* Like the topic, it must be the same on all ranks. */
    int64_t bytes;   /* that this rank has to offer */
    double weight;
} pdrt_vote;

typedef struct pdrt_member {
    pdrt_vote vote;  /* the latest */
    double examples; /* in its shard of this step; with none, it adds nothing to an exchange */
    /* For the exchange in hand. */
    double factor;
    char *parcel;     /* what it has sent */
    int64_t position; /* in that, of the next terms */
    int64_t merged;   /* rows of a sparse tensor */
} pdrt_member;

typedef struct pdrt_group {
    pdrt_collective collective;
    pdrt_member *members;
    pdrt_transfer *transfers;
    bool is_checked;  /* the ranks were seen to start from the same variables */
    bool has_settled; /* the latest vote failed, so all ranks know of the failure */
    bool is_lost;     /* the transport has failed */
} pdrt_group;

/* NULL for a context that is alone. */
static inline pdrt_group *pdrt_group_of(const pdrt_context *context) {
    return (pdrt_group *)(void *)context->group.data;
}

/* Gathers each member's vote, and returns the first failure, if any. `error` is not NULL, and
 * describes this rank's failure before, and the one that is returned after. A context that is
 * alone gets its own status. */
pdrt_status pdrt_group_vote(const pdrt_context *context, pdrt_vote vote, pdrt_error *error);

/* Carries out the transfers, but for that of the rank itself. */
pdrt_status pdrt_group_transfer(pdrt_group *group, pdrt_error *error);

#endif
