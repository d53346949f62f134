/* A layer of gated recurrent units.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/gru.h"

#include "kernels/cpu/gates.h"

PDRT_ISA_BEGIN

typedef struct gru_cell {
    pdrt_gru_shape shape;
    const float *panels;
    const float *bias;
} gru_cell;

/* Mixes some lanes of the state with the candidate. Both gates come before their activations. */
PDRT_INLINE void update_state(const pdrt_gru_shape *shape, pdrt_vector update_sum,
                              pdrt_vector candidate_sum, float *state, int64_t lanes) {
    const pdrt_vector update = pdrt_activate(shape->gate_activation, update_sum);
    const pdrt_vector candidate = pdrt_activate(shape->candidate_activation, candidate_sum);
    const pdrt_vector old = pdrt_vector_load_first(state, lanes);
    const pdrt_vector from = shape->update_keeps ? candidate : old;
    const pdrt_vector to = shape->update_keeps ? old : candidate;
    pdrt_vector_store_first(state, pdrt_vector_fma(update, pdrt_vector_subtract(to, from), from),
                            lanes);
}

static void step_resetting_state(const void *arguments, const pdrt_live *live) {
    const gru_cell *cell = arguments;
    const pdrt_gru_shape shape = cell->shape;
    const int64_t size = shape.size;
    const int64_t gate_floats = pdrt_packed_size(size, 2 * size);
    const float *panels =
        cell->panels + live->direction * (gate_floats + pdrt_packed_size(size, size));
    const float *bias = cell->bias + live->direction * 3 * size;
    float *states = live->states[PDRT_HIDDEN];
    float *gates = live->scratch;
    float *candidates = gates + live->count * 2 * size;
    float *reset_states = candidates + live->count * size;

    pdrt_gate_product(live, states, size, 2 * size, panels, bias, gates);
    for (int64_t i = 0; i < live->count; i++) {
        for (int64_t c = 0; c < size; c += PDRT_LANES) {
            const int64_t lanes = pdrt_vector_count(size - c);
            const pdrt_vector reset = pdrt_activate(
                shape.gate_activation,
                pdrt_gate_sum(live->inputs[i], gates + i * 2 * size, size + c, lanes));
            const pdrt_vector state = pdrt_vector_load_first(states + i * size + c, lanes);
            pdrt_vector_store_first(reset_states + i * size + c, pdrt_vector_multiply(reset, state),
                                    lanes);
        }
    }
    pdrt_gate_product(live, reset_states, size, size, panels + gate_floats, bias + 2 * size,
                      candidates);
    for (int64_t i = 0; i < live->count; i++) {
        const float *input = live->inputs[i];
        for (int64_t c = 0; c < size; c += PDRT_LANES) {
            const int64_t lanes = pdrt_vector_count(size - c);
            update_state(&shape, pdrt_gate_sum(input, gates + i * 2 * size, c, lanes),
                         pdrt_gate_sum(input + 2 * size, candidates + i * size, c, lanes),
                         states + i * size + c, lanes);
        }
    }
}

static void step_resetting_product(const void *arguments, const pdrt_live *live) {
    const gru_cell *cell = arguments;
    const pdrt_gru_shape shape = cell->shape;
    const int64_t size = shape.size;
    float *states = live->states[PDRT_HIDDEN];
    pdrt_gate_product(live, states, size, 3 * size,
                      cell->panels + live->direction * pdrt_packed_size(size, 3 * size),
                      cell->bias + live->direction * 3 * size, live->scratch);
    for (int64_t i = 0; i < live->count; i++) {
        const float *input = live->inputs[i];
        const float *product = live->scratch + i * 3 * size;
        for (int64_t c = 0; c < size; c += PDRT_LANES) {
            const int64_t lanes = pdrt_vector_count(size - c);
            const pdrt_vector reset =
                pdrt_activate(shape.gate_activation, pdrt_gate_sum(input, product, c, lanes));
            const pdrt_vector candidate =
                pdrt_vector_fma(reset, pdrt_vector_load_first(product + 2 * size + c, lanes),
                                pdrt_vector_load_first(input + 2 * size + c, lanes));
            update_state(&shape, pdrt_gate_sum(input, product, size + c, lanes), candidate,
                         states + i * size + c, lanes);
        }
    }
}

pdrt_status pdrt_gru(pdrt_context *context, const pdrt_gru_shape *shape, const int64_t *starts,
                     const int64_t *lengths, const float *input, const float *panels,
                     const float *bias, const float *initial, float *history, float *final) {
    const gru_cell cell = {*shape, panels, bias};
    const pdrt_recurrence recurrence = {
        .walk = shape->walk,
        .starts = starts,
        .lengths = lengths,
        .gates = 3 * shape->size,
        .input = input,
        .states = {{shape->size, initial, history, final}},
        .step = shape->resets_product ? step_resetting_product : step_resetting_state,
        .cell = &cell,
    };
    return pdrt_recur(context, &recurrence);
}

PDRT_ISA_END
