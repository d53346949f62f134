/* Combines tensors across ranks.
 *
 * The dense ones are packed together. Each rank adds up one slice of that, and hands it round. The
 * sparse ones go to every rank as ids and rows, and each merges them.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/exchange.h"

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/core/step.h"
#include "runtime/train/group.h"

#include <math.h>
#include <string.h>

enum {
    TILE = 512,
    /* Up to this size every rank adds up the whole, which saves a round of transfers. */
    MOST_UNSLICED_BYTES = 16 << 10
};

typedef struct exchange {
    pdrt_context *context;
    pdrt_group *group;
    pdrt_blend blend;
    int count;
    pdrt_portion *portions;
    int64_t dense_bytes;
    int64_t sparse_bytes;
} exchange;

static int64_t smaller(int64_t left, int64_t right) {
    return left < right ? left : right;
}

static int64_t bytes_of(const pdrt_portion *portion) {
    return portion->count * pdrt_element_bytes(portion->element);
}

/* Each member's share, or 1 in a sum. With 0, its tensors are not even read. */
static void choose_factors(const exchange *job) {
    pdrt_member *members = job->group->members;
    const int ranks = job->group->collective.count;
    double examples = 0;
    double weights = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const double weight = members[rank].examples > 0 ? members[rank].vote.weight : 0;
        members[rank].factor = weight;
        examples += members[rank].examples;
        weights += weight >= 0 ? weight : NAN;
    }
    const bool has_weights = job->blend == PDRT_WEIGHTED_MEAN && weights > 0 && isfinite(weights);
    for (pdrt_member *member = members; member < members + ranks; member++) {
        member->factor = job->blend == PDRT_SUM ? member->examples > 0
                         : has_weights          ? member->factor / weights
                                                : member->examples / examples;
    }
}

/* Up to a tile of sums. Reals add up as doubles, and integers wrap. */
typedef struct total {
    pdrt_element element;
    int count;
    union {
        double reals[TILE];
        uint64_t integers[TILE];
    } sums;
} total;

static void total_begin(total *tile, pdrt_element element, int64_t count) {
    tile->element = element;
    tile->count = (int)smaller(count, TILE);
    memset(&tile->sums, 0, (size_t)tile->count * sizeof(double));
}

static void total_add(total *restrict tile, const void *restrict terms, double factor) {
    const int count = tile->count;
    if (tile->element == PDRT_FLOAT32) {
        for (int index = 0; index < count; index++) {
            tile->sums.reals[index] += factor * ((const float *)terms)[index];
        }
    } else if (tile->element == PDRT_FLOAT64) {
        for (int index = 0; index < count; index++) {
            tile->sums.reals[index] += factor * ((const double *)terms)[index];
        }
    } else {
        for (int index = 0; index < count; index++) {
            tile->sums.integers[index] += tile->element == PDRT_INT64
                                              ? ((const uint64_t *)terms)[index]
                                              : ((const uint32_t *)terms)[index];
        }
    }
}

static void total_store(const total *restrict tile, void *restrict result) {
    const int count = tile->count;
    if (tile->element == PDRT_FLOAT32) {
        for (int index = 0; index < count; index++) {
            ((float *)result)[index] = (float)tile->sums.reals[index];
        }
    } else if (tile->element == PDRT_INT32) {
        for (int index = 0; index < count; index++) {
            ((uint32_t *)result)[index] = (uint32_t)tile->sums.integers[index];
        }
    } else {
        memcpy(result, &tile->sums, (size_t)count * sizeof(double));
    }
}

static bool is_added(const exchange *job, pdrt_element element) {
    return element == PDRT_FLOAT32 || element == PDRT_FLOAT64 ||
           (job->blend == PDRT_SUM && (element == PDRT_INT32 || element == PDRT_INT64));
}

/* Blends `count` elements, which each member has at its position in its parcel, unless that
 * position is negative. `result` may be one of the terms. */
static void blend_elements(const exchange *job, pdrt_element element, int64_t count, char *result) {
    const pdrt_member *members = job->group->members;
    const pdrt_member *end = members + job->group->collective.count;
    const int64_t size = pdrt_element_bytes(element);
    if (!is_added(job, element)) {
        while (members->position < 0) {
            members++;
        }
        memmove(result, members->parcel + members->position, (size_t)(count * size));
        return;
    }
    total tile;
    for (int64_t done = 0; done < count; done += TILE) {
        total_begin(&tile, element, count - done);
        for (const pdrt_member *member = members; member < end; member++) {
            if (member->position >= 0) {
                total_add(&tile, member->parcel + member->position + done * size, member->factor);
            }
        }
        total_store(&tile, result + done * size);
    }
}

