/* A context's collective, and the votes that keep its ranks in step.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/group.h"

#include "runtime/core/message.h"
#include "runtime/core/step.h"
#include "runtime/train/state.h"

enum { MOST_RANKS = 1 << 16 };

pdrt_status pdrt_group_transfer(pdrt_group *group, pdrt_error *error) {
    const pdrt_collective *collective = &group->collective;
    group->transfers[collective->rank] = (pdrt_transfer){0};
    if (group->is_lost || collective->exchange(collective->state, group->transfers) != 0) {
        group->is_lost = true;
        return pdrt_error_set(error, PDRT_SYSTEM_ERROR, "rank {} has lost touch with the others",
                              PDRT_NUMBERS(collective->rank));
    }
    return PDRT_OK;
}

/* Gives every rank the failure of rank `first`. */
static pdrt_status share_failure(pdrt_group *group, int first, bool is_common, pdrt_error *error) {
    const bool is_own = group->collective.rank == first;
    char message[sizeof error->message] = "";
    if (is_own) {
        memcpy(message, error->message, strlen(error->message));
    }
    for (int rank = 0; rank < group->collective.count; rank++) {
        group->transfers[rank] = (pdrt_transfer){message, is_own ? sizeof message : 0, message,
                                                 rank == first ? sizeof message : 0};
    }
    PDRT_TRY(pdrt_group_transfer(group, error));
    const pdrt_status status = (pdrt_status)group->members[first].vote.status;
    pdrt_error_set(error, status, is_common ? "" : "rank {}: ", PDRT_NUMBERS(first));
    pdrt_error_add(error, message, NULL);
    return status;
}

static const char *disagreement(int topic, int other) {
    if (topic == other && topic == PDRT_TOPIC_STEP) {
        return "differ in their variables, seed or step; start them alike";
    }
    return topic == other && topic == PDRT_TOPIC_LOAD
               ? "see different checkpoints; use a folder that all of them share"
               : "are out of step; all must make the same calls of one program";
}

static pdrt_status count_votes(pdrt_group *group, pdrt_error *error) {
    const pdrt_member *members = group->members;
    int failures = 0;
    int first = 0;
    for (int rank = group->collective.count - 1; rank >= 0; rank--) {
        if (members[rank].vote.status != PDRT_OK) {
            /* A rank that has borrowed its batch fails as the lender does. */
            const bool is_better = members[rank].examples > 0 || members[first].examples == 0;
            first = failures++ == 0 || is_better ? rank : first;
        }
    }
    if (failures > 0) {
        return share_failure(group, first, failures == group->collective.count, error);
    }
    for (int rank = 1; rank < group->collective.count; rank++) {
        const pdrt_vote vote = members[rank].vote;
        if (vote.topic != members[0].vote.topic || vote.detail != members[0].vote.detail) {
            pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "ranks 0 and {} ", PDRT_NUMBERS(rank));
            pdrt_error_add(error, disagreement(vote.topic, members[0].vote.topic), NULL);
            return PDRT_INVALID_ARGUMENT;
        }
    }
    return PDRT_OK;
}

pdrt_status pdrt_group_vote(const pdrt_context *context, pdrt_vote vote, pdrt_error *error) {
    pdrt_group *group = pdrt_group_of(context);
    if (!group) {
        return (pdrt_status)vote.status;
    }
    group->members[group->collective.rank].vote = vote;
    for (int rank = 0; rank < group->collective.count; rank++) {
        group->transfers[rank] =
            (pdrt_transfer){&vote, sizeof vote, &group->members[rank].vote, sizeof vote};
    }
    pdrt_status status = pdrt_group_transfer(group, error);
    status = status != PDRT_OK ? status : count_votes(group, error);
    group->has_settled = status != PDRT_OK;
    return status;
}

static pdrt_status join(pdrt_context *context, const pdrt_collective *collective,
                        pdrt_error *error) {
    const int count = collective ? collective->count : 1;
    if (collective && (count > MOST_RANKS || collective->rank < 0 || collective->rank >= count ||
                       (count > 1 && !collective->exchange))) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                              "a collective needs a function, and a rank below its count, which is "
                              "at most {}",
                              PDRT_NUMBERS(MOST_RANKS));
    }
    pdrt_block block = {0};
    if (count > 1) {
        const size_t members_at = (size_t)pdrt_block_round(sizeof(pdrt_group));
        const size_t transfers_at = members_at + (size_t)count * sizeof(pdrt_member);
        pdrt_group *group = pdrt_block_create(&block, &context->allocator, 1,
                                              transfers_at + (size_t)count * sizeof(pdrt_transfer));
        if (!group) {
            return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a list of ranks",
                                  NULL);
        }
        group->collective = *collective;
        group->members = (void *)(block.data + members_at);
        group->transfers = (void *)(block.data + transfers_at);
    }
    pdrt_block_release(context->group, &context->allocator);
    context->group = block;
    return PDRT_OK;
}

pdrt_status pdrt_set_collective(pdrt_context *context, const pdrt_collective *collective,
                                pdrt_error *error) {
    PDRT_TRY(pdrt_claim(context, error));
    pdrt_error own = {0};
    join(context, collective, &own);
    return pdrt_release(context, &own, error);
}

int pdrt_rank(const pdrt_context *context) {
    return context && pdrt_group_of(context) ? pdrt_group_of(context)->collective.rank : 0;
}

int pdrt_rank_count(const pdrt_context *context) {
    return context && pdrt_group_of(context) ? pdrt_group_of(context)->collective.count : 1;
}

pdrt_status pdrt_ranks_agree(pdrt_context *context, pdrt_status status, pdrt_error *error) {
    pdrt_error own;
    pdrt_error_set(&own, status, error && status != PDRT_OK ? error->message : "", NULL);
    PDRT_TRY(pdrt_claim(context, error));
    pdrt_group_vote(context, (pdrt_vote){.status = status, .topic = PDRT_TOPIC_AGREE}, &own);
    return pdrt_release(context, &own, error);
}

static void gather(pdrt_context *context, const void *own, size_t bytes, char *all,
                   pdrt_error *error) {
    pdrt_vote vote = {.topic = PDRT_TOPIC_GATHER, .detail = bytes};
    if (!own || !all) {
        vote.status = pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the data is NULL", NULL);
    }
    if (pdrt_group_vote(context, vote, error) != PDRT_OK || !own || !all) {
        return;
    }
    own = memmove(all + (size_t)pdrt_rank(context) * bytes, own, bytes);
    pdrt_group *group = pdrt_group_of(context);
    if (group) {
        for (int rank = 0; rank < group->collective.count; rank++) {
            group->transfers[rank] = (pdrt_transfer){own, bytes, all + (size_t)rank * bytes, bytes};
        }
        pdrt_group_transfer(group, error);
    }
}

pdrt_status pdrt_ranks_gather(pdrt_context *context, const void *own, size_t bytes, void *all,
                              pdrt_error *error) {
    PDRT_TRY(pdrt_claim(context, error));
    pdrt_error outcome;
    pdrt_error_clear(&outcome);
    gather(context, own, bytes, all, &outcome);
    return pdrt_release(context, &outcome, error);
}
