/* A program written as pdcc would generate it, for testing the runtime. */
#include "tests/runtime/sample_program.h"

#include "runtime/core/checksum.h"
#include "runtime/core/memory.h"
#include "runtime/core/step.h"

#include <string.h>

#define FREE                                                                                       \
    { 0, PDRT_MAX_EXTENT, 1 }

pdrt_status (*sample_prologue)(pdrt_context *context);
bool sample_cpu_is_unsupported;

static pdrt_status execute(pdrt_context *context, const void *weights, const pdrt_tensor *inputs,
                           pdrt_tensor *outputs) {
    if (sample_prologue) {
        pdrt_step(context, 0);
        PDRT_TRY(sample_prologue(context));
    }
    pdrt_step(context, 1);
    const int64_t count = inputs[X].shape[0] * 2;
    char *memory = NULL;
    PDRT_TRY(pdrt_reserve(context, 0, PDRT_PRODUCT(count, sizeof(float)), &memory));
    /* Clearing first spoils an input that still lies in the chunk. */
    float *y = memset(memory, 0, (size_t)count * sizeof(float));
    for (int64_t index = 0; index < count; index++) {
        y[index] = ((const float *)inputs[X].data)[index] * *(const float *)weights;
    }
    pdrt_account(context, count, 8 * count);

    pdrt_step(context, 2);
    const int64_t *words = inputs[WORDS].data;
    for (int64_t index = 0; index < inputs[WORDS].shape[0]; index++) {
        if (words[index] < 0) {
            return pdrt_fail(context, PDRT_BAD_INPUT, "word {} is {}",
                             (const int64_t[]){index, words[index]});
        }
    }
    outputs[Y].data = y;
    memcpy(outputs[Y].shape, inputs[X].shape, 2 * sizeof(int64_t));
    outputs[Y].lod[0] = inputs[X].lod[0];
    outputs[SAME].data = words;
    outputs[SAME].shape[0] = inputs[WORDS].shape[0];
    memcpy(outputs[SAME].lod, inputs[WORDS].lod, 2 * sizeof(pdrt_offsets));
    return PDRT_OK;
}

static pdrt_execute_function *choose_execute(void) {
    return sample_cpu_is_unsupported ? NULL : execute;
}

static const pdrt_extent pairs[] = {FREE, {2, 2, 1}};
static const pdrt_extent list[] = {FREE};
static const pdrt_extent masks[] = {{2, 8, 2}, FREE, FREE, FREE};
static const pdrt_port input_ports[] = {
    {"x", PDRT_FLOAT32, 2, pairs, 1},
    {"words", PDRT_INT64, 1, list, 2},
    {"mask", PDRT_BOOL, 4, masks, 0},
};
static const pdrt_port output_ports[] = {
    {"y", PDRT_FLOAT32, 2, pairs, 1},
    {"same", PDRT_INT64, 1, list, 2},
};

const pdrt_program pdrt_the_program = {
    .signature = {input_ports, output_ports, SAMPLE_INPUTS, SAMPLE_OUTPUTS},
    .lod_is_optional = (const uint8_t[]){1, 0, 0},
    .fingerprint = 0x1234,
    .weight_bytes = 16 * sizeof(float),
    .choose_execute = choose_execute,
    .instruction_sets = "avx512",
    .step_labels = (const char *const[]){"prologue", "y = scale", "same = check"},
    .step_count = 3,
    .chunk_count = SAMPLE_CHUNKS,
    .array_count = 1,
};

SampleBlob sample_blob(float weight) {
    SampleBlob blob = {.weights = {weight}};
    memcpy(blob.header.magic, PDRT_BLOB_MAGIC, sizeof blob.header.magic);
    blob.header.version = PDRT_BLOB_VERSION;
    blob.header.checksum = pdrt_crc32(0, blob.weights, sizeof blob.weights);
    blob.header.fingerprint = pdrt_the_program.fingerprint;
    blob.header.bytes = sizeof blob.weights;
    return blob;
}

pdrt_status pdrt_model_open_embedded(pdrt_model **model, pdrt_error *error) {
    static SampleBlob blob;
    blob = sample_blob(SAMPLE_WEIGHT);
    return pdrt_model_open_memory(&blob, sizeof blob, model, error);
}

void sample_inputs(pdrt_tensor inputs[SAMPLE_INPUTS]) {
    static const float x[] = {1, 2, 3, 4, 5, 6};
    static const int64_t words[] = {7, 8, 9};
    static const int64_t outer[] = {0, 2};
    static const int64_t inner[] = {0, 1, 3};
    static const uint8_t mask[] = {1, 0};
    inputs[X] = (pdrt_tensor){x, PDRT_FLOAT32, 2, {3, 2}, 1, {{inner, 3}}};
    inputs[WORDS] = (pdrt_tensor){words, PDRT_INT64, 1, {3}, 2, {{outer, 2}, {inner, 3}}};
    inputs[MASK] = (pdrt_tensor){mask, PDRT_BOOL, 4, {2, 1, 1, 1}, 0, {{0}}};
}
