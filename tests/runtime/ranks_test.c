/* Several ranks as threads, over a collective of the caller's own. */
#include "tests/runtime/assertions.h"
#include "tests/runtime/sample_trainer.h"
#include "tests/runtime/scratch.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

enum { RANKS = 4 };

typedef struct Rank {
    int number;
    pdrt_context *context;
    const pdrt_transfer *posted;
    int rounds;
    int requests; /* of its allocator */
    int failing_request;
    int live;
    Batch batch;
    pdrt_status status;
    pdrt_error error;
    float loss;
} Rank;

static pdrt_model *model;
static pdrt_context *alone;
static Rank ranks[RANKS];
static pthread_barrier_t barrier;
static int failing_round;

static int exchange(void *state, const pdrt_transfer *transfers) {
    Rank *self = state;
    self->posted = transfers;
    pthread_barrier_wait(&barrier);
    for (int other = 0; other < RANKS; other++) {
        const pdrt_transfer *theirs = &ranks[other].posted[self->number];
        if (theirs->sent_bytes != transfers[other].received_bytes) {
            abort();
        }
        if (theirs->sent_bytes > 0) {
            memcpy(transfers[other].received, theirs->sent, theirs->sent_bytes);
        }
    }
    pthread_barrier_wait(&barrier);
    return ++self->rounds == failing_round;
}

static void *allocate(void *state, size_t bytes) {
    Rank *self = state;
    if (self->failing_request > 0 && ++self->requests >= self->failing_request) {
        return NULL;
    }
    self->live++;
    return malloc(bytes);
}

static void release(void *state, void *memory) {
    ((Rank *)state)->live--;
    free(memory);
}

static int set_up(void **state) {
    (void)state;
    failing_round = 0;
    int failures = pdrt_model_open_embedded(&model, NULL) != PDRT_OK ||
                   pdrt_context_create(model, NULL, &alone, NULL) != PDRT_OK;
    for (int number = 0; number < RANKS; number++) {
        Rank *rank = &ranks[number];
        *rank = (Rank){.number = number};
        const pdrt_options options = {.allocator = {allocate, release, rank}};
        const pdrt_collective collective = {number, RANKS, exchange, rank};
        failures += pdrt_context_create(model, &options, &rank->context, NULL) != PDRT_OK ||
                    pdrt_set_collective(rank->context, &collective, NULL) != PDRT_OK;
    }
    return failures + pthread_barrier_init(&barrier, NULL, RANKS);
}

static int tear_down(void **state) {
    (void)state;
    int leaks = 0;
    for (int number = 0; number < RANKS; number++) {
        pdrt_context_destroy(ranks[number].context);
        leaks += ranks[number].live;
    }
    pdrt_context_destroy(alone);
    pdrt_model_close(model);
    return leaks + pthread_barrier_destroy(&barrier);
}

static bool are_equal(Snapshot left, Snapshot right) {
    return memcmp((const char *)&left, (const char *)&right, sizeof left) == 0;
}

/* Returns the status, which all ranks must share. */
static pdrt_status together(void *(*task)(void *rank)) {
    pthread_t threads[RANKS];
    for (int number = 0; number < RANKS; number++) {
        assert_int_equal(pthread_create(&threads[number], NULL, task, &ranks[number]), 0);
    }
    for (int number = 0; number < RANKS; number++) {
        assert_int_equal(pthread_join(threads[number], NULL), 0);
        assert_int_equal(ranks[number].status, ranks[0].status);
        if (failing_round == 0) {
            assert_string_equal(ranks[number].error.message, ranks[0].error.message);
        }
    }
    return ranks[0].status;
}

static void *step(void *state) {
    Rank *rank = state;
    pdrt_tensor loss;
    /* The two forms of an empty shard. */
    const bool has_none = rank->batch.inputs[0].shape[0] == 0 && rank->number % 2 == 0;
    rank->status = pdrt_train_tensors(rank->context, has_none ? NULL : rank->batch.inputs, &loss,
                                      &rank->error);
    rank->loss = rank->status == PDRT_OK ? *(const float *)loss.data : 0;
    return NULL;
}

