/* Reading what NumPy writes (see make_fixtures.py), refusing damaged files, and writing. */
#include "runtime/driver/npz.h"
#include "runtime/driver/npz_writer.h"
#include "tests/runtime/assertions.h"
#include "tests/runtime/scratch.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIANTS FIXTURES "variants.npz"

static pdrt_tensor tensor;
static pdrt_error error;

/* Replaces `tensor`. */
static bool load(const char *path, const char *name) {
    pdrt_npz *archive = NULL;
    pdrt_tensor_free(&tensor);
    const bool is_loaded = pdrt_npz_open(path, &archive, &error) &&
                           pdrt_npz_find(archive, name) >= 0 &&
                           pdrt_npz_read(archive, pdrt_npz_find(archive, name), &tensor, &error);
    pdrt_npz_close(archive);
    return is_loaded;
}

static void reads_every_layout(void **state) {
    (void)state;
    const char *names[] = {"stored",    "stored_block", "version_2",
                           "version_3", "big_endian",   "fortran"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        assert_true(load(VARIANTS, names[index]));
        assert_true(tensor.element == PDRT_INT16 && tensor.rank == 3);
        assert_memory_equal(tensor.shape, ((int64_t[]){2, 3, 4}), 3 * sizeof(int64_t));
        for (int element = 0; element < 24; element++) {
            assert_int_equal(((const int16_t *)tensor.data)[element], element);
        }
    }
    assert_true(load(VARIANTS, "scalar"));
    assert_true(tensor.rank == 0 && *(const double *)tensor.data == 2.5);
    assert_true(load(VARIANTS, "empty"));
    assert_true(tensor.element == PDRT_BOOL && tensor.shape[1] == 0 && tensor.shape[2] == 3);
    assert_true(load(VARIANTS, "skewed"));
    assert_int_equal(pdrt_tensor_elements(&tensor), 9000);
}

static void widens_halves(void **state) {
    (void)state;
    const float expected[] = {1.5F, -65504, 0x1p-24F, -0.0F, INFINITY};
    assert_true(load(VARIANTS, "half"));
    assert_int_equal(tensor.element, PDRT_FLOAT32);
    assert_memory_equal(tensor.data, expected, sizeof expected);
    assert_true(isnan(((const float *)tensor.data)[5]));
}

static void names_what_it_cannot_read(void **state) {
    (void)state;
    const char *cases[][3] = {
        {VARIANTS, "text", "variants.npz: array 'text': its dtype is '<U3'"},
        {VARIANTS, "record", "its dtype is 'structured'"},
        {VARIANTS, "deep", "its rank is 11, expected at most 10"},
        {FIXTURES "x.npy", "x", "NAME=FILE.npy"},
        {FIXTURES, "x", "not a regular file"},
        {"absent.npz", "x", "absent.npz: cannot open it"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        assert_false(load(cases[index][0], cases[index][1]));
        assert_contains(error.message, cases[index][2]);
    }
}

static void refuses_wrong_headers(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"(3,)}", "it has 8 bytes of data, and its shape needs 12"},
        {"(0, 4294967296, 4294967296)}", "more than memory can hold"},
        {"(99999999999999999999,)}", "malformed"},
        {"(-1,)}", "malformed"},
        {"(2,), 'other': 1}", "malformed"},
        {"(2,", "malformed"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        char contents[128] = PDRT_NPY_MAGIC "\1";
        const int length =
            snprintf(contents + 10, 110, "%s%s",
                     "{'descr': '<f4', 'fortran_order': False, 'shape': ", cases[index][0]);
        contents[8] = (char)length;
        scratch_write("wrong.npy", contents, (size_t)length + 18);
        pdrt_tensor_free(&tensor);
        assert_false(pdrt_npy_read("wrong.npy", &tensor, &error));
        assert_contains(error.message, cases[index][1]);
    }
}

/* Whatever byte is damaged, an array is either refused or read as it was. */
static void never_misreads_a_damaged_archive(void **state) {
    (void)state;
    static char contents[8192];
    static uint8_t intact[9000];
    const size_t bytes = scratch_read(VARIANTS, contents, sizeof contents);
    assert_true(load(VARIANTS, "skewed"));
    memcpy(intact, tensor.data, sizeof intact);
    int refusals = 0;
    for (size_t index = 0; index < bytes; index++) {
        const char original = contents[index];
        contents[index] = (char)(original ^ (index % 3 ? 1 << index % 8 : 0xFF));
        scratch_write("damaged.npz", contents, bytes);
        contents[index] = original;
        if (load("damaged.npz", "skewed")) {
            assert_memory_equal(tensor.data, intact, sizeof intact);
        } else {
            refusals++;
        }
    }
    assert_true(refusals > 100);
    scratch_write("damaged.npz", contents, bytes / 2);
    assert_false(load("damaged.npz", "stored"));
    assert_contains(error.message, "truncated");
}

static const int64_t offsets[] = {0, 1, 3};
static const pdrt_port ports[] = {{.name = "z/0"}, {.name = "a"}, {.name = "z/0"}};
static const pdrt_tensor written[] = {
    {"abc", PDRT_UINT8, 1, {3}, 1, {{offsets, 3}}},
    {NULL, PDRT_FLOAT64, 2, {0, 5}, 0, {{0}}},
    {"abc", PDRT_UINT8, 1, {3}, 1, {{offsets, 3}}},
};

static void writes_in_order_with_lod(void **state) {
    (void)state;
    pdrt_npz *archive = NULL;
    assert_true(pdrt_npz_write("out.npz", 3, ports, written, &error));
    assert_true(pdrt_npz_open("out.npz", &archive, &error));
    assert_int_equal(pdrt_npz_count(archive), 3);
    assert_string_equal(pdrt_npz_name(archive, 0), "z/0");
    assert_string_equal(pdrt_npz_name(archive, 2), "a");
    pdrt_npz_close(archive);
    assert_true(load("out.npz", "z/0.lod0"));
    assert_memory_equal(tensor.data, offsets, sizeof offsets);
    assert_true(load("out.npz", "a"));
    assert_true(tensor.element == PDRT_FLOAT64 && tensor.shape[1] == 5);

    struct stat facts;
    assert_int_equal(symlink("out.npz", "link.npz"), 0);
    assert_true(pdrt_npz_write("link.npz", 1, ports, written, &error));
    assert_true(lstat("link.npz", &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_false(load("out.npz", "a"));
}

static void leaves_the_old_file_when_a_write_fails(void **state) {
    (void)state;
    scratch_write("kept.npz", "old", 3);
    const int files = scratch_count();
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
    const bool is_written = pdrt_npz_write("kept.npz", 2, ports, written, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_false(is_written);
    assert_contains(error.message, "cannot write kept.npz");
    char contents[8];
    scratch_read("kept.npz", contents, sizeof contents);
    assert_string_equal(contents, "old");
    assert_int_equal(scratch_count(), files);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_layout),
        cmocka_unit_test(widens_halves),
        cmocka_unit_test(names_what_it_cannot_read),
        cmocka_unit_test(refuses_wrong_headers),
        cmocka_unit_test(never_misreads_a_damaged_archive),
        cmocka_unit_test(writes_in_order_with_lod),
        cmocka_unit_test(leaves_the_old_file_when_a_write_fails),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
