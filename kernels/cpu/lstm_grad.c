/* The gradient of a layer of long short-term memory cells.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/lstm_grad.h"

#include "kernels/cpu/unwind.h"

#include <string.h>

PDRT_ISA_BEGIN

typedef struct lstm_cell {
    pdrt_lstm_shape shape;
    const float *panels;
    const float *bias;
    const float *turned_panels;
    float *outputs;
    float *d_projected;
} lstm_cell;

/* One sequence's part of a step. Each gate comes as its product with the hidden state, and leaves
 * as the cotangent of that. */
typedef struct lstm_row {
    float *candidate;
    float *admit;
    float *forget;
    float *reveal;
    float *shown; /* scratch for the activated cell */
    const float *old_cell;
    const float *new_cell;
    const float *d_hidden;
    float *d_cell;
} lstm_row;

static void activate_gates(const pdrt_lstm_shape *shape, const lstm_row *row, float *gates,
                           const float *input, const float *peepholes) {
    const int64_t size = shape->size;
    float *const peeping[] = {row->admit, row->forget, row->reveal};
    pdrt_activate(PDRT_GATE_IDENTITY, gates, gates, input, 4 * size);
    for (int k = 0; k < 3; k++) {
        if (peepholes) {
            pdrt_add_product(peeping[k], peepholes + k * size,
                             k < 2 ? row->old_cell : row->new_cell, size);
        }
        pdrt_activate(shape->gate_activation, peeping[k], peeping[k], NULL, size);
    }
    pdrt_activate(shape->candidate_activation, row->candidate, row->candidate, NULL, size);
    pdrt_activate(shape->cell_activation, row->shown, row->new_cell, NULL, size);
}

/* No gradient passes a value that has reached its bound. */
static void undo_limit(float *cotangents, const float *values, int64_t count, float bound) {
    for (int64_t c = 0; c < count && bound > 0; c++) {
        cotangents[c] = values[c] > -bound && values[c] < bound ? cotangents[c] : 0;
    }
}

static void undo_gates(pdrt_lstm_shape shape, lstm_row row, const float *peepholes) {
    const int64_t size = shape.size;
    PDRT_INDEPENDENT
    for (int64_t c = 0; c < size; c++) {
        const float reveal = row.reveal[c];
        row.reveal[c] =
            row.d_hidden[c] * row.shown[c] * pdrt_gate_slope(shape.gate_activation, reveal);
        row.d_cell[c] +=
            row.d_hidden[c] * reveal * pdrt_gate_slope(shape.cell_activation, row.shown[c]);
    }
    if (peepholes) {
        pdrt_add_product(row.d_cell, peepholes + 2 * size, row.reveal, size);
    }
    undo_limit(row.d_cell, row.new_cell, size, shape.cell_limit);
    PDRT_INDEPENDENT
    for (int64_t c = 0; c < size; c++) {
        const float d_cell = row.d_cell[c];
        const float admit = row.admit[c];
        const float candidate = row.candidate[c];
        row.d_cell[c] = d_cell * row.forget[c];
        row.admit[c] = d_cell * candidate * pdrt_gate_slope(shape.gate_activation, admit);
        row.forget[c] =
            d_cell * row.old_cell[c] * pdrt_gate_slope(shape.gate_activation, row.forget[c]);
        row.candidate[c] = d_cell * admit * pdrt_gate_slope(shape.candidate_activation, candidate);
    }
    for (int k = 0; peepholes && k < 2; k++) {
        pdrt_add_product(row.d_cell, peepholes + k * size, row.admit + k * size, size);
    }
}

/* Takes the cotangents of the hidden states back to those of the cell's outputs. */
static void undo_projection(const pdrt_unwinding *unwinding, const pdrt_live *live,
                            const int64_t *rows, const float *turned_panels, float *d_outputs) {
    const lstm_cell *cell = unwinding->cell;
    const pdrt_lstm_shape *shape = &cell->shape;
    const int64_t width = shape->projection;
    for (int64_t i = 0; i < live->count; i++) {
        const float *hidden = unwinding->states[PDRT_HIDDEN].history + rows[i] * width;
        float *d_hidden = live->states[PDRT_HIDDEN] + i * width;
        undo_limit(d_hidden, hidden, width, shape->projection_limit);
        for (int64_t c = 0; c < width; c++) {
            d_hidden[c] *= pdrt_gate_slope(shape->projection_activation, hidden[c]);
        }
        memcpy(cell->d_projected + rows[i] * width, d_hidden, (size_t)width * sizeof(float));
    }
    pdrt_gate_product(live, live->states[PDRT_HIDDEN], width, shape->size, turned_panels, NULL,
                      d_outputs);
}

