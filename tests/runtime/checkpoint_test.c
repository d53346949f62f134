/* Checkpoints: what they restore, what they refuse, and what is left when saving goes wrong. */
#include "runtime/train/manifest.h"
#include "runtime/train/tensor_file.h"
#include "tests/runtime/assertions.h"
#include "tests/runtime/faults.h"
#include "tests/runtime/sample_trainer.h"
#include "tests/runtime/scratch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static pdrt_model *model;
static pdrt_context *trainer; /* after two steps */
static pdrt_context *reader;  /* after none */
static pdrt_error error;

static void step(int first, int end) {
    Batch batch;
    pdrt_tensor loss;
    assert_int_equal(pdrt_train_tensors(trainer, batch_fill(&batch, first, end), &loss, NULL), 0);
}

static pdrt_status save(const char *directory, const char *note) {
    return pdrt_checkpoint_save(trainer, directory, note, strlen(note), &error);
}

/* With the checkpoint "saved", and an empty directory otherwise. */
static int set_up(void **state) {
    (void)state;
    faults_refuse_swaps = false;
    if (scratch_clear() != 0 || pdrt_model_open_embedded(&model, NULL) != PDRT_OK ||
        pdrt_context_create(model, NULL, &trainer, NULL) != PDRT_OK ||
        pdrt_context_create(model, NULL, &reader, NULL) != PDRT_OK) {
        return 1;
    }
    pdrt_set_progress(trainer, (pdrt_progress){.seed = UINT64_MAX});
    step(0, 3);
    step(3, 5);
    return save("saved", "old") != PDRT_OK;
}

static int tear_down(void **state) {
    (void)state;
    pdrt_context_destroy(trainer);
    pdrt_context_destroy(reader);
    pdrt_model_close(model);
    return 0;
}

static bool holds(const pdrt_context *context, const Snapshot *expected) {
    const Snapshot found = snapshot_of(context);
    return memcmp((const char *)&found, (const char *)expected, sizeof found) == 0;
}

/* Whether "saved" is the new checkpoint. It must otherwise be the old one. */
static bool is_replaced(const Snapshot *old, const Snapshot *new) {
    char note[8] = "";
    size_t size = sizeof note;
    assert_true(pdrt_checkpoint_exists("saved"));
    assert_int_equal(pdrt_checkpoint_load(reader, "saved", note, &size, &error), PDRT_OK);
    const bool is_new = strcmp(note, "new") == 0;
    assert_true(size == 3 && holds(reader, is_new ? new : old));
    return is_new;
}

static void assert_is_refused(const char *part) {
    const Snapshot before = snapshot_of(reader);
    assert_int_equal(pdrt_checkpoint_load(reader, "saved", NULL, NULL, &error), PDRT_BAD_WEIGHTS);
    assert_contains(error.message, part);
    assert_true(holds(reader, &before));
}

static void restores_all_or_part(void **state) {
    (void)state;
    Snapshot expected = snapshot_of(trainer);
    expected.progress = (pdrt_progress){0};
    const Snapshot variables = expected;
    expected.velocity[0] = 0;
    expected.seen = 0;
    assert_int_equal(pdrt_load_weights(reader, "saved", &error), PDRT_OK);
    assert_true(holds(reader, &expected));
    assert_int_equal(pdrt_load_variables(reader, "saved/", &error), PDRT_OK);
    assert_true(holds(reader, &variables));
    expected = snapshot_of(trainer);
    assert_false(is_replaced(&expected, &variables));

    assert_int_equal(unlink("saved/seen"), 0);
    assert_int_equal(pdrt_load_weights(reader, "saved", &error), PDRT_OK);
    assert_int_equal(pdrt_load_variables(reader, "saved", &error), PDRT_BAD_WEIGHTS);
    assert_is_refused("saved/seen is missing");
}

