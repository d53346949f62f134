/* The threads of a context.
 *
 * Between jobs a worker watches its own share, so handing it work costs one cache miss. When none
 * has come for a while, it sleeps. The caller waits only for units that are claimed, never for a
 * worker: one that is asleep or has no core just loses its share to the others.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/block.h"
#include "runtime/core/float_mode.h"
#include "runtime/core/host.h"
#include "runtime/core/message.h"
#include "runtime/hosted/system.h"

enum {
    /* Long enough to bridge most serial steps of a run, and many times the cost of waking. */
    WORKER_SPIN_NANOSECONDS = 300000,
    /* Beyond this, the worker that is awaited may be waiting for the caller's core. */
    CALLER_SPIN_NANOSECONDS = 100000,
    POLLS_PER_ROUND = 128
};

typedef struct pool_worker {
    _Alignas(64) atomic_bool asleep;
    int index;
    pdrt_event *wake;
    pdrt_thread *thread;
    pdrt_thread_pool *pool;
} pool_worker;

struct pdrt_thread_pool {
    pdrt_team *team;
    const pdrt_allocator *allocator;
    atomic_bool stopping;
    pdrt_block self;
    pool_worker workers[]; /* the first is the caller, and has no thread */
};

static void relax(void) {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
    __asm__ volatile("pause");
#elif defined(__GNUC__) && defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void wake(pool_worker *worker) {
    if (atomic_load(&worker->asleep) && atomic_exchange(&worker->asleep, false)) {
        pdrt_event_signal(worker->wake);
    }
}

/* What a thread waits for: the caller for the end of the job, and a worker for a change to its
 * share, which last held `seen`. */
static bool is_ready(const pool_worker *worker, uint_least32_t seen) {
    pdrt_thread_pool *pool = worker->pool;
    if (worker->index == 0) {
        return atomic_load(&pool->team->unfinished) == 0;
    }
    return atomic_load(&pool->team->shares[worker->index].units) != seen ||
           atomic_load(&pool->stopping);
}

static bool spin(const pool_worker *worker, uint_least32_t seen) {
    const bool is_caller = worker->index == 0;
    for (int64_t deadline = 0;;) {
        for (int poll = 0; poll < POLLS_PER_ROUND; poll++) {
            if (is_ready(worker, seen)) {
                return true;
            }
            relax();
        }
        const int64_t now = pdrt_host_nanoseconds();
        if (deadline == 0) {
            deadline = now + (is_caller ? CALLER_SPIN_NANOSECONDS : WORKER_SPIN_NANOSECONDS);
        } else if (now >= deadline) {
            return false;
        }
        /* A worker holds no unit now, so this is the harmless moment for it to lose its core. */
        if (!is_caller) {
            pdrt_thread_yield();
        }
    }
}

/* Returns when the thread is ready, or possibly before. */
static void await(pool_worker *worker, uint_least32_t seen) {
    if (spin(worker, seen)) {
        return;
    }
    /* Either this thread sees the change, or the thread that makes it sees the flag. Whoever
     * clears the flag decides whether a signal comes. */
    atomic_store(&worker->asleep, true);
    if (!is_ready(worker, seen) || !atomic_exchange(&worker->asleep, false)) {
        pdrt_event_wait(worker->wake);
    }
}

static void *serve(void *argument) {
    pool_worker *worker = argument;
    pdrt_thread_pool *pool = worker->pool;
    pdrt_share *share = &pool->team->shares[worker->index];
    (void)pdrt_float_mode_enter();
    while (!atomic_load(&pool->stopping)) {
        if (pdrt_team_work(pool->team, worker->index)) {
            wake(&pool->workers[0]);
        }
        const uint_least32_t seen = atomic_load(&share->units);
        if (pdrt_share_is_empty(seen)) {
            await(worker, seen);
        }
    }
    return NULL;
}

void pdrt_thread_pool_run(pdrt_thread_pool *pool) {
    pool_worker *caller = &pool->workers[0];
    const int members = atomic_load_explicit(&pool->team->members, memory_order_relaxed);
    for (int index = 1; index < members; index++) {
        wake(&pool->workers[index]);
    }
    pdrt_team_work(pool->team, 0);
    while (!is_ready(caller, 0)) {
        await(caller, 0);
    }
}

static pdrt_status start_threads(pdrt_thread_pool *pool, pdrt_error *error) {
    for (int index = 0; index < pool->team->workers; index++) {
        pool_worker *worker = &pool->workers[index];
        worker->index = index;
        worker->pool = pool;
        PDRT_TRY(pdrt_event_create(pool->allocator, &worker->wake, error));
        if (index > 0) {
            PDRT_TRY(pdrt_thread_start(pool->allocator, serve, worker, &worker->thread, error));
        }
    }
    return PDRT_OK;
}

pdrt_status pdrt_thread_pool_create(pdrt_team *team, const pdrt_allocator *allocator,
                                    pdrt_thread_pool **pool, pdrt_error *error) {
    pdrt_block self = {0};
    const size_t bytes = sizeof(pdrt_thread_pool) + (size_t)team->workers * sizeof(pool_worker);
    pdrt_thread_pool *created = pdrt_block_create(&self, allocator, 1, bytes);
    if (!created) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a thread pool", NULL);
    }
    created->self = self;
    created->team = team;
    created->allocator = allocator;
    const pdrt_status status = start_threads(created, error);
    if (status == PDRT_OK) {
        *pool = created;
    } else {
        pdrt_thread_pool_destroy(created);
    }
    return status;
}

void pdrt_thread_pool_destroy(pdrt_thread_pool *pool) {
    if (!pool) {
        return;
    }
    const int count = pool->team->workers;
    atomic_store(&pool->stopping, true);
    for (int index = 1; index < count; index++) {
        wake(&pool->workers[index]);
    }
    /* The caller's event goes last, as a worker may still be signalling it. */
    for (int index = count - 1; index >= 0; index--) {
        pdrt_thread_join(pool->allocator, pool->workers[index].thread);
        pdrt_event_destroy(pool->allocator, pool->workers[index].wake);
    }
    pdrt_block_release(pool->self, pool->allocator);
}