/* Rank k gets the examples from bounds[k] up to bounds[k + 1]. */
static void deal(const int *bounds) {
    for (int number = 0; number < RANKS; number++) {
        batch_fill(&ranks[number].batch, bounds[number], bounds[number + 1]);
    }
}

static void step_and_compare(const int *bounds) {
    Batch whole;
    pdrt_tensor loss;
    deal(bounds);
    batch_fill(&whole, bounds[0], bounds[RANKS]);
    assert_int_equal(together(step), PDRT_OK);
    assert_int_equal(pdrt_train_tensors(alone, whole.inputs, &loss, NULL), PDRT_OK);
    const Snapshot expected = snapshot_of(alone);
    const Snapshot found = snapshot_of(ranks[0].context);
    for (int number = 0; number < RANKS; number++) {
        assert_float_equal(ranks[number].loss, *(const float *)loss.data, 1e-6);
        assert_true(are_equal(snapshot_of(ranks[number].context), found));
    }
    for (int index = 0; index < DENSE_COUNT; index++) {
        assert_float_equal(found.dense[index], expected.dense[index], 1e-5);
    }
    for (int row = 0; row < TABLE_ROWS; row++) {
        assert_float_equal(found.table[row][0], expected.table[row][0], 1e-5);
        assert_float_equal(found.table[row][1], expected.table[row][1], 0);
    }
    assert_int_equal(found.seen, expected.seen);
    assert_int_equal(found.progress.step, expected.progress.step);
}

static const int uneven[] = {0, 0, 5, 6, 9};

static void any_shards_give_the_result_of_one_process(void **state) {
    (void)state;
    step_and_compare((const int[]){0, 2, 4, 6, 8});
    step_and_compare(uneven);
    step_and_compare((const int[]){3, 3, 3, 3, 4});
    step_and_compare((const int[]){1, 16, 16, 16, 17});
}

static void assert_step_fails(pdrt_status status, const char *message) {
    const Snapshot before = snapshot_of(ranks[0].context);
    assert_int_equal(together(step), status);
    assert_contains(ranks[0].error.message, message);
    for (int number = 0; number < RANKS; number++) {
        assert_true(are_equal(snapshot_of(ranks[number].context), before));
    }
}

static void one_bad_shard_stops_all(void **state) {
    (void)state;
    deal(uneven);
    ranks[2].batch.ids[0] = 8;
    assert_step_fails(PDRT_BAD_INPUT, "rank 2: loss = mean: an id is 8");
    deal(uneven);
    ranks[3].batch.inputs[0].element = PDRT_INT8;
    assert_step_fails(PDRT_BAD_INPUT, "rank 3: input 'x'");
    /* Rank 0 borrows this one, and is not to be blamed for it. */
    deal(uneven);
    ranks[1].batch.ids[0] = 9;
    assert_step_fails(PDRT_BAD_INPUT, "rank 1: loss = mean: an id is 9");
    deal(uneven);
    ranks[1].batch.x[1] = INFINITY;
    ranks[3].batch.x[1] = NAN;
    assert_step_fails(PDRT_NOT_FINITE, "rank 3: step 0 was not applied: the loss is not finite; "
                                       "the first NaN is in loss = mean");
    deal((const int[]){0, 0, 0, 0, 0});
    assert_step_fails(PDRT_BAD_INPUT, "no rank has any examples");
    step_and_compare(uneven);
}

static void each_failed_allocation_stops_all(void **state) {
    for (int number = 0; number < RANKS; number++) {
        for (int request = 1;; request++) {
            assert_true(tear_down(state) == 0 && set_up(state) == 0);
            deal(uneven);
            ranks[number].failing_request = request;
            if (together(step) == PDRT_OK) {
                assert_true(request > 5);
                break;
            }
            assert_int_equal(ranks[0].status, PDRT_OUT_OF_MEMORY);
            ranks[number].failing_request = 0;
            step_and_compare(uneven);
        }
    }
}

