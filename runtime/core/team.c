/* Dividing a job among workers, without locks.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/team.h"

#include "runtime/core/memory.h"

enum {
    /* A unit has to outweigh the cache misses of claiming it and of moving its data. */
    LEAST_UNIT_CYCLES = 8000,
    MOST_UNITS_PER_SHARE = 16,
    UNIT_BITS = 16,
    UNIT_MASK = (1 << UNIT_BITS) - 1
};
_Static_assert(PDRT_MAX_THREADS <= UNIT_MASK / MOST_UNITS_PER_SHARE, "units must fit a share");

typedef struct unit_range {
    int begin;
    int end;
} unit_range;

static uint_least32_t pack(int begin, int end) {
    return (uint_least32_t)begin | (uint_least32_t)end << UNIT_BITS;
}

static int64_t smaller(int64_t left, int64_t right) {
    return left < right ? left : right;
}

bool pdrt_team_assign(pdrt_team *team, int64_t count, int64_t cost, pdrt_range_function *function,
                      const void *arguments) {
    const int64_t worthwhile = PDRT_PRODUCT(count, cost > 0 ? cost : 1) / LEAST_UNIT_CYCLES;
    const int members = (int)smaller(team->workers, smaller(count, worthwhile));
    if (members < 2) {
        return false;
    }
    const int units =
        (int)smaller(count, members * smaller(worthwhile / members, MOST_UNITS_PER_SHARE));
    team->unit_count = units;
    team->item_count = count;
    team->function = function;
    team->arguments = arguments;
    atomic_store_explicit(&team->members, members, memory_order_relaxed);
    for (int member = 0; member < members; member++) {
        /* Rounding up gives a spare unit to the caller, who starts first. */
        const int begin = (units * member + members - 1) / members;
        const int end = (units * (member + 1) + members - 1) / members;
        atomic_store_explicit(&team->shares[member].units, pack(begin, end), memory_order_release);
    }
    /* Counting the units last, when some may be done already, makes this the one full barrier
     * between posting the shares and looking for workers that sleep. */
    atomic_fetch_add(&team->unfinished, units);
    return true;
}

/* Takes half of what is left of a share, so that calls are few and the last ones are short. */
static bool claim(pdrt_share *share, bool from_front, unit_range *claimed) {
    uint_least32_t seen = atomic_load_explicit(&share->units, memory_order_relaxed);
    while (!pdrt_share_is_empty(seen)) {
        const int begin = (int)(seen & UNIT_MASK);
        const int end = (int)(seen >> UNIT_BITS);
        const int half = (end - begin + 1) / 2;
        *claimed = from_front ? (unit_range){begin, begin + half} : (unit_range){end - half, end};
        const uint_least32_t rest = from_front ? pack(begin + half, end) : pack(begin, end - half);
        if (atomic_compare_exchange_weak_explicit(&share->units, &seen, rest, memory_order_acquire,
                                                  memory_order_relaxed)) {
            return true;
        }
    }
    return false;
}

/* item_count * unit / unit_count, without overflow. */
static int64_t first_item(const pdrt_team *team, int unit) {
    return team->item_count / team->unit_count * unit +
           team->item_count % team->unit_count * unit / team->unit_count;
}

static bool drain(pdrt_team *team, int owner, int worker) {
    int done = 0;
    for (unit_range range; claim(&team->shares[owner], owner == worker, &range);) {
        team->function(team->arguments, first_item(team, range.begin), first_item(team, range.end),
                       worker);
        done += range.end - range.begin;
    }
    return done > 0 && atomic_fetch_sub(&team->unfinished, done) == done;
}

bool pdrt_team_work(pdrt_team *team, int worker) {
    bool finished = drain(team, worker, worker);
    const int members = atomic_load_explicit(&team->members, memory_order_relaxed);
    for (int distance = 1; distance < members && !finished; distance++) {
        finished = drain(team, (worker + distance) % members, worker);
    }
    return finished;
}
