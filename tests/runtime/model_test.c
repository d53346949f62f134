/* Opening weights, and creating contexts. */
#include "runtime/core/checksum.h"
#include "runtime/core/cpu.h"
#include "tests/runtime/harness.h"
#include "tests/runtime/scratch.h"

static pdrt_status open_memory(const void *blob, size_t bytes) {
    pdrt_model *model = harness.model;
    const pdrt_status status = pdrt_model_open_memory(blob, bytes, &model, &harness.error);
    assert_true((status == PDRT_OK) == (model != NULL));
    pdrt_model_close(model);
    return status;
}

static void assert_weight(pdrt_model *model, float weight) {
    pdrt_context *context = NULL;
    assert_int_equal(pdrt_model_check(model, NULL), PDRT_OK);
    assert_int_equal(pdrt_context_create(model, NULL, &context, NULL), PDRT_OK);
    assert_int_equal(pdrt_run_tensors(context, harness.inputs, harness.outputs, NULL), PDRT_OK);
    assert_true(*(const float *)harness.outputs[Y].data == weight);
    pdrt_context_destroy(context);
    pdrt_model_close(model);
}

static void maps_a_file(void **state) {
    (void)state;
    const SampleBlob blob = sample_blob(5);
    pdrt_model *model = NULL;
    scratch_write("good", &blob, sizeof blob);
    assert_int_equal(pdrt_model_open("good", &model, NULL), PDRT_OK);
    assert_weight(model, 5);

    scratch_write("empty", "", 0);
    pdrt_error *error = &harness.error;
    assert_fails(pdrt_model_open("empty", &model, error), PDRT_BAD_WEIGHTS, "empty has 0 bytes");
    assert_fails(pdrt_model_open("absent", &model, error), PDRT_SYSTEM_ERROR, "open absent");
    assert_fails(pdrt_model_open(".", &model, error), PDRT_SYSTEM_ERROR, "cannot map .");
    char path[4000] = "";
    memset(path, 'n', sizeof path - 1);
    assert_fails(pdrt_model_open(path, &model, error), PDRT_SYSTEM_ERROR, "nnn: ");
}

static void copies_an_unaligned_blob(void **state) {
    (void)state;
    const SampleBlob blob = sample_blob(7);
    _Alignas(64) char shifted[sizeof blob + 1];
    memcpy(shifted + 1, &blob, sizeof blob);
    pdrt_model *model = NULL;
    assert_int_equal(pdrt_model_open_memory(shifted + 1, sizeof blob, &model, NULL), PDRT_OK);
    memset(shifted, 0, sizeof shifted);
    assert_weight(model, 7);
}

static void rejects_wrong_blobs(void **state) {
    (void)state;
    SampleBlob blob = sample_blob(1);
    assert_fails(open_memory(&blob, sizeof blob - 1), PDRT_BAD_WEIGHTS, "63 bytes of weights");
    assert_fails(open_memory(&blob, 10), PDRT_BAD_WEIGHTS, "has 10 bytes");
    sample_cpu_is_unsupported = true;
    const pdrt_status status = open_memory(&blob, sizeof blob);
    sample_cpu_is_unsupported = false;
    assert_fails(status, PDRT_SYSTEM_ERROR, "(avx512)");

    pdrt_model *model = NULL;
    blob.weights[9] = 1;
    assert_int_equal(pdrt_model_open_memory(&blob, sizeof blob, &model, NULL), PDRT_OK);
    assert_fails(pdrt_model_check(model, &harness.error), PDRT_BAD_WEIGHTS, "checksum");
    pdrt_model_close(model);

    blob.header.bytes++;
    assert_fails(open_memory(&blob, sizeof blob), PDRT_BAD_WEIGHTS, "declares 65 bytes");
    blob.header.fingerprint++;
    assert_fails(open_memory(&blob, sizeof blob), PDRT_BAD_WEIGHTS, "another graph");
    blob.header.version = 9;
    assert_fails(open_memory(&blob, sizeof blob), PDRT_BAD_WEIGHTS, "version 9, expected 1");
    blob.header.magic[0]++;
    assert_fails(open_memory(&blob, sizeof blob), PDRT_BAD_WEIGHTS, "not a weight blob");
}

static void rejects_wrong_calls(void **state) {
    (void)state;
    pdrt_model *model = NULL;
    pdrt_context *context = NULL;
    pdrt_error *error = &harness.error;
    const pdrt_status invalid = PDRT_INVALID_ARGUMENT;
    assert_fails(pdrt_model_open(NULL, &model, error), invalid, "path");
    assert_fails(pdrt_model_open("good", NULL, error), invalid, "model");
    assert_fails(open_memory(NULL, 128), invalid, "blob");
    assert_fails(pdrt_model_check(NULL, error), invalid, "model");
    assert_fails(pdrt_context_create(NULL, NULL, &context, error), invalid, "model");
    assert_fails(pdrt_context_create(harness.model, NULL, NULL, error), invalid, "context");
    assert_fails(pdrt_run_tensors(NULL, harness.inputs, harness.outputs, error), invalid,
                 "context");
    assert_fails(pdrt_run_tensors(harness.context, NULL, harness.outputs, error), invalid,
                 "inputs");
    assert_fails(pdrt_run_tensors(harness.context, harness.inputs, NULL, error), invalid,
                 "outputs");
    assert_fails(harness_create((pdrt_options){.threads = -1}), invalid, "threads is -1");
}

static void survives_each_failed_allocation(void **state) {
    (void)state;
    int failures = 0;
    for (;; failures++) {
        harness.failing_request = harness.requests + 1 + failures;
        const pdrt_status status = harness_create((pdrt_options){.threads = 3, .profile = 1});
        if (status == PDRT_OK) {
            break;
        }
        assert_fails(status, PDRT_OUT_OF_MEMORY, "cannot allocate");
        assert_null(harness.context);
        assert_int_equal(harness.live, 0);
    }
    assert_true(failures > 3);
}

static void computes_the_checksum_of_zlib(void **state) {
    (void)state;
    assert_int_equal(pdrt_crc32(0, "123456789", 9), 0xCBF43926);
    assert_int_equal(pdrt_crc32(pdrt_crc32(0, "1234", 4), "56789", 5), 0xCBF43926);
}

static void sees_the_cpu_as_the_compiler_does(void **state) {
    (void)state;
#ifdef __x86_64__
    assert_int_equal(pdrt_cpu_has_avx2(),
                     __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
    assert_int_equal(pdrt_cpu_has_avx512(),
                     __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"));
#else
    assert_false(pdrt_cpu_has_avx512());
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(maps_a_file),
        HARNESS_TEST(copies_an_unaligned_blob),
        HARNESS_TEST(rejects_wrong_blobs),
        HARNESS_TEST(rejects_wrong_calls),
        HARNESS_TEST(survives_each_failed_allocation),
        cmocka_unit_test(computes_the_checksum_of_zlib),
        cmocka_unit_test(sees_the_cpu_as_the_compiler_does),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
