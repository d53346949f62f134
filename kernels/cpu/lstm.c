/* A layer of long short-term memory cells.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/lstm.h"

#include "kernels/cpu/gates.h"

PDRT_ISA_BEGIN

typedef struct lstm_cell {
    pdrt_lstm_shape shape;
    int64_t hidden_size;
    const float *panels;
    const float *bias;
} lstm_cell;

static void limit(float *values, int64_t count, float bound) {
    for (int64_t c = 0; c < count && bound > 0; c++) {
        values[c] = values[c] > bound ? bound : values[c] < -bound ? -bound : values[c];
    }
}

/* `gates` holds the product with the hidden state, and is overwritten. */
static void update_cell(const pdrt_lstm_shape *shape, const float *input, float *gates,
                        const float *peepholes, float *state, float *output) {
    const int64_t size = shape->size;
    float *candidate = gates + (shape->candidate_first ? 0 : 2 * size);
    float *admit = gates + (shape->candidate_first ? size : 0);
    float *forget = admit + size;
    float *reveal = gates + 3 * size;
    if (peepholes) {
        pdrt_add_product(admit, peepholes, state, size);
        pdrt_add_product(forget, peepholes + size, state, size);
    }
    pdrt_activate(shape->gate_activation, admit, admit, input + (admit - gates), 2 * size);
    pdrt_activate(shape->candidate_activation, candidate, candidate, input + (candidate - gates),
                  size);
    PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, state, state, forget);
    pdrt_add_product(state, candidate, admit, size);
    limit(state, size, shape->cell_limit);
    if (peepholes) {
        pdrt_add_product(reveal, peepholes + 2 * size, state, size);
    }
    pdrt_activate(shape->gate_activation, reveal, reveal, input + 3 * size, size);
    pdrt_activate(shape->cell_activation, output, state, NULL, size);
    PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, output, output, reveal);
}

static void project(const pdrt_lstm_shape *shape, const pdrt_live *live, const float *outputs,
                    const float *panels) {
    float *hidden = live->states[PDRT_HIDDEN];
    pdrt_gate_product(live, outputs, shape->size, shape->projection, panels, NULL, hidden);
    const int64_t count = live->count * shape->projection;
    pdrt_activate(shape->projection_activation, hidden, hidden, NULL, count);
    limit(hidden, count, shape->projection_limit);
}

static void step(const void *arguments, const pdrt_live *live) {
    const lstm_cell *cell = arguments;
    const pdrt_lstm_shape *shape = &cell->shape;
    const int64_t size = shape->size;
    const int64_t gate_floats = pdrt_packed_size(cell->hidden_size, 4 * size);
    const float *panels =
        cell->panels + live->direction * (gate_floats + pdrt_packed_size(size, shape->projection));
    const float *bias = cell->bias + live->direction * (shape->peepholes ? 7 : 4) * size;
    float *hidden = live->states[PDRT_HIDDEN];
    float *outputs = shape->projection > 0 ? live->scratch + live->count * 4 * size : hidden;

    pdrt_gate_product(live, hidden, cell->hidden_size, 4 * size, panels, bias, live->scratch);
    for (int64_t i = 0; i < live->count; i++) {
        update_cell(shape, live->inputs[i], live->scratch + i * 4 * size,
                    shape->peepholes ? bias + 4 * size : NULL, live->states[PDRT_CELL] + i * size,
                    outputs + i * size);
    }
    if (shape->projection > 0) {
        project(shape, live, outputs, panels + gate_floats);
    }
}

pdrt_status pdrt_lstm(pdrt_context *context, const pdrt_lstm_shape *shape, const int64_t *starts,
                      const int64_t *lengths, const float *input, const float *panels,
                      const float *bias, const float *initial_hidden, const float *initial_cell,
                      float *hidden_history, float *final_hidden, float *cell_history,
                      float *final_cell) {
    const lstm_cell cell = {*shape, shape->projection > 0 ? shape->projection : shape->size, panels,
                            bias};
    const pdrt_recurrence recurrence = {
        .walk = shape->walk,
        .starts = starts,
        .lengths = lengths,
        .gates = 4 * shape->size,
        .input = input,
        .states = {{cell.hidden_size, initial_hidden, hidden_history, final_hidden},
                   {shape->size, initial_cell, cell_history, final_cell}},
        .step = step,
        .cell = &cell,
    };
    return pdrt_recur(context, &recurrence);
}

PDRT_ISA_END