static void notices_any_damage(void **state) {
    (void)state;
    static const char *const paths[] = {"saved/" PDRT_MANIFEST_NAME, "saved/table"};
    char sound[1024];
    for (int file = 0; file < 2; file++) {
        const size_t size = scratch_read(paths[file], sound, sizeof sound);
        for (size_t at = 0; at < size; at++) {
            scratch_write(paths[file], sound, at);
            assert_is_refused(paths[file]);
            assert_int_equal(pdrt_load_variables(trainer, "saved", NULL) == PDRT_OK, file == 0);
            sound[at] ^= 1;
            scratch_write(paths[file], sound, size);
            assert_is_refused(paths[file]);
            sound[at] ^= 1;
        }
        scratch_write(paths[file], sound, size);
    }
    scratch_write(paths[0], "pdcc checkpoint 2\n", 18);
    assert_is_refused("has format version 2, expected 1");
    assert_int_equal(unlink(paths[0]), 0);
    assert_false(pdrt_checkpoint_exists("saved"));
    assert_is_refused("saved is not a checkpoint");
}

static void write_manifest(int count, const pdrt_manifest_file *files) {
    char text[256];
    scratch_write("saved/" PDRT_MANIFEST_NAME, text,
                  pdrt_manifest_format(&(pdrt_manifest){.file_count = count}, files, text));
}

static void refuses_other_programs(void **state) {
    (void)state;
    char note[2];
    assert_int_equal(pdrt_checkpoint_load(reader, "saved", note, &(size_t){2}, &error),
                     PDRT_BAD_WEIGHTS);
    write_manifest(0, NULL);
    assert_is_refused("belongs to another program: it lacks the variable dense");
    write_manifest(1, &(pdrt_manifest_file){{"../other", 8}, 0});
    assert_is_refused("has the unknown variable ../other");

    const pdrt_tensor three = {(const float[]){3}, PDRT_FLOAT32, 2, {1, 1}, 0, {{0}}};
    const char *const names[][2] = {{"rate", NULL},
                                    {"is_positive", NULL},
                                    {"frozen", "frozen differs from this build's"},
                                    {"table", "it holds float32[1,1], expected float32[8,2]"}};
    for (int index = 0; index < 4; index++) {
        assert_int_equal(pdrt_tensor_file_write("saved", names[index][0], &three, NULL, NULL), 0);
        assert_int_equal(pdrt_load_variables(reader, "saved", &error) != 0, names[index][1] != 0);
        assert_contains(error.message, names[index][1] ? names[index][1] : "");
    }
    assert_int_equal(pdrt_load_weights(reader, "absent", &error), PDRT_SYSTEM_ERROR);
    assert_int_equal(pdrt_load_weights(reader, NULL, &error), PDRT_INVALID_ARGUMENT);
    assert_int_equal(pdrt_load_weights(NULL, "saved", &error), PDRT_INVALID_ARGUMENT);
}

static void reads_each_form_of_tensor_file(void **state) {
    (void)state;
    static const char with_lod[] = "\0\0\0\0"
                                   "\1\0\0\0\0\0\0\0"
                                   "\2\0\0\0\0\0\0\0"
                                   "xx"
                                   "\0\0\0\0"
                                   "\6\0\0\0\x08\x15\x12\2\1\3"
                                   "abc";
    pdrt_tensor tensor;
    assert_true(pdrt_tensor_file_parse((pdrt_bytes){with_lod, sizeof with_lod - 1}, &tensor));
    assert_true(tensor.element == PDRT_INT8 && tensor.rank == 2 && tensor.shape[1] == 3);
    assert_memory_equal(tensor.data, "abc", 3);
    assert_false(pdrt_tensor_file_parse((pdrt_bytes){with_lod, sizeof with_lod}, &tensor));
}

static void does_not_save_an_overflow(void **state) {
    (void)state;
    const Snapshot old = snapshot_of(trainer);
    Batch batch;
    pdrt_tensor loss;
    batch_fill(&batch, 0, 1);
    batch.x[0] = 1e30F;
    assert_int_equal(pdrt_train_tensors(trainer, batch.inputs, &loss, NULL), PDRT_OK);
    assert_int_equal(save("saved", "new"), PDRT_NOT_FINITE);
    assert_contains(error.message, "the variable dense is not finite");
    assert_false(is_replaced(&old, &old));
}

