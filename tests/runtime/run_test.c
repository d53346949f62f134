/* Runs: the checks on inputs, outputs that come back as inputs, failures and the profile. */
#include "runtime/core/memory.h"
#include "tests/runtime/harness.h"

static pdrt_tensor *const x = &harness.inputs[X];
static pdrt_tensor *const words = &harness.inputs[WORDS];
static pdrt_tensor *const mask = &harness.inputs[MASK];
static pdrt_tensor *const y = &harness.outputs[Y];

/* Makes a change to valid inputs, and expects it to be refused and to leave no trace. */
#define assert_refused(change, part)                                                               \
    do {                                                                                           \
        change;                                                                                    \
        assert_fails(harness_run(), PDRT_BAD_INPUT, part);                                         \
        sample_inputs(harness.inputs);                                                             \
        assert_int_equal(harness_run(), PDRT_OK);                                                  \
        assert_string_equal(harness.error.message, "");                                            \
    } while (0)

static void fills_the_outputs_and_then_allocates_nothing(void **state) {
    (void)state;
    assert_int_equal(harness_run(), PDRT_OK);
    const int requests = harness.requests;
    assert_int_equal(harness_run(), PDRT_OK);
    assert_int_equal(harness.requests, requests);
    assert_true(y->element == PDRT_FLOAT32 && y->rank == 2 && y->shape[0] == 3);
    assert_memory_equal(y->data, ((float[]){3, 6, 9, 12, 15, 18}), 6 * sizeof(float));
    assert_true(y->lod_levels == 1 && y->lod[0].count == 3);
}

static void checks_types_shapes_and_data(void **state) {
    (void)state;
    assert_refused(x->element = PDRT_FLOAT64, "'x' has element type float64, expected float32");
    assert_refused(x->element = (pdrt_element)99, "element type unknown");
    assert_refused(x->rank = 1, "'x' has shape [3], expected [?,2]: its rank is 1, not 2");
    assert_refused(x->rank = 1000, "its rank is 1000");
    assert_refused(x->shape[1] = 3, "has shape [3,3], expected [?,2]: axis 1 must be 2");
    assert_refused(x->shape[0] = INT64_MIN, "shape [-9223372036854775808,2]");
    assert_refused(x->shape[0] = PDRT_MAX_EXTENT + 1, "axis 0 must be from 0 to 2147483647");
    assert_refused(mask->shape[0] = 10, "expected [2..8/2,?,?,?]: axis 0 must be from 2 to 8");
    assert_refused(mask->shape[0] = 3, "axis 0 must be 2 plus a multiple of 2");
    assert_refused(mask->shape[1] = mask->shape[2] = mask->shape[3] = PDRT_MAX_EXTENT,
                   "more than memory can hold");
    assert_refused(x->data = NULL, "'x' has NULL data, expected 6 elements");
    assert_refused(x->data = (const char *)x->data + 2, "'x' has misaligned data");
    assert_refused(mask->data = "\1\2", "'mask' has the byte 2 at element 1");
}

static void checks_lod(void **state) {
    (void)state;
    static const int64_t lengths[] = {1, 2, 0};
    static const int64_t falling[] = {0, 4, 3};
    static const int64_t short_of_the_end[] = {0, 1, 2};
    assert_refused(words->lod_levels = 0, "'words' has 0 levels of LoD, expected 2");
    assert_refused(x->lod_levels = 2, "'x' has 2 levels of LoD, expected 1");
    assert_refused(mask->lod_levels = -1, "'mask' has -1 levels of LoD, expected 0");
    assert_refused(words->lod[1].count = 0, "has 0 offsets in LoD level 1");
    assert_refused(words->lod[0].values = NULL, "NULL offsets in LoD level 0");
    assert_refused(words->lod[1].values = lengths, "level 1 starting at 1, expected 0");
    assert_refused(words->lod[1].values = falling, "falling from 4 to 3 at position 2");
    assert_refused(x->lod[0].values = short_of_the_end, "ending at 2, expected 3, its number of");
    assert_refused(words->lod[0].values = short_of_the_end, "level 0 ending at 1, expected 2");
}

static void accepts_empty_tensors_and_absent_optional_lod(void **state) {
    (void)state;
    static const int64_t zero[] = {0};
    *x = (pdrt_tensor){.element = PDRT_FLOAT32, .rank = 2, .shape = {0, 2}};
    *words = (pdrt_tensor){NULL, PDRT_INT64, 1, {0}, 2, {{zero, 1}, {zero, 1}}};
    assert_int_equal(harness_run(), PDRT_OK);
    assert_true(y->shape[0] == 0 && y->lod_levels == 0);
    assert_non_null(harness.outputs[SAME].data);
    assert_int_equal(harness.outputs[SAME].lod_levels, 2);
}

