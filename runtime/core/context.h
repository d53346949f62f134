/* The insides of models and contexts, shared by the files of the core.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CONTEXT_H
#define PDRT_CONTEXT_H

#include "runtime/core/array.h"
#include "runtime/core/blob.h"
#include "runtime/core/block.h"
#include "runtime/core/ceiling.h"
#include "runtime/core/host.h"
#include "runtime/core/program.h"
#include "runtime/core/team.h"

struct pdrt_model {
    const pdrt_blob_header *header;
    const void *weights; /* what follows the header */
    pdrt_execute_function *execute;
    pdrt_device_model *device; /* or NULL */
    pdrt_mapping mapping;      /* if the blob came from a file */
    pdrt_block copy;           /* if it came unaligned */
    pdrt_block self;
};

struct pdrt_array {
    pdrt_block slots; /* where each index has its item in the store */
    pdrt_block store;
    int64_t length;
    int64_t stored_bytes;
};

/* What the replay of a training step finds: the first steps that give such values, or -1. */
typedef struct pdrt_culprits {
    int of_infinity;
    int of_nan;
} pdrt_culprits;

/* Chunks that the runtime adds after the program's, for copies of inputs. */
#define PDRT_STAGING_CHUNKS 2

struct pdrt_context {
    pdrt_team team;
    pdrt_thread_pool *pool;
    pdrt_parallel_for parallel_for;
    pdrt_allocator allocator;
    pdrt_ceiling ceiling; /* which `allocator` goes through, if it has a limit */
    int64_t time_limit;
    pdrt_cancellation cancellation;
    const pdrt_model *model;
    pdrt_device_context *device; /* or NULL */

    /* The run in progress. */
    atomic_flag running;
    int step;        /* -1 before the first */
    int64_t started; /* under a time limit */
    pdrt_error *error;
    pdrt_tensor *inputs; /* as the steps see them, when that is not as the caller gave them */

    pdrt_block *chunks;
    int *chunks_by_address;
    int chunk_count;
    bool chunks_moved;   /* since they were last sorted */
    int next_staging;    /* which staging chunk no output points into */
    uintptr_t gap_start; /* addresses that are known to lie in no chunk */
    uintptr_t gap_bytes;
    pdrt_array *arrays;
    pdrt_block workspace;

    /* For training. */
    pdrt_block state;
    uint64_t seed;
    int64_t training_step;
    pdrt_culprits *culprits; /* NULL unless a step is being replayed */
    pdrt_block group;        /* what it knows of other ranks; empty if it is alone */
    pdrt_block lent_batch;
    atomic_bool is_claimed; /* by a call that reads or changes the variables */

    pdrt_step_profile *profile; /* NULL unless profiling */
    int64_t step_started;

    pdrt_block self; /* this struct and its tables */
};

/* Makes a block hold `bytes`, with its first `kept`, or records a failure of the current step. */
pdrt_status pdrt_context_grow(pdrt_context *context, pdrt_block *block, int64_t bytes,
                              int64_t kept);

/* Looks an address up among the chunks. If it is in none, the gap around it is remembered. */
bool pdrt_context_search(pdrt_context *context, const void *address);

/* Whether an address lies in one of the context's chunks. A caller's tensors tend to lie near one
 * another, so the search is seldom needed. */
static inline bool pdrt_context_owns(pdrt_context *context, const void *address) {
    return (uintptr_t)address - context->gap_start >= context->gap_bytes &&
           pdrt_context_search(context, address);
}

/* Charges the time since the last call to the current step. Only for a context that profiles. */
void pdrt_context_charge(pdrt_context *context);

#endif
