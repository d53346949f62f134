/* What kernels and generated steps may ask of the context that they run in.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_STEP_H
#define PDRT_STEP_H

#include "runtime/core/api.h"

/* Returns from the enclosing function if a call fails. */
#define PDRT_TRY(...)                                                                              \
    do {                                                                                           \
        const pdrt_status tried_status = (__VA_ARGS__);                                            \
        if (tried_status != PDRT_OK) {                                                             \
            return tried_status;                                                                   \
        }                                                                                          \
    } while (0)

/* Starts a step: later failures bear its label, and the profile charges it. */
void pdrt_step(pdrt_context *context, int step);

/* Records a failure of the current step and returns `status`. Each "{}" in the message stands for
 * the next of `values`, which may be NULL if there is none. Call it on the run's own thread. */
pdrt_status pdrt_fail(pdrt_context *context, pdrt_status status, const char *message,
                      const int64_t *values);

/* Fails if the run is to stop. A loop whose turns depend on the data calls it at each. */
pdrt_status pdrt_poll(pdrt_context *context);

/* Adds to the current step's profile. Call it on the run's own thread. */
void pdrt_account(pdrt_context *context, int64_t operations, int64_t bytes);

/* What tells one training step's random numbers from another's. It is 0 in inference. */
uint64_t pdrt_random_round(const pdrt_context *context);

/* Does items `begin` to `end`. Calls that overlap in time have different values of `worker`, which
 * is below pdrt_workers. */
typedef void pdrt_range_function(const void *arguments, int64_t begin, int64_t end, int worker);

int pdrt_workers(const pdrt_context *context);

/* Calls `function` on ranges that together cover the items below `count`, if there are any, and
 * returns when all are done. `cost` is roughly the CPU cycles that one item takes: work too small
 * to gain from threads stays on the calling thread, as one call. Calls do not nest. */
void pdrt_parallel(pdrt_context *context, int64_t count, int64_t cost,
                   pdrt_range_function *function, const void *arguments);

/* Scratch memory for the current step, aligned to 64 and uninitialised. A second call invalidates
 * the first. The context keeps it, so a warm run allocates nothing. */
pdrt_status pdrt_workspace(pdrt_context *context, int64_t bytes, void **memory);

#endif
