/* What kernels and generated steps may ask of a run, in firmware: one thread and one arena.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_STEP_H
#define PDRT_STEP_H

#include "runtime/bare/api.h"

/* Returns from the enclosing function if a call fails. */
#define PDRT_TRY(...)                                                                              \
    do {                                                                                           \
        const pdrt_status tried_status = (__VA_ARGS__);                                            \
        if (tried_status != PDRT_OK) {                                                             \
            return tried_status;                                                                   \
        }                                                                                          \
    } while (0)

typedef struct pdrt_context {
    char *arena;
    /* Where each chunk of the arena starts. The kernels' workspace is the last, and the entry
     * after that is the arena's size. */
    const int32_t *chunks;
    int chunk_count;
    int step;
    pdrt_error *error; /* or NULL */
} pdrt_context;

static inline void pdrt_step(pdrt_context *context, int step) {
    context->step = step;
}

/* Records a failure of the current step and returns `status`. Each "{}" in the message stands for
 * the next of `values`, which may be NULL if there is none. */
pdrt_status pdrt_fail(pdrt_context *context, pdrt_status status, const char *message,
                      const int64_t *values);

typedef void pdrt_range_function(const void *arguments, int64_t begin, int64_t end, int worker);

static inline int pdrt_workers(const pdrt_context *context) {
    (void)context;
    return 1;
}

static inline void pdrt_parallel(pdrt_context *context, int64_t count, int64_t cost,
                                 pdrt_range_function *function, const void *arguments) {
    (void)context;
    (void)cost;
    if (count > 0) {
        function(arguments, 0, count, 0);
    }
}

/* Scratch memory for the current step. It fails beyond what the compiler has planned for. */
pdrt_status pdrt_workspace(pdrt_context *context, int64_t bytes, void **memory);

/* A chunk is planned to hold `bytes` at any size within the bounds. */
static inline pdrt_status pdrt_reserve(pdrt_context *context, int chunk, int64_t bytes,
                                       char **memory) {
    (void)bytes;
    *memory = context->arena + context->chunks[chunk];
    return PDRT_OK;
}

/* Copies a value that a loop carries, unless it was updated in place, to whichever of chunks
 * `chunk` and `chunk + 1` that `*kept` does not point to, and points that at the copy. */
pdrt_status pdrt_carry(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                       const void **kept);

#endif
