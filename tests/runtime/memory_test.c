/* Chunks, plans, carried values and the workspace. */
#include "runtime/core/memory.h"
#include "runtime/core/step.h"
#include "tests/runtime/harness.h"

static void multiplies_without_overflow(void **state) {
    (void)state;
    assert_int_equal(pdrt_product(0, NULL), 1);
    assert_int_equal(PDRT_PRODUCT(2, 3, INT64_C(1) << 40), INT64_C(6) << 40);
    assert_int_equal(PDRT_PRODUCT(INT64_C(1) << 32, INT64_C(1) << 31), INT64_MAX);
    assert_int_equal(PDRT_PRODUCT(-1, -1), INT64_MAX);
    assert_int_equal(PDRT_PRODUCT(INT64_MAX, -1, 0), 0);
}

static void grows_in_proportion(void **state) {
    (void)state;
    char *memory = NULL;
    for (int64_t bytes = 0; bytes <= 1000000; bytes += 10) {
        assert_int_equal(pdrt_reserve(harness.context, 1, bytes, &memory), PDRT_OK);
        assert_true(memory && (uintptr_t)memory % 64 == 0);
    }
    assert_in_range(harness.requests, 2, 30);
    assert_in_range(harness.largest, 1000000, 1510000);
    assert_int_equal(harness.live, 2);
}

static void settles_for_the_exact_size(void **state) {
    (void)state;
    char *memory = NULL;
    assert_int_equal(pdrt_reserve(harness.context, 1, 64000, &memory), PDRT_OK);
    harness.failing_request = harness.requests + 1;
    assert_int_equal(pdrt_reserve(harness.context, 1, 64064, &memory), PDRT_OK);
    assert_in_range(harness.largest, 64064, 64200);
}

static int64_t wanted_bytes;

static pdrt_status reserve_wanted(pdrt_context *context) {
    char *memory = NULL;
    return pdrt_reserve(context, 0, wanted_bytes, &memory);
}

static pdrt_status take_workspace(pdrt_context *context) {
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, wanted_bytes, &memory));
    assert_int_equal((uintptr_t)memory % 64, 0);
    memset(memory, 1, (size_t)wanted_bytes);
    return PDRT_OK;
}

static void reports_absurd_sizes(void **state) {
    (void)state;
    pdrt_context_destroy(harness.context);
    assert_int_equal(pdrt_context_create(harness.model, NULL, &harness.context, NULL), PDRT_OK);
    wanted_bytes = 500000000000000;
    assert_fails(harness_run_step(reserve_wanted), PDRT_OUT_OF_MEMORY,
                 "prologue: cannot allocate 500000000000000 bytes");
    wanted_bytes = INT64_MAX;
    assert_fails(harness_run_step(take_workspace), PDRT_OUT_OF_MEMORY, "bytes or more");
    wanted_bytes = 3 << 20;
    assert_int_equal(harness_run_step(take_workspace), PDRT_OK);
    wanted_bytes = -1;
    assert_fails(harness_run_step(take_workspace), PDRT_OUT_OF_MEMORY, "-1 bytes");
}

static void lays_out_a_plan(void **state) {
    (void)state;
    /* Buffers 0 and 1 share the bottom, 2 lies above both, and 3 above 0 alone. */
    const int32_t plan[] = {0, 0, 1, 0, 2, 2, 0, 1, 0, 1, 0};
    int64_t sizes[] = {10, 130, 64};
    int64_t offsets[4];
    char *memory = NULL;
    pdrt_context *context = harness.context;
    assert_int_equal(pdrt_reserve_plan(context, 1, 4, plan, sizes, offsets, &memory), PDRT_OK);
    assert_memory_equal(offsets, ((int64_t[]){0, 0, 192, 64}), sizeof offsets);
    memset(memory, 0, 256);
    sizes[1] = sizes[2] = INT64_MAX - 100;
    assert_int_equal(pdrt_reserve_plan(context, 1, 4, plan, sizes, offsets, &memory),
                     PDRT_OUT_OF_MEMORY);
}

static void carries_values_that_swap(void **state) {
    (void)state;
    const void *first = "first";
    const void *second = "other";
    for (int turn = 1; turn <= 5; turn++) {
        const void *previous = first;
        assert_int_equal(pdrt_carry(harness.context, 0, second, 6, &first), PDRT_OK);
        assert_int_equal(pdrt_carry(harness.context, 2, previous, 6, &second), PDRT_OK);
        assert_string_equal(turn % 2 ? second : first, "first");
        assert_string_equal(turn % 2 ? first : second, "other");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(multiplies_without_overflow),
        HARNESS_TEST(grows_in_proportion),
        HARNESS_TEST(settles_for_the_exact_size),
        HARNESS_TEST(reports_absurd_sizes),
        HARNESS_TEST(lays_out_a_plan),
        HARNESS_TEST(carries_values_that_swap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
