/* A context on the sample program, with an allocator that counts, misaligns and fails to order. */
#ifndef TESTS_RUNTIME_HARNESS_H
#define TESTS_RUNTIME_HARNESS_H

#include "tests/runtime/assertions.h"
#include "tests/runtime/sample_program.h"

typedef struct Harness {
    pdrt_model *model;
    pdrt_context *context;
    pdrt_tensor inputs[SAMPLE_INPUTS];
    pdrt_tensor outputs[SAMPLE_OUTPUTS];
    pdrt_error error;
    int requests;
    int failing_request; /* counting from 1; 0 for none */
    int live;
    size_t largest;
} Harness;

extern Harness harness;

/* Replaces the context by one with these options and the harness's allocator. */
pdrt_status harness_create(pdrt_options options);
pdrt_status harness_run(void);
/* Runs with `prologue` as the first step. */
pdrt_status harness_run_step(pdrt_status (*prologue)(pdrt_context *context));

int harness_set_up(void **state);
/* Fails if memory has leaked. */
int harness_tear_down(void **state);

#define HARNESS_TEST(test) cmocka_unit_test_setup_teardown(test, harness_set_up, harness_tear_down)

#define assert_fails(call, expected_status, part)                                                  \
    do {                                                                                           \
        assert_int_equal(call, expected_status);                                                   \
        assert_int_equal(harness.error.status, expected_status);                                   \
        assert_contains(harness.error.message, part);                                              \
    } while (0)

#endif
