/* The built program, run on the sample model as a user would run it. */
#include "runtime/driver/npz.h"
#include "runtime/driver/npz_writer.h"
#include "tests/runtime/assertions.h"
#include "tests/runtime/sample_program.h"
#include "tests/runtime/scratch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static char inputs_file[] = FIXTURES "inputs.npz";
static char x_argument[] = "x=" FIXTURES "x.npy";
static char printed[4096];

/* Returns the exit status, and leaves what went to either stream in `printed`. */
static int run(char *const *words) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, "printed", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t child = 0;
    int status = 0;
    assert_int_equal(posix_spawn(&child, DRIVER, &actions, NULL, words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    scratch_read("printed", printed, sizeof printed);
    return WEXITSTATUS(status);
}

#define assert_run(status, part, ...)                                                              \
    do {                                                                                           \
        assert_int_equal(run((char *[]){"sample", __VA_ARGS__, NULL}), status);                    \
        assert_contains(printed, part);                                                            \
    } while (0)

static void prints_summaries(void **state) {
    (void)state;
    assert_run(0, "y: float32[2,2], min 3, max 12 at 3, mean 7.5\n  values: 3 6 9 12\nsame: ",
               "--input", inputs_file);
    assert_contains(printed, "  lod0: 0 2\n  lod1: 0 1 3\n");
    assert_run(0, "mean 30, 1 NaN", "--input", inputs_file, "--input", x_argument);
}

static void writes_the_outputs(void **state) {
    (void)state;
    assert_int_equal(run((char *[]){"sample", "--input", inputs_file, "--output=out.npz", NULL}),
                     0);
    assert_string_equal(printed, "");
    const char *names[] = {"y", "same", "same.lod0", "same.lod1"};
    pdrt_npz *archive = NULL;
    pdrt_error error;
    assert_true(pdrt_npz_open("out.npz", &archive, &error));
    assert_int_equal(pdrt_npz_count(archive), 4);
    for (int index = 0; index < 4; index++) {
        assert_string_equal(pdrt_npz_name(archive, index), names[index]);
    }
    pdrt_tensor y;
    assert_true(pdrt_npz_read(archive, 0, &y, &error));
    assert_memory_equal(y.data, ((float[]){3, 6, 9, 12}), 4 * sizeof(float));
    pdrt_tensor_free(&y);
    pdrt_npz_close(archive);
    assert_run(1, "cannot write none/out.npz", "--input", inputs_file, "--output", "none/out.npz");
}

static void ends_with_the_times(void **state) {
    (void)state;
    assert_run(0, "GFLOP/s", "--input", inputs_file, "--repeat", "5", "--profile", "--threads",
               "2");
    assert_contains(printed, " 1  y = scale\n");
    const char *last = strstr(printed, "total\n{\"median_ms\": ");
    assert_non_null(last);
    assert_contains(last, "\"min_ms\": ");
    assert_string_equal(strchr(last, '}'), "}\n");
}

static void takes_other_weights(void **state) {
    (void)state;
    SampleBlob blob = sample_blob(10);
    scratch_write("weights", &blob, sizeof blob);
    assert_run(0, "values: 10 20 30 40", "--input", inputs_file, "--weights", "weights");
    blob.weights[0]++;
    scratch_write("weights", &blob, sizeof blob);
    assert_run(1, "weights: the blob is damaged", "--input", inputs_file, "--weights", "weights");
}

static void save(const char *name, pdrt_tensor tensor) {
    pdrt_error error;
    assert_true(pdrt_npz_write("one.npz", 1, &(pdrt_port){.name = name}, &tensor, &error));
}

static void blames_the_data(void **state) {
    (void)state;
    pdrt_tensor inputs[SAMPLE_INPUTS];
    sample_inputs(inputs);
    save("x", inputs[X]);
    assert_run(1, "one.npz: input 'words' is missing; the file has 'x', 'x.lod0'", "--input",
               "one.npz");
    assert_run(0, "values: 3 6 9 12 15 18\n  lod0: 0 1 3\n", "--input", inputs_file, "--input",
               "one.npz");
    assert_run(1, "pass --input words=FILE.npy", "--input", x_argument);
    assert_run(1, "no input 'z'; it has 'x', 'words', 'mask'", "--input", "z=z.npy");
    save("x", inputs[WORDS]);
    assert_run(1, "one.npz: input 'x' has dtype int64, expected float32", "--input", inputs_file,
               "--input", "one.npz");
    save("x", (pdrt_tensor){inputs[X].data,
                            PDRT_FLOAT32,
                            2,
                            {3, 2},
                            2,
                            {inputs[WORDS].lod[0], inputs[WORDS].lod[1]}});
    assert_run(1, "2 levels of LoD, expected 1; level N is", "--input", inputs_file, "--input",
               "one.npz");
    inputs[MASK].rank = 1;
    save("mask", inputs[MASK]);
    assert_run(1, "input 'mask' has shape [2], expected", "--input", inputs_file, "--input",
               "one.npz", "--output", "never.npz");
    assert_int_not_equal(access("never.npz", F_OK), 0);
}

static void explains_its_usage(void **state) {
    (void)state;
    assert_run(0, "  mask: bool[2..8/2,?,?,?]\n", "--help");
    assert_contains(printed, "  same: int64[?], with offsets same.lod0, same.lod1\n");
    assert_run(2, "no --input was given", "--profile");
    assert_run(2, "unknown argument '--inputs'", "--inputs", inputs_file);
    assert_run(2, "--output needs a value", "--output", "--input", inputs_file);
    assert_run(2, "--profile takes no value", "--profile=1");
    assert_run(2, "--threads is '0'", "--input", inputs_file, "--threads", "0");
    assert_run(2, "--repeat is '2x'", "--input", inputs_file, "--repeat", "2x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prints_summaries),    cmocka_unit_test(writes_the_outputs),
        cmocka_unit_test(ends_with_the_times), cmocka_unit_test(takes_other_weights),
        cmocka_unit_test(blames_the_data),     cmocka_unit_test(explains_its_usage),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
