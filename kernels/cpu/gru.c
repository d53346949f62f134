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

PDRT_INLINE void mix_lanes(float *state, const float *from, const float *to, const float *share,
                           int64_t c, int64_t lanes) {
    const pdrt_vector start = pdrt_vector_load_first(from + c, lanes);
    const pdrt_vector way = pdrt_vector_subtract(pdrt_vector_load_first(to + c, lanes), start);
    pdrt_vector_store_first(
        state + c, pdrt_vector_fma(pdrt_vector_load_first(share + c, lanes), way, start), lanes);
}

/* Completes the candidate with its part of the input, and mixes the state with it. */
static void update_state(const pdrt_gru_shape *shape, const float *input, const float *update,
                         float *candidate, float *state) {
    const int64_t size = shape->size;
    const float *from = shape->update_keeps ? candidate : state;
    const float *to = shape->update_keeps ? state : candidate;
    pdrt_activate(shape->candidate_activation, candidate, candidate, input + 2 * size, size);
    PDRT_EACH_VECTOR(size, mix_lanes, state, from, to, update);
}

static void step_resetting_state(const void *arguments, const pdrt_live *live) {
    const gru_cell *cell = arguments;
    const pdrt_gru_shape *shape = &cell->shape;
    const int64_t size = shape->size;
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
        float *own = gates + i * 2 * size;
        pdrt_activate(shape->gate_activation, own, own, live->inputs[i], 2 * size);
        PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, reset_states + i * size, own + size,
                         states + i * size);
    }
    pdrt_gate_product(live, reset_states, size, size, panels + gate_floats, bias + 2 * size,
                      candidates);
    for (int64_t i = 0; i < live->count; i++) {
        update_state(shape, live->inputs[i], gates + i * 2 * size, candidates + i * size,
                     states + i * size);
    }
}

static void step_resetting_product(const void *arguments, const pdrt_live *live) {
    const gru_cell *cell = arguments;
    const pdrt_gru_shape *shape = &cell->shape;
    const int64_t size = shape->size;
    float *states = live->states[PDRT_HIDDEN];
    pdrt_gate_product(live, states, size, 3 * size,
                      cell->panels + live->direction * pdrt_packed_size(size, 3 * size),
                      cell->bias + live->direction * 3 * size, live->scratch);
    for (int64_t i = 0; i < live->count; i++) {
        float *gates = live->scratch + i * 3 * size;
        float *candidate = gates + 2 * size;
        pdrt_activate(shape->gate_activation, gates, gates, live->inputs[i], 2 * size);
        PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, candidate, candidate, gates);
        update_state(shape, live->inputs[i], gates + size, candidate, states + i * size);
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