static void labels_the_failure_of_a_step(void **state) {
    (void)state;
    static const int64_t negative[] = {1, -5, 2};
    assert_refused(words->data = negative, "same = check: word 1 is -5");
    words->data = negative;
    assert_int_equal(pdrt_run_tensors(harness.context, harness.inputs, harness.outputs, NULL),
                     PDRT_BAD_INPUT);
    assert_null(y->data);
}

static void takes_outputs_as_inputs(void **state) {
    (void)state;
    float expected = 6;
    int requests = 0;
    for (int run = 0; run < 6; run++) {
        requests = harness.requests;
        assert_int_equal(harness_run(), PDRT_OK);
        expected *= SAMPLE_WEIGHT;
        assert_true(((const float *)y->data)[5] == expected);
        *x = *y;
    }
    assert_int_equal(harness.requests, requests);
}

static void takes_one_array_for_both(void **state) {
    (void)state;
    pdrt_tensor *shifted = harness.inputs + 1;
    assert_int_equal(pdrt_run_tensors(harness.context, harness.inputs, shifted, NULL), PDRT_OK);
    assert_true(*(const float *)shifted[Y].data == 3);
    assert_int_equal(*(const int64_t *)shifted[SAME].data, 7);
}

static char *chunk_memory;

static pdrt_status wipe_chunk(pdrt_context *context) {
    const pdrt_status status = pdrt_reserve(context, 2, 128, &chunk_memory);
    memset(chunk_memory, 0, 128);
    return status;
}

static void keeps_inputs_and_offsets_that_pass_through(void **state) {
    (void)state;
    assert_int_equal(harness_run_step(wipe_chunk), PDRT_OK);
    words->data = memcpy(chunk_memory + 8, words->data, 24);
    words->lod[1].values = memcpy(chunk_memory + 64, words->lod[1].values, 24);
    for (int run = 0; run < 4; run++) {
        assert_int_equal(harness_run_step(wipe_chunk), PDRT_OK);
        *words = harness.outputs[SAME];
        *x = *y;
        assert_memory_equal(words->data, ((int64_t[]){7, 8, 9}), 24);
        assert_memory_equal(words->lod[1].values, ((int64_t[]){0, 1, 3}), 24);
    }
}

static void survives_a_failed_copy_of_its_inputs(void **state) {
    (void)state;
    assert_int_equal(harness_run(), PDRT_OK);
    *x = *y;
    harness.failing_request = harness.requests + 1;
    assert_fails(harness_run(), PDRT_OUT_OF_MEMORY, "cannot allocate 64 bytes");
    assert_int_equal(harness_run(), PDRT_OK);
    assert_true(*(const float *)y->data == 9);
}

static pdrt_status enter_again(pdrt_context *context) {
    pdrt_error error;
    assert_int_equal(pdrt_run_tensors(context, harness.inputs, harness.outputs, &error), PDRT_BUSY);
    assert_contains(error.message, "running already");
    return PDRT_OK;
}

static void refuses_a_second_run_at_once(void **state) {
    (void)state;
    assert_int_equal(harness_run_step(enter_again), PDRT_OK);
    assert_int_equal(harness_run(), PDRT_OK);
}

static void profiles_on_request(void **state) {
    (void)state;
    int count = -1;
    assert_null(pdrt_context_profile(harness.context, &count));
    assert_int_equal(count, 0);
    assert_int_equal(harness_create((pdrt_options){.profile = 1}), PDRT_OK);
    assert_int_equal(harness_run(), PDRT_OK);
    assert_int_equal(harness_run(), PDRT_OK);
    const pdrt_step_profile *steps = pdrt_context_profile(harness.context, &count);
    assert_int_equal(count, 3);
    assert_string_equal(steps[1].label, "y = scale");
    assert_true(steps[0].calls == 0 && steps[1].calls == 2 && steps[2].calls == 2);
    assert_true(steps[1].operations == 12 && steps[1].bytes == 96);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(fills_the_outputs_and_then_allocates_nothing),
        HARNESS_TEST(checks_types_shapes_and_data),
        HARNESS_TEST(checks_lod),
        HARNESS_TEST(accepts_empty_tensors_and_absent_optional_lod),
        HARNESS_TEST(labels_the_failure_of_a_step),
        HARNESS_TEST(takes_outputs_as_inputs),
        HARNESS_TEST(takes_one_array_for_both),
        HARNESS_TEST(keeps_inputs_and_offsets_that_pass_through),
        HARNESS_TEST(survives_a_failed_copy_of_its_inputs),
        HARNESS_TEST(refuses_a_second_run_at_once),
        HARNESS_TEST(profiles_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
