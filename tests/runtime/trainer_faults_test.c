/* The built trainer, with each of its allocations and writes failed in turn, and killed at each. */
#include "runtime/driver/npz_writer.h"
#include "tests/runtime/assertions.h"
#include "tests/runtime/faults.h"
#include "tests/runtime/sample_trainer.h"
#include "tests/runtime/scratch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 15, RESULTS = 4 };

static char *const command[] = {"--batches", "in",  "--checkpoint", "out/state", "--interval", "2",
                                "--log",     "log", "--save",       "out/final", NULL};
static const char *const results[RESULTS] = {"log", "out/state/__checkpoint__", "out/final/dense",
                                             "out/final/optimizer/velocity"};
static char expected[RESULTS][MOST_BYTES];
static size_t expected_sizes[RESULTS];

static int set_up(void **state) {
    if (scratch_enter(state) != 0 || mkdir("in", 0777) != 0) {
        return 1;
    }
    for (int step = 0; step < 3; step++) {
        char path[16];
        Batch batch;
        snprintf(path, sizeof path, "in/%d.npz", step);
        assert_true(pdrt_npz_write(path, 2, pdrt_get_signature()->inputs,
                                   batch_fill(&batch, step, 2 * step + 2), &(pdrt_error){0}));
    }
    assert_int_equal(faults_run_main(command), 0);
    for (int index = 0; index < RESULTS; index++) {
        expected_sizes[index] = scratch_read(results[index], expected[index], MOST_BYTES);
    }
    return 0;
}

static void assert_results(void) {
    static char found[MOST_BYTES];
    for (int index = 0; index < RESULTS; index++) {
        assert_int_equal(scratch_read(results[index], found, MOST_BYTES), expected_sizes[index]);
        assert_memory_equal(found, expected[index], expected_sizes[index]);
    }
}

/* Returns the exit status, or -1 if the fault came too late to strike. */
static int run_with_fault(int call, FaultKind kind) {
    if (kind != FAULT_DEATH) {
        faults_arm(call, kind);
        const int status = faults_run_main(command);
        return faults_disarm() ? status : -1;
    }
    const pid_t child = fork();
    if (child == 0) {
        faults_arm(call, kind);
        _exit(faults_run_main(command));
    }
    int outcome = 0;
    assert_true(waitpid(child, &outcome, 0) == child && WIFEXITED(outcome));
    return WEXITSTATUS(outcome) == 0 ? -1 : WEXITSTATUS(outcome);
}

/* Whatever went wrong, the same command then gives the uninterrupted result. */
static void run_with_each_fault(FaultKind kind) {
    int resumed = 0;
    for (int call = 1;; call++) {
        assert_true(scratch_remove("out") == 0 && scratch_remove("log") == 0);
        const int status = run_with_fault(call, kind);
        if (status <= 0) {
            assert_results();
        } else if (kind != FAULT_DEATH) {
            assert_int_equal(status, 1);
            assert_contains(faults_complaint, "error: ");
        }
        if (status < 0) {
            break;
        }
        struct stat facts;
        assert_true(stat(results[2], &facts) != 0 || (size_t)facts.st_size == expected_sizes[2]);
        assert_int_equal(faults_run_main(command), 0);
        resumed += strstr(faults_complaint, "at step 2") != NULL;
        assert_results();
    }
    assert_true(resumed > 20);
}

static void resumes_after_each_failure(void **state) {
    (void)state;
    run_with_each_fault(FAULT_ONCE);
}

static void resumes_after_each_death(void **state) {
    (void)state;
    run_with_each_fault(FAULT_DEATH);
}

static void refuses_a_checkpoint_of_other_batches(void **state) {
    (void)state;
    assert_int_equal(rename("in/2.npz", "in/3.npz"), 0);
    assert_int_equal(faults_run_main(command), 1);
    assert_contains(faults_complaint, "is from 3 steps that ended with '2.npz'");
    assert_results();
}

int faults_test_main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resumes_after_each_failure),
        cmocka_unit_test(resumes_after_each_death),
        cmocka_unit_test(refuses_a_checkpoint_of_other_batches),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
