/* A training program written as pdcc would generate it, for testing the runtime. */
#include "tests/runtime/sample_trainer.h"

#include "runtime/core/blob.h"
#include "runtime/core/memory.h"
#include "runtime/core/program.h"
#include "runtime/core/step.h"
#include "runtime/train/state.h"

#include <stddef.h>

typedef struct Weights {
    Snapshot state;
    float frozen;
    float rate;
    uint8_t is_positive;
} Weights;

typedef struct Gradients {
    float dense[DENSE_COUNT];
    float rows[TABLE_ROWS][2];
    int64_t ids[TABLE_ROWS];
    int64_t row_count;
    float loss;
} Gradients;

static void differentiate(const Snapshot *state, const pdrt_tensor *inputs, Gradients *out) {
    const float *x = inputs[0].data;
    const int64_t count = inputs[0].shape[0];
    memset(out, 0, sizeof *out);
    for (int64_t id = 0; id < TABLE_ROWS; id++) {
        bool is_given = false;
        for (int64_t index = 0; index < count; index++) {
            if (((const int64_t *)inputs[1].data)[index] == id) {
                out->rows[out->row_count][0] += x[index] / (float)count;
                out->loss += x[index] / (float)count;
                is_given = true;
            }
        }
        out->ids[out->row_count] = id;
        out->row_count += is_given;
    }
    for (int index = 0; index < DENSE_COUNT; index++) {
        out->dense[index] = out->loss * (float)(1 + index % 7) + state->dense[index];
    }
}

static pdrt_status execute(pdrt_context *context, const void *blob, const pdrt_tensor *inputs,
                           pdrt_tensor *outputs) {
    const Weights *weights = blob;
    Weights *variables = pdrt_variable_memory(context);
    Snapshot *state = &variables->state;
    const int64_t count = inputs[0].shape[0];
    pdrt_step(context, 0);
    for (int64_t index = 0; index < inputs[1].shape[0]; index++) {
        const int64_t id = ((const int64_t *)inputs[1].data)[index];
        if (id >= TABLE_ROWS || inputs[1].shape[0] != count) {
            return pdrt_fail(context, PDRT_BAD_INPUT, "an id is {}", &id);
        }
    }
    char *memory = NULL;
    PDRT_TRY(pdrt_reserve(context, 0, sizeof(Gradients), &memory));
    Gradients *own = (void *)memory;
    differentiate(state, inputs, own);
    pdrt_watch(context, &own->loss, 1, PDRT_FLOAT32);

    pdrt_step(context, 1);
    pdrt_portion seen = {&count, PDRT_INT64, 1, NULL, 0};
    pdrt_portion all[] = {{&own->loss, PDRT_FLOAT32, 1, NULL, 0},
                          {own->rows, PDRT_FLOAT32, 2, own->ids, own->row_count},
                          {own->dense, PDRT_FLOAT32, DENSE_COUNT, NULL, 0}};
    PDRT_TRY(pdrt_exchange(context, 1, PDRT_SUM, 0, 1, &seen));
    PDRT_TRY(pdrt_exchange(context, 3, PDRT_MEAN, 0, 3, all));
    PDRT_TRY(pdrt_check_finite(context, all[0].data, 1, PDRT_FLOAT32, "the loss"));
    /* A failure after the last exchange. */
    PDRT_TRY(pdrt_reserve(context, 5, 1, &memory));
    PDRT_TRY(pdrt_commit(context));

    const float loss = *(const float *)all[0].data;
    state->velocity[0] = state->velocity[0] / 2 + loss;
    state->seen += *(const int64_t *)seen.data;
    variables->is_positive = loss > 0;
    for (int index = 0; index < DENSE_COUNT; index++) {
        state->dense[index] -=
            weights->rate * state->velocity[0] * ((const float *)all[2].data)[index];
    }
    for (int64_t row = 0; row < all[1].rows; row++) {
        state->table[all[1].ids[row]][0] -= weights->frozen * ((const float *)all[1].data)[2 * row];
        state->table[all[1].ids[row]][1] += 1;
    }
    outputs[0].data = all[0].data;
    return PDRT_OK;
}

