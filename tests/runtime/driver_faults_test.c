/* The built program, with each of its allocations, threads and writes failed in turn. */
#include "tests/runtime/assertions.h"
#include "tests/runtime/faults.h"
#include "tests/runtime/sample_program.h"
#include "tests/runtime/scratch.h"

static char inputs_file[] = FIXTURES "inputs.npz";
static char x_argument[] = "x=" FIXTURES "x.npy";

static void run_with_each_fault(FaultKind kind) {
    char *const command[] = {"--input",   inputs_file, "--input",   x_argument, "--output", "out",
                             "--weights", "blob",      "--threads", "3",        NULL};
    const SampleBlob blob = sample_blob(5);
    char expected[4096];
    char found[4096];
    scratch_write("blob", &blob, sizeof blob);
    assert_int_equal(faults_run_main(command), 0);
    const size_t size = scratch_read("out", expected, sizeof expected);
    int failures = 0;
    for (int call = 1;; call++) {
        scratch_write("out", "old", 3);
        faults_arm(call, kind);
        const int status = faults_run_main(command);
        const bool has_struck = faults_disarm() != NULL;
        const bool is_whole =
            scratch_read("out", found, sizeof found) == size && memcmp(found, expected, size) == 0;
        assert_true(is_whole || (status == 1 && strcmp(found, "old") == 0));
        assert_true(status == 0 || strncmp(faults_complaint, "error: ", 7) == 0);
        assert_int_equal(scratch_count(), 2);
        failures += status;
        if (!has_struck) {
            assert_true(status == 0 && failures > 30);
            break;
        }
    }
}

static void fails_cleanly(void **state) {
    (void)state;
    run_with_each_fault(FAULT_ONCE);
    run_with_each_fault(FAULT_FROM_THEN_ON);
}

int faults_test_main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fails_cleanly)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