static void step(const pdrt_unwinding *unwinding, const pdrt_live *live, const int64_t *rows) {
    const lstm_cell *cell = unwinding->cell;
    const pdrt_lstm_shape *shape = &cell->shape;
    const int64_t size = shape->size;
    const float *bias = cell->bias + live->direction * (shape->peepholes ? 7 : 4) * size;
    const float *peepholes = shape->peepholes ? bias + 4 * size : NULL;
    const int64_t hidden_size = unwinding->states[PDRT_HIDDEN].size;
    const int64_t gate_floats = pdrt_packed_size(hidden_size, 4 * size);
    const int64_t turned_floats = pdrt_packed_size(4 * size, hidden_size);
    const float *panels =
        cell->panels + live->direction * (gate_floats + pdrt_packed_size(size, shape->projection));
    const float *turned_panels =
        cell->turned_panels +
        live->direction * (turned_floats + pdrt_packed_size(shape->projection, size));
    float *all_gates = live->scratch + live->count * pdrt_most(size, hidden_size);
    float *d_outputs = live->states[PDRT_HIDDEN];

    if (shape->projection > 0) {
        d_outputs = all_gates + live->count * 4 * size;
        undo_projection(unwinding, live, rows, turned_panels + turned_floats, d_outputs);
    }
    pdrt_gate_product(live, live->scratch, hidden_size, 4 * size, panels, bias, all_gates);
    for (int64_t i = 0; i < live->count; i++) {
        float *gates = all_gates + i * 4 * size;
        float *admit = gates + (shape->candidate_first ? size : 0);
        const lstm_row row = {.candidate = gates + (shape->candidate_first ? 0 : 2 * size),
                              .admit = admit,
                              .forget = admit + size,
                              .reveal = gates + 3 * size,
                              .shown = live->scratch,
                              .old_cell = unwinding->states[PDRT_CELL].previous + rows[i] * size,
                              .new_cell = unwinding->states[PDRT_CELL].history + rows[i] * size,
                              .d_hidden = d_outputs + i * size,
                              .d_cell = live->states[PDRT_CELL] + i * size};
        activate_gates(shape, &row, gates, live->inputs[i], peepholes);
        if (shape->projection > 0) {
            PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, cell->outputs + rows[i] * size, row.shown,
                             row.reveal);
        }
        undo_gates(*shape, row, peepholes);
        memcpy(unwinding->d_input + rows[i] * 4 * size, gates, (size_t)(4 * size) * sizeof(float));
    }
    pdrt_gate_product(live, all_gates, 4 * size, hidden_size, turned_panels, NULL,
                      live->states[PDRT_HIDDEN]);
}

pdrt_status pdrt_lstm_grad(pdrt_context *context, const pdrt_lstm_grad_shape *shape,
                           const int64_t *starts, const int64_t *lengths, const float *input,
                           const float *panels, const float *bias, const float *initial_hidden,
                           const float *initial_cell, const float *turned_panels,
                           const float *hidden_history, const float *d_hidden_history,
                           const float *d_final_hidden, const float *cell_history,
                           const float *d_cell_history, const float *d_final_cell, float *d_input,
                           float *previous_hidden, float *d_initial_hidden, float *previous_cell,
                           float *d_initial_cell, float *outputs, float *d_projected) {
    const lstm_cell cell = {*shape, panels, bias, turned_panels, outputs, d_projected};
    const pdrt_unwinding unwinding = {
        shape->walk,
        starts,
        lengths,
        4 * shape->size,
        input,
        d_input,
        {{shape->projection > 0 ? shape->projection : shape->size, initial_hidden, hidden_history,
          d_hidden_history, d_final_hidden, previous_hidden, d_initial_hidden},
         {shape->size, initial_cell, cell_history, d_cell_history, d_final_cell, previous_cell,
          d_initial_cell}},
        step,
        &cell};
    if (shape->projection > 0) {
        pdrt_unwind_clear(&unwinding, outputs, shape->size);
        pdrt_unwind_clear(&unwinding, d_projected, shape->projection);
    }
    return pdrt_unwind(context, &unwinding);
}

PDRT_ISA_END