/* The bytes of the packed dense tensors that a rank adds up. */
typedef struct slice {
    int64_t start;
    int64_t bytes;
} slice;

static slice slice_of(const exchange *job, int rank) {
    const int ranks = job->group->collective.count;
    if (job->dense_bytes <= MOST_UNSLICED_BYTES) {
        return (slice){0, job->dense_bytes};
    }
    const int64_t bytes = pdrt_block_round((job->dense_bytes + ranks - 1) / ranks);
    const int64_t start = smaller(rank * bytes, job->dense_bytes);
    return (slice){start, smaller(bytes, job->dense_bytes - start)};
}

static char *put(char *to, const void *data, int64_t bytes) {
    if (bytes > 0) {
        memcpy(to, data, (size_t)bytes);
    }
    memset(to + bytes, 0, (size_t)(pdrt_block_round(bytes) - bytes));
    return to + pdrt_block_round(bytes);
}

static void blend_slice(const exchange *job, slice own, char *packed) {
    pdrt_member *members = job->group->members;
    for (const pdrt_portion *portion = job->portions; portion < job->portions + job->count;
         portion++) {
        if (portion->ids) {
            continue;
        }
        const int64_t start = (const char *)portion->data - packed;
        const int64_t first = start > own.start ? start : own.start;
        const int64_t bytes = smaller(start + bytes_of(portion), own.start + own.bytes) - first;
        for (int rank = 0; bytes > 0 && rank < job->group->collective.count; rank++) {
            members[rank].position = members[rank].factor > 0 ? first - own.start : -1;
        }
        if (bytes > 0) {
            blend_elements(job, portion->element, bytes / pdrt_element_bytes(portion->element),
                           packed + first);
        }
    }
}

/* `parcels` has room for this rank's slice from each member. */
static pdrt_status exchange_dense(const exchange *job, char *packed, char *parcels) {
    pdrt_group *group = job->group;
    const int own_rank = group->collective.rank;
    const slice own = slice_of(job, own_rank);
    char *next = packed;
    for (pdrt_portion *portion = job->portions; portion < job->portions + job->count; portion++) {
        if (!portion->ids) {
            const void *data = portion->data;
            portion->data = next;
            next = put(next, data, bytes_of(portion));
        }
    }
    const bool contributes = group->members[own_rank].factor > 0;
    for (int rank = 0; rank < group->collective.count; rank++) {
        pdrt_member *member = &group->members[rank];
        const slice theirs = slice_of(job, rank);
        member->parcel = rank == own_rank ? packed + own.start : parcels + rank * own.bytes;
        group->transfers[rank] =
            (pdrt_transfer){packed + theirs.start, contributes ? (size_t)theirs.bytes : 0,
                            member->parcel, member->factor > 0 ? (size_t)own.bytes : 0};
    }
    PDRT_TRY(pdrt_group_transfer(group, job->context->error));
    blend_slice(job, own, packed);
    if (job->dense_bytes <= MOST_UNSLICED_BYTES) {
        return PDRT_OK;
    }
    for (int rank = 0; rank < group->collective.count; rank++) {
        const slice theirs = slice_of(job, rank);
        group->transfers[rank] = (pdrt_transfer){packed + own.start, (size_t)own.bytes,
                                                 packed + theirs.start, (size_t)theirs.bytes};
    }
    return pdrt_group_transfer(group, job->context->error);
}

/* In a parcel, a sparse tensor is the number of its rows, the ids and the rows. Each is aligned. */

static int64_t rows_start(int64_t rows) {
    return PDRT_BLOCK_ALIGNMENT + pdrt_block_round(rows * (int64_t)sizeof(int64_t));
}

static int64_t sparse_bytes(const pdrt_portion *portion, int64_t rows) {
    return rows_start(rows) + pdrt_block_round(rows * bytes_of(portion));
}

static int64_t rows_in(const pdrt_member *member) {
    return member->factor > 0 ? *(const int64_t *)(void *)member->parcel : 0;
}

static int64_t next_id(const pdrt_member *member) {
    return member->merged < rows_in(member)
               ? ((const int64_t *)(void *)(member->parcel + PDRT_BLOCK_ALIGNMENT))[member->merged]
               : INT64_MAX;
}

