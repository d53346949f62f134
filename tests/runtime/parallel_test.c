/* Dividing work among the pool's threads or the caller's, and the floating-point mode there. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include "runtime/core/step.h"
#include "tests/runtime/harness.h"

#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { MOST_WORKERS = 7, MOST_ITEMS = 1000, HEAVY = 1000000 };

/* Workers only record: cmocka's assertions belong to the main thread. */
static int visits[MOST_ITEMS];
static atomic_bool occupied[MOST_WORKERS];
static atomic_int calls;
static atomic_int faults;

static bool flushes_denormals(void) {
    volatile float least = FLT_MIN;
    volatile float half = least / 2;
    return half == 0;
}

static bool has_the_mode_of_a_run(void) {
#if defined(__x86_64__) || defined(__aarch64__)
    volatile float one = 1;
    return flushes_denormals() && one + FLT_MIN == one;
#else
    return true;
#endif
}

static void visit(const void *arguments, int64_t begin, int64_t end, int worker) {
    atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed); /* so as to hide no race */
    if (begin >= end || worker >= pdrt_workers(arguments) || !has_the_mode_of_a_run() ||
        atomic_exchange(&occupied[worker], true)) {
        faults++;
        return;
    }
    for (int64_t item = begin; item < end; item++) {
        visits[item]++;
    }
    occupied[worker] = false;
}

static pdrt_status cover_many_sizes(pdrt_context *context) {
    static const int64_t costs[] = {0, 50, 3000, HEAVY, INT64_MAX};
    for (int job = 0; job < 5000; job++) {
        const int count = job % 3 ? job % 41 : job * 37 % MOST_ITEMS;
        memset(visits, 0, sizeof visits);
        pdrt_parallel(context, count, costs[job % 5], visit, context);
        for (int item = 0; item <= count; item++) {
            if (visits[item] != (item < count)) {
                faults++;
            }
        }
    }
    return PDRT_OK;
}

static void assert_covered(pdrt_options options) {
    faults = 0;
    assert_int_equal(harness_create(options), PDRT_OK);
    fesetround(FE_UPWARD);
    const pdrt_status status = harness_run_step(cover_many_sizes);
    volatile float one = 1;
    const volatile bool is_restored = one + FLT_MIN > one && !flushes_denormals();
    fesetround(FE_TONEAREST);
    assert_int_equal(status, PDRT_OK);
    assert_true(is_restored);
    assert_int_equal(faults, 0);
}

static void does_each_item_once(void **state) {
    (void)state;
    assert_covered((pdrt_options){.threads = 1});
    assert_covered((pdrt_options){.threads = 2});
    assert_covered((pdrt_options){.threads = MOST_WORKERS});
}

/* Runs the tasks backwards, and in the default mode, as a thread of the caller's would. */
static void run_backwards(void *state, int count, void (*task)(void *, int), void *argument) {
    fenv_t saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    while (count-- > 0) {
        task(argument, count);
        faults += flushes_denormals();
    }
    fesetenv(&saved);
    ++*(int *)state;
}

static void uses_the_threads_of_the_caller(void **state) {
    (void)state;
    int jobs = 0;
    assert_covered((pdrt_options){.threads = 3, .parallel_for = {run_backwards, &jobs}});
    assert_true(jobs > 0);
    assert_int_equal(harness.live, 2); /* the context and a chunk, but no pool */
}

static void keeps_small_work_in_one_call(void **state) {
    (void)state;
    assert_int_equal(harness_create((pdrt_options){.threads = 2}), PDRT_OK);
    calls = 0;
    pdrt_parallel(harness.context, 0, HEAVY, visit, harness.context);
    assert_int_equal(calls, 0);
    pdrt_parallel(harness.context, MOST_ITEMS, 4, visit, harness.context);
    assert_int_equal(calls, 1);
}

static _Atomic uint64_t items_done;

static void count_items(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)arguments;
    (void)worker;
    items_done += (uint64_t)(end - begin);
}

static void divides_any_count(void **state) {
    (void)state;
    assert_int_equal(harness_create((pdrt_options){.threads = 3}), PDRT_OK);
    pdrt_parallel(harness.context, INT64_MAX, 1, count_items, NULL);
    assert_int_equal(items_done, INT64_MAX);
}

static void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

/* Ends only if every worker takes part. The others then outlast the caller, who goes to sleep. */
static void meet(const void *arguments, int64_t begin, int64_t end, int worker) {
    pthread_barrier_wait((pthread_barrier_t *)arguments);
    if (worker > 0) {
        nap();
    }
    visits[begin] += (int)(end - begin);
}

static void wakes_sleepers(void **state) {
    (void)state;
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, 3), 0);
    assert_int_equal(harness_create((pdrt_options){.threads = 3}), PDRT_OK);
    memset(visits, 0, sizeof visits);
    for (int round = 1; round <= 5; round++) {
        nap();
        pdrt_parallel(harness.context, 3, HEAVY, meet, &barrier);
        assert_true(visits[0] == round && visits[1] == round && visits[2] == round);
    }
    pthread_barrier_destroy(&barrier);
}

/* Runs in a context that another thread is using too. */
static void *contend(void *argument) {
    pdrt_tensor outputs[SAMPLE_OUTPUTS];
    for (int done = 0; done < 2000;) {
        const pdrt_status status = pdrt_run_tensors(argument, harness.inputs, outputs, NULL);
        done += status == PDRT_OK;
        faults += status == PDRT_OK ? outputs[Y].shape[0] != 3 : status != PDRT_BUSY;
    }
    return NULL;
}

static void admits_one_thread_at_a_time(void **state) {
    (void)state;
    pthread_t other;
    faults = 0;
    assert_int_equal(pthread_create(&other, NULL, contend, harness.context), 0);
    contend(harness.context);
    assert_int_equal(pthread_join(other, NULL), 0);
    assert_int_equal(faults, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(does_each_item_once),
        HARNESS_TEST(uses_the_threads_of_the_caller),
        HARNESS_TEST(keeps_small_work_in_one_call),
        HARNESS_TEST(divides_any_count),
        HARNESS_TEST(wakes_sleepers),
        HARNESS_TEST(admits_one_thread_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