static void a_lost_transport_changes_nothing(void **state) {
    for (int round = 1;; round++) {
        assert_true(tear_down(state) == 0 && set_up(state) == 0);
        deal(uneven);
        failing_round = round;
        if (together(step) == PDRT_OK) {
            assert_true(round > 8);
            break;
        }
        assert_true(are_equal(snapshot_of(ranks[0].context), snapshot_of(alone)));
        assert_step_fails(PDRT_SYSTEM_ERROR, "rank 0 has lost touch");
    }
}

static void *step_or_agree(void *state) {
    Rank *rank = state;
    if (rank->number != 2) {
        return step(rank);
    }
    rank->status = pdrt_ranks_agree(rank->context, PDRT_OK, &rank->error);
    return NULL;
}

static void ranks_that_differ_are_told(void **state) {
    (void)state;
    deal(uneven);
    assert_int_equal(together(step_or_agree), PDRT_INVALID_ARGUMENT);
    assert_contains(ranks[0].error.message, "ranks 0 and 2 are out of step");
    const pdrt_tensor seen = {(const int64_t[]){1}, PDRT_INT64, 1, {1}, 0, {{0}}};
    assert_int_equal(pdrt_set_variable(ranks[3].context, "seen", &seen, NULL), PDRT_OK);
    assert_int_equal(together(step), PDRT_INVALID_ARGUMENT);
    assert_contains(ranks[0].error.message, "ranks 0 and 3 differ in their variables");
    const pdrt_collective wrong = {4, 4, exchange, NULL};
    assert_int_equal(pdrt_set_collective(alone, &wrong, NULL), PDRT_INVALID_ARGUMENT);
}

static const char *folder;

static void *save_and_load(void *state) {
    Rank *rank = state;
    int numbers[RANKS] = {0};
    pdrt_context *context = rank->context;
    pdrt_status status =
        pdrt_ranks_gather(context, &rank->number, sizeof(int), numbers, &rank->error);
    status = status ? status
                    : pdrt_checkpoint_save(context, folder, numbers, sizeof numbers, &rank->error);
    numbers[RANKS - 1] = 0;
    rank->status = status ? status
                          : pdrt_checkpoint_load(context, folder, numbers,
                                                 &(size_t){sizeof numbers}, &rank->error);
    rank->loss = (float)numbers[RANKS - 1];
    return NULL;
}

static void checkpoints_are_made_together(void **state) {
    (void)state;
    folder = "saved";
    assert_int_equal(together(save_and_load), PDRT_OK);
    assert_float_equal(ranks[1].loss, RANKS - 1, 0);
    folder = "saved/seen";
    assert_int_equal(together(save_and_load), PDRT_SYSTEM_ERROR);
    assert_contains(ranks[3].error.message, "rank 0: cannot replace saved/seen");
}

static int refusals;

static int reenter(void *state, const pdrt_transfer *transfers) {
    (void)transfers;
    const pdrt_tensor seen = {(const int64_t[]){1}, PDRT_INT64, 1, {1}, 0, {{0}}};
    refusals = (pdrt_train_tensors(state, NULL, NULL, NULL) == PDRT_BUSY) +
               (pdrt_checkpoint_save(state, "busy", NULL, 0, NULL) == PDRT_BUSY) +
               (pdrt_checkpoint_load(state, "busy", NULL, NULL, NULL) == PDRT_BUSY) +
               (pdrt_save_variables(state, "busy", NULL) == PDRT_BUSY) +
               (pdrt_set_variable(state, "seen", &seen, NULL) == PDRT_BUSY);
    return 1;
}

static void a_context_takes_one_call_at_a_time(void **state) {
    (void)state;
    assert_int_equal(pdrt_set_collective(alone, &(pdrt_collective){0, 2, reenter, alone}, NULL), 0);
    assert_int_equal(pdrt_train_tensors(alone, NULL, NULL, NULL), PDRT_SYSTEM_ERROR);
    assert_int_equal(refusals, 5);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_shards_give_the_result_of_one_process),
        TEST(one_bad_shard_stops_all),
        TEST(each_failed_allocation_stops_all),
        TEST(a_lost_transport_changes_nothing),
        TEST(ranks_that_differ_are_told),
        TEST(checkpoints_are_made_together),
        TEST(a_context_takes_one_call_at_a_time),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