static pdrt_execute_function *choose_execute(void) {
    return execute;
}

static const pdrt_extent list[] = {{0, PDRT_MAX_EXTENT, 1}};
static const pdrt_extent one[] = {{1, 1, 1}};
static const pdrt_extent dense[] = {{DENSE_COUNT, DENSE_COUNT, 1}};
static const pdrt_extent table[] = {{TABLE_ROWS, TABLE_ROWS, 1}, {2, 2, 1}};
static const pdrt_port input_ports[] = {{"x", PDRT_FLOAT32, 1, list, 0},
                                        {"ids", PDRT_INT64, 1, list, 0}};
static const pdrt_port output_ports[] = {{"loss", PDRT_FLOAT32, 0, NULL, 0}};

#define CHANGING(field) offsetof(Weights, field), offsetof(Weights, field)
#define FIXED(field) offsetof(Weights, field), -1

static const pdrt_variable variables[] = {
    {{"dense", PDRT_FLOAT32, 1, dense, 0}, CHANGING(state.dense), PDRT_WEIGHT},
    {{"table", PDRT_FLOAT32, 2, table, 0}, CHANGING(state.table), PDRT_WEIGHT},
    {{"optimizer/velocity", PDRT_FLOAT32, 1, one, 0},
     CHANGING(state.velocity),
     PDRT_OPTIMIZER_STATE},
    {{"seen", PDRT_INT64, 1, one, 0}, CHANGING(state.seen), PDRT_METRIC_STATE},
    {{"frozen", PDRT_FLOAT32, 1, one, 0}, FIXED(frozen), PDRT_WEIGHT},
    {{"rate", PDRT_FLOAT32, 1, one, 0}, FIXED(rate), PDRT_OPTIMIZER_STATE},
    {{"is_positive", PDRT_BOOL, 0, NULL, 0}, CHANGING(is_positive), PDRT_OTHER_STATE},
};

const pdrt_program pdrt_the_program = {
    .signature = {input_ports, output_ports, 2, 1},
    .weight_bytes = sizeof(Weights),
    .choose_execute = choose_execute,
    .step_labels = (const char *const[]){"loss = mean", "exchange"},
    .step_count = 2,
    .chunk_count = 6,
    .trains = 1,
    .variables = variables,
    .variable_count = sizeof variables / sizeof *variables,
    .state_bytes = sizeof(Weights),
};

pdrt_status pdrt_model_open_embedded(pdrt_model **model, pdrt_error *error) {
    static const struct {
        _Alignas(PDRT_BLOB_ALIGNMENT) pdrt_blob_header header;
        Weights weights;
    } blob = {{.magic = {'P', 'D', 'C', 'C', 'W', 'G', 'T', 'S'},
               .version = PDRT_BLOB_VERSION,
               .bytes = sizeof(Weights)},
              {.frozen = 2, .rate = 0.125F}};
    return pdrt_model_open_memory(&blob, sizeof blob, model, error);
}

Snapshot snapshot_of(const pdrt_context *context) {
    Snapshot snapshot = *(const Snapshot *)pdrt_variable_memory((pdrt_context *)context);
    snapshot.velocity[1] = 0;
    snapshot.progress = pdrt_get_progress(context);
    return snapshot;
}

const pdrt_tensor *batch_fill(Batch *batch, int first, int end) {
    for (int example = first; example < end; example++) {
        batch->x[example - first] = (float)(1 + example * 7 % 11) / 13;
        batch->ids[example - first] = example * example % (TABLE_ROWS - 1);
    }
    batch->inputs[0] = (pdrt_tensor){batch->x, PDRT_FLOAT32, 1, {end - first}, 0, {{0}}};
    batch->inputs[1] = (pdrt_tensor){batch->ids, PDRT_INT64, 1, {end - first}, 0, {{0}}};
    return batch->inputs;
}
