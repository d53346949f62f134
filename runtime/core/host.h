/* All that the core asks of the system that it runs on.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_HOST_H
#define PDRT_HOST_H

#include "runtime/core/api.h"
#include "runtime/core/team.h"

/* The allocator for callers who bring none. */
pdrt_allocator pdrt_host_allocator(void);

/* A monotonic clock. */
int64_t pdrt_host_nanoseconds(void);

/* A file's contents, read-only and aligned to a page. `data` is NULL if it is empty. */
typedef struct pdrt_mapping {
    void *data;
    size_t bytes;
} pdrt_mapping;

pdrt_status pdrt_host_map(const char *path, pdrt_mapping *mapping, pdrt_error *error);
void pdrt_host_unmap(pdrt_mapping mapping);

/* Threads for workers 1 and up of a team. Worker 0 is the caller. */
typedef struct pdrt_thread_pool pdrt_thread_pool;

/* The team and the allocator outlive the pool. */
pdrt_status pdrt_thread_pool_create(pdrt_team *team, const pdrt_allocator *allocator,
                                    pdrt_thread_pool **pool, pdrt_error *error);
/* Takes part in the job that the team has been given, and returns when it is done. */
void pdrt_thread_pool_run(pdrt_thread_pool *pool);
/* NULL is ignored. */
void pdrt_thread_pool_destroy(pdrt_thread_pool *pool);

#endif
