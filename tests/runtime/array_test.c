/* Tensor arrays. */
#include "runtime/core/array.h"
#include "runtime/core/step.h"
#include "tests/runtime/harness.h"

#define SHAPE(...) ((int64_t[]){__VA_ARGS__})

static pdrt_status write_text(pdrt_array *array, int64_t index, int64_t rows, const char *text) {
    const int64_t shape[] = {rows, (int64_t)strlen(text) / rows};
    return pdrt_array_write(harness.context, array, index, PDRT_UINT8, 2, shape, text);
}

static void assert_join(const pdrt_array *array, int axis, int stack, const int64_t *expected_shape,
                        const char *expected) {
    int64_t shape[] = {-1, -1, -1};
    const void *data = NULL;
    assert_int_equal(pdrt_array_join(harness.context, array, axis, stack, 1, PDRT_UINT8, 2 + stack,
                                     shape, &data),
                     PDRT_OK);
    assert_memory_equal(shape, expected_shape, (size_t)(2 + stack) * sizeof(int64_t));
    assert_non_null(data);
    assert_memory_equal(data, expected, strlen(expected));
}

static void joins_along_any_axis(void **state) {
    (void)state;
    pdrt_array *array = pdrt_array_create(harness.context, 0);
    assert_join(array, 1, 1, SHAPE(0, 0, 0), "");
    assert_int_equal(write_text(array, 1, 2, "efgh"), PDRT_OK);
    assert_int_equal(write_text(array, 0, 2, "abcd"), PDRT_OK);
    assert_int_equal(pdrt_array_length(array), 2);
    assert_join(array, 0, 0, SHAPE(4, 2), "abcdefgh");
    assert_join(array, 0, 1, SHAPE(2, 2, 2), "abcdefgh");
    assert_join(array, 1, 1, SHAPE(2, 2, 2), "abefcdgh");
    assert_join(array, 2, 1, SHAPE(2, 2, 2), "aebfcgdh");
    assert_int_equal(write_text(array, 2, 2, ""), PDRT_OK);
    assert_int_equal(write_text(array, 0, 2, "xy"), PDRT_OK);
    assert_join(array, 1, 0, SHAPE(2, 3), "xefygh");
    pdrt_array_truncate(array, 4);
    assert_int_equal(pdrt_array_length(array), 3);
    pdrt_array_truncate(array, 1);
    assert_join(array, 1, 0, SHAPE(2, 1), "xy");
}

static pdrt_status misuse(pdrt_context *context) {
    pdrt_array *array = pdrt_array_create(context, 0);
    const void *data = NULL;
    const pdrt_status bad = PDRT_BAD_INPUT;
    assert_fails(write_text(array, -1, 1, "a"), bad, "index -1");
    assert_fails(write_text(array, INT64_MAX, 1, "a"), bad, "index 9223372036854775807");
    assert_fails(write_text(array, 2000000000, 1, "a"), PDRT_OUT_OF_MEMORY, "32000000016 bytes");
    PDRT_TRY(write_text(array, 1, 1, "abc"));
    assert_fails(pdrt_array_read(context, array, 2, 1, PDRT_UINT8, 2, SHAPE(-1, -1), &data), bad,
                 "index 2 is outside an array of length 2");
    assert_fails(pdrt_array_read(context, array, 0, 1, PDRT_UINT8, 2, SHAPE(-1, -1), &data), bad,
                 "item 0 of the array was never written");
    assert_fails(pdrt_array_read(context, array, 1, 1, PDRT_INT8, 2, SHAPE(1, 3), &data), bad,
                 "is uint8[1,3], expected int8[1,3]");
    assert_fails(pdrt_array_read(context, array, 1, 1, PDRT_UINT8, 1, SHAPE(-1), &data), bad,
                 "expected uint8[-1]");
    PDRT_TRY(write_text(array, 0, 1, "ab"));
    assert_fails(pdrt_array_join(context, array, 0, 0, 1, PDRT_UINT8, 2, SHAPE(-1, -1), &data), bad,
                 "item 1 of the array is uint8[1,3], expected uint8[-1,2]");
    assert_fails(pdrt_array_join(context, array, 1, 0, 1, PDRT_UINT8, 2, SHAPE(1, 4), &data), bad,
                 "extent of 5, expected 4");
    return PDRT_OK;
}

static void reports_misuse(void **state) {
    (void)state;
    assert_int_equal(harness_run_step(misuse), PDRT_OK);
}

/* Appends scalars, while item 0 grows by one element at each turn. */
static pdrt_status decode(pdrt_context *context) {
    enum { TURNS = 1000 };
    static int64_t history[TURNS];
    pdrt_array *array = pdrt_array_create(context, 0);
    for (int64_t turn = 1; turn < TURNS; turn++) {
        history[turn - 1] = turn;
        PDRT_TRY(pdrt_array_write(context, array, 0, PDRT_INT64, 1, &turn, history));
        PDRT_TRY(pdrt_array_write(context, array, turn, PDRT_INT64, 0, NULL, &turn));
    }
    const void *data = NULL;
    for (int64_t turn = 1; turn < TURNS; turn++) {
        PDRT_TRY(pdrt_array_read(context, array, turn, 1, PDRT_INT64, 0, NULL, &data));
        assert_int_equal(*(const int64_t *)data, turn);
    }
    int64_t length = -1;
    PDRT_TRY(pdrt_array_read(context, array, 0, 1, PDRT_INT64, 1, &length, &data));
    assert_int_equal(length, TURNS - 1);
    assert_memory_equal(data, history, (TURNS - 1) * sizeof(int64_t));
    return PDRT_OK;
}

static void reuses_its_memory(void **state) {
    (void)state;
    assert_int_equal(harness_run_step(decode), PDRT_OK);
    assert_in_range(harness.largest, 1, 150000);
    const int requests = harness.requests;
    assert_int_equal(harness_run_step(decode), PDRT_OK);
    assert_int_equal(harness.requests, requests);
}

static void survives_each_failed_allocation(void **state) {
    (void)state;
    int failures = 0;
    for (int request = 1; harness.requests >= harness.failing_request; request++) {
        assert_int_equal(harness_create((pdrt_options){0}), PDRT_OK);
        harness.failing_request = harness.requests + request;
        const pdrt_status status = harness_run_step(decode);
        if (status != PDRT_OK) {
            failures++;
            assert_fails(status, PDRT_OUT_OF_MEMORY, "cannot allocate");
            assert_int_equal(harness_run_step(decode), PDRT_OK);
        }
    }
    assert_true(failures >= 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(joins_along_any_axis),
        HARNESS_TEST(reports_misuse),
        HARNESS_TEST(reuses_its_memory),
        HARNESS_TEST(survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