/* Merges the tensors that the parcels start with, and moves past them. Returns the bytes used. */
static int64_t merge_rows(const exchange *job, pdrt_portion *portion, char *result) {
    pdrt_member *members = job->group->members;
    const pdrt_member *end = members + job->group->collective.count;
    int64_t most_rows = 0;
    for (pdrt_member *member = members; member < end; member++) {
        member->merged = 0;
        most_rows += rows_in(member);
    }
    int64_t *ids = (void *)result;
    char *rows = result + rows_start(most_rows);
    const int64_t row_bytes = bytes_of(portion);
    for (portion->rows = 0;; portion->rows++) {
        int64_t id = INT64_MAX;
        for (const pdrt_member *member = members; member < end; member++) {
            id = smaller(id, next_id(member));
        }
        if (id == INT64_MAX) {
            break;
        }
        for (pdrt_member *member = members; member < end; member++) {
            member->position = next_id(member) == id
                                   ? rows_start(rows_in(member)) + member->merged++ * row_bytes
                                   : -1;
        }
        ids[portion->rows] = id;
        blend_elements(job, portion->element, portion->count, rows + portion->rows * row_bytes);
    }
    for (pdrt_member *member = members; member < end; member++) {
        member->parcel += member->factor > 0 ? sparse_bytes(portion, rows_in(member)) : 0;
    }
    portion->ids = ids;
    portion->data = rows;
    return sparse_bytes(portion, most_rows);
}

static pdrt_status exchange_sparse(const exchange *job, int chunk) {
    pdrt_context *context = job->context;
    pdrt_group *group = job->group;
    const pdrt_member *own = &group->members[group->collective.rank];
    const size_t sent = own->factor > 0 ? (size_t)job->sparse_bytes : 0;
    int64_t bytes = 0;
    for (int rank = 0; rank < group->collective.count; rank++) {
        pdrt_member *member = &group->members[rank];
        member->position = member->factor > 0 ? member->vote.bytes : 0;
        bytes += member->position;
    }
    char *result = NULL;
    void *parcels = NULL;
    PDRT_TRY(pdrt_reserve(context, chunk, bytes, &result));
    PDRT_TRY(pdrt_workspace(context, bytes, &parcels));
    PDRT_TRY(pdrt_group_vote(context, (pdrt_vote){.topic = PDRT_TOPIC_MEMORY}, context->error));
    char *next = parcels;
    for (int rank = 0; rank < group->collective.count; rank++) {
        group->members[rank].parcel = next;
        next += group->members[rank].position;
    }
    next = own->parcel;
    for (int index = 0; sent > 0 && index < job->count; index++) {
        const pdrt_portion *portion = &job->portions[index];
        if (portion->ids) {
            next = put(next, &portion->rows, sizeof portion->rows);
            next = put(next, portion->ids, portion->rows * (int64_t)sizeof(int64_t));
            next = put(next, portion->data, portion->rows * bytes_of(portion));
        }
    }
    for (int rank = 0; rank < group->collective.count; rank++) {
        const pdrt_member *member = &group->members[rank];
        group->transfers[rank] =
            (pdrt_transfer){own->parcel, sent, member->parcel, (size_t)member->position};
    }
    PDRT_TRY(pdrt_group_transfer(group, context->error));
    for (int index = 0; index < job->count; index++) {
        if (job->portions[index].ids) {
            result += merge_rows(job, &job->portions[index], result);
        }
    }
    return PDRT_OK;
}

pdrt_status pdrt_exchange(pdrt_context *context, int chunk, pdrt_blend blend, double weight,
                          int count, pdrt_portion *portions) {
    exchange job = {context, pdrt_group_of(context), blend, count, portions, 0, 0};
    /* In a replay, each rank looks at its own shard. */
    if (!job.group || context->culprits) {
        return PDRT_OK;
    }
    uint64_t layout = (uint64_t)blend;
    for (const pdrt_portion *portion = portions; portion < portions + count; portion++) {
        job.dense_bytes += portion->ids ? 0 : pdrt_block_round(bytes_of(portion));
        job.sparse_bytes += portion->ids ? sparse_bytes(portion, portion->rows) : 0;
        layout = layout * 31 + (uint64_t)bytes_of(portion) * 2 + (portion->ids != NULL);
    }
    const pdrt_collective *collective = &job.group->collective;
    char *packed = NULL;
    void *parcels = NULL;
    PDRT_TRY(pdrt_reserve(context, chunk, job.dense_bytes, &packed));
    PDRT_TRY(pdrt_workspace(context, collective->count * slice_of(&job, collective->rank).bytes,
                            &parcels));
    const pdrt_vote vote = {PDRT_OK, PDRT_TOPIC_EXCHANGE, layout, job.sparse_bytes, weight};
    PDRT_TRY(pdrt_group_vote(context, vote, context->error));
    choose_factors(&job);
    PDRT_TRY(exchange_dense(&job, packed, parcels));
    return job.sparse_bytes > 0 ? exchange_sparse(&job, chunk + 1) : PDRT_OK;
}
