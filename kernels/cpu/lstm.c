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

PDRT_INLINE pdrt_vector limited(pdrt_vector x, float limit) {
    return limit > 0 ? pdrt_vector_clamp(x, -limit, limit) : x;
}

/* Adds what some lanes of a gate see of the cell. */
PDRT_INLINE pdrt_vector peep(pdrt_vector sum, const float *peepholes, int64_t column,
                             pdrt_vector state, int64_t lanes) {
    return peepholes
               ? pdrt_vector_fma(state, pdrt_vector_load_first(peepholes + column, lanes), sum)
               : sum;
}

/* The cell's update and its output are separate loops: the chain of activations in each round is
 * then short enough for the CPU to overlap several rounds. */
static void update_cell(pdrt_lstm_shape shape, const float *input, const float *product,
                        const float *peepholes, float *states, float *output) {
    const int64_t size = shape.size;
    const int64_t candidate_column = shape.candidate_first ? 0 : 2 * size;
    const int64_t input_column = shape.candidate_first ? size : 0;
    for (int64_t c = 0; c < size; c += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(size - c);
        const pdrt_vector old = pdrt_vector_load_first(states + c, lanes);
        const pdrt_vector candidate = pdrt_activate(
            shape.candidate_activation, pdrt_gate_sum(input, product, candidate_column + c, lanes));
        pdrt_vector admit = pdrt_gate_sum(input, product, input_column + c, lanes);
        pdrt_vector forget = pdrt_gate_sum(input, product, input_column + size + c, lanes);
        admit = pdrt_activate(shape.gate_activation, peep(admit, peepholes, c, old, lanes));
        forget =
            pdrt_activate(shape.gate_activation, peep(forget, peepholes, size + c, old, lanes));
        const pdrt_vector state =
            pdrt_vector_fma(candidate, admit, pdrt_vector_multiply(old, forget));
        pdrt_vector_store_first(states + c, limited(state, shape.cell_limit), lanes);
    }
    for (int64_t c = 0; c < size; c += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(size - c);
        const pdrt_vector state = pdrt_vector_load_first(states + c, lanes);
        pdrt_vector gate = pdrt_gate_sum(input, product, 3 * size + c, lanes);
        gate =
            pdrt_activate(shape.gate_activation, peep(gate, peepholes, 2 * size + c, state, lanes));
        pdrt_vector_store_first(
            output + c, pdrt_vector_multiply(gate, pdrt_activate(shape.cell_activation, state)),
            lanes);
    }
}

static void project(const pdrt_lstm_shape *shape, const pdrt_live *live, const float *outputs,
                    const float *panels) {
    float *hidden = live->states[PDRT_HIDDEN];
    pdrt_gate_product(live, outputs, shape->size, shape->projection, panels, NULL, hidden);
    const int64_t count = live->count * shape->projection;
    for (int64_t c = 0; c < count; c += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(count - c);
        const pdrt_vector state =
            pdrt_activate(shape->projection_activation, pdrt_vector_load_first(hidden + c, lanes));
        pdrt_vector_store_first(hidden + c, limited(state, shape->projection_limit), lanes);
    }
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
        update_cell(*shape, live->inputs[i], live->scratch + i * 4 * size,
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
