/* Dividing a job among workers, without locks.
 *
 * The items are cut into units, and each member of the job gets a contiguous share of those. It
 * works through its share from the front, so the same data meets the same core step after step,
 * and then takes from the back of the others. No worker is needed: any one can finish the job.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_TEAM_H
#define PDRT_TEAM_H

#include "runtime/core/step.h"

#include <stdatomic.h>
#include <stdbool.h>

#define PDRT_MAX_THREADS 1024

typedef struct pdrt_share {
    /* The unclaimed units: the first in the low 16 bits, and the end in the high 16. */
    _Alignas(64) atomic_uint_least32_t units;
    char apart[64]; /* cache lines are prefetched in pairs */
} pdrt_share;

static inline bool pdrt_share_is_empty(uint_least32_t units) {
    return (units & 0xFFFF) == units >> 16;
}

typedef struct pdrt_team {
    pdrt_share *shares;
    int workers;

    /* The job. A worker reads the plain fields only while it holds a claimed unit: the job cannot
     * end before that unit does, so they cannot change under it. */
    atomic_int members;
    int unit_count;
    int64_t item_count;
    pdrt_range_function *function;
    const void *arguments;

    _Alignas(64) atomic_int unfinished; /* units */
} pdrt_team;

/* Hands out a job, as pdrt_parallel describes it, unless it is too small to divide. */
bool pdrt_team_assign(pdrt_team *team, int64_t count, int64_t cost, pdrt_range_function *function,
                      const void *arguments);

/* Works until no unit is unclaimed, and tells whether this call finished the job. A worker may
 * call it at any time, job or no job. */
bool pdrt_team_work(pdrt_team *team, int worker);

#endif