static void loses_nothing_that_was_there(void **state) {
    (void)state;
    char text[8];
    struct stat facts;
    scratch_write("saved/notes", "mine", 4);
    assert_true(symlink("saved", "link") == 0 && chmod("saved", 0750) == 0);
    assert_int_equal(save("link", "new"), PDRT_OK);
    assert_int_equal(scratch_read("saved/notes", text, sizeof text), 4);
    assert_true(lstat("link", &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_true(stat("saved", &facts) == 0 && (facts.st_mode & 0777) == 0750);
    assert_int_equal(mkdir("saved/more", 0777), 0);
    const char *const refusals[][2] = {{"saved", "holds other folders"},
                                       {"saved/notes", "Not a directory"},
                                       {"saved/notes/in", "Not a directory"},
                                       {".", "the current directory"},
                                       {"", "empty"}};
    for (int index = 0; index < 5; index++) {
        assert_int_not_equal(save(refusals[index][0], "bad"), PDRT_OK);
        assert_contains(error.message, refusals[index][1]);
    }
    const Snapshot new = snapshot_of(trainer);
    assert_true(is_replaced(&new, &new));
    assert_int_equal(scratch_count(), 2);
    assert_int_equal(save("a/b/c/", "new"), PDRT_OK);
}

/* Returns whether the fault struck. */
static bool save_with_fault(int call, FaultKind kind, pdrt_status *status) {
    if (kind != FAULT_DEATH) {
        faults_arm(call, kind);
        *status = save("saved", "new");
        return faults_disarm() != NULL;
    }
    const pid_t child = fork();
    if (child == 0) {
        faults_arm(call, kind);
        _exit(save("saved", "new"));
    }
    int outcome = 0;
    assert_true(waitpid(child, &outcome, 0) == child && WIFEXITED(outcome));
    *status = (pdrt_status)WEXITSTATUS(outcome);
    return WEXITSTATUS(outcome) == FAULT_EXIT_STATUS;
}

static void save_with_each_fault(FaultKind kind) {
    pdrt_context *earlier = NULL;
    assert_int_equal(pdrt_context_create(model, NULL, &earlier, NULL), PDRT_OK);
    const Snapshot old = snapshot_of(earlier);
    const Snapshot new = snapshot_of(trainer);
    scratch_write("saved/notes", "mine", 4);
    int outcomes[2] = {0};
    for (int call = 1;; call++) {
        /* This also clears up after the last fault. */
        assert_int_equal(pdrt_checkpoint_save(earlier, "saved", "old", 3, &error), PDRT_OK);
        assert_true(scratch_count() == 1 && access("saved/notes", F_OK) == 0);
        pdrt_status status = PDRT_OK;
        if (!save_with_fault(call, kind, &status)) {
            assert_true(status == PDRT_OK && is_replaced(&old, &new));
            break;
        }
        assert_true(kind == FAULT_DEATH || status == PDRT_OK || error.message[0] != '\0');
        assert_true(kind == FAULT_DEATH || status == PDRT_OK || scratch_count() == 1);
        const bool is_new = is_replaced(&old, &new);
        assert_true(is_new || status != PDRT_OK);
        outcomes[is_new]++;
    }
    assert_true(outcomes[0] > 50 && outcomes[1] > 0);
    pdrt_context_destroy(earlier);
}

static void survives_each_fault_in_saving(void **state) {
    (void)state;
    for (int swaps = 0; swaps < 2; swaps++) {
        faults_refuse_swaps = !swaps;
        save_with_each_fault(FAULT_ONCE);
        save_with_each_fault(FAULT_FROM_THEN_ON);
        save_with_each_fault(FAULT_DEATH);
    }
}

static void survives_each_fault_in_loading(void **state) {
    (void)state;
    const Snapshot fresh = snapshot_of(reader);
    const Snapshot saved = snapshot_of(trainer);
    for (int call = 1;; call++) {
        pdrt_context *context = NULL;
        assert_int_equal(pdrt_context_create(model, NULL, &context, NULL), PDRT_OK);
        faults_arm(call, FAULT_ONCE);
        const pdrt_status status = pdrt_checkpoint_load(context, "saved", NULL, NULL, &error);
        const bool has_struck = faults_disarm() != NULL;
        assert_true(holds(context, status == PDRT_OK ? &saved : &fresh));
        pdrt_context_destroy(context);
        if (!has_struck) {
            assert_true(status == PDRT_OK && call > 16);
            break;
        }
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int faults_test_main(void) {
    const struct CMUnitTest tests[] = {
        TEST(restores_all_or_part),          TEST(notices_any_damage),
        TEST(refuses_other_programs),        TEST(reads_each_form_of_tensor_file),
        TEST(does_not_save_an_overflow),     TEST(loses_nothing_that_was_there),
        TEST(survives_each_fault_in_saving), TEST(survives_each_fault_in_loading),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
