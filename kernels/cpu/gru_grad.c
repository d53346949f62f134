/* The gradient of a layer of gated recurrent units.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/gru_grad.h"

#include "kernels/cpu/unwind.h"

#include <string.h>

PDRT_ISA_BEGIN

typedef struct gru_cell {
    pdrt_gru_shape shape;
    const float *panels;
    const float *bias;
    const float *turned_panels;
    float *candidate_rows;
} gru_cell;

static void copy(float *target, const float *source, int64_t count) {
    memcpy(target, source, (size_t)count * sizeof(float));
}

/* Undoes the mixing of the state with the candidate. The two gates, which come activated, leave as
 * the cotangents of what was activated. `carried` keeps what goes straight to the old state. */
static void unmix(const pdrt_gru_shape *shape, const float *previous, float *update,
                  float *candidate, float *carried) {
    const pdrt_gru_shape own = *shape;
    PDRT_INDEPENDENT
    for (int64_t c = 0; c < own.size; c++) {
        const float kept = own.update_keeps ? update[c] : 1 - update[c];
        const float way =
            own.update_keeps ? previous[c] - candidate[c] : candidate[c] - previous[c];
        update[c] = carried[c] * way * pdrt_gate_slope(own.gate_activation, update[c]);
        candidate[c] =
            carried[c] * (1 - kept) * pdrt_gate_slope(own.candidate_activation, candidate[c]);
        carried[c] *= kept;
    }
}

/* Undoes the product of the reset gate with `scaled`, which leaves as its cotangent. */
static void unreset(const pdrt_gru_shape *shape, const float *d_product, float *reset,
                    float *scaled) {
    const pdrt_gru_shape own = *shape;
    PDRT_INDEPENDENT
    for (int64_t c = 0; c < own.size; c++) {
        const float gate = reset[c];
        reset[c] = d_product[c] * scaled[c] * pdrt_gate_slope(own.gate_activation, gate);
        scaled[c] = d_product[c] * gate;
    }
}

static void step_resetting_state(const pdrt_unwinding *unwinding, const pdrt_live *live,
                                 const int64_t *rows) {
    const gru_cell *cell = unwinding->cell;
    const pdrt_gru_shape *shape = &cell->shape;
    const int64_t size = shape->size;
    const int64_t all = live->count * size;
    const int64_t square = pdrt_packed_size(size, size);
    const int64_t gate_floats = pdrt_packed_size(size, 2 * size);
    const float *panels = cell->panels + live->direction * (gate_floats + square);
    const float *turned = cell->turned_panels + live->direction * 3 * square;
    const float *bias = cell->bias + live->direction * 3 * size;
    float *carried = live->states[PDRT_HIDDEN];
    float *previous = live->scratch;
    float *gates = previous + all;
    float *candidates = gates + 2 * all;
    float *products = candidates + all;

    pdrt_gate_product(live, previous, size, 2 * size, panels, bias, gates);
    for (int64_t i = 0; i < live->count; i++) {
        float *own = gates + i * 2 * size;
        pdrt_activate(shape->gate_activation, own, own, live->inputs[i], 2 * size);
        PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, products + i * size, own + size,
                         previous + i * size);
        copy(cell->candidate_rows + rows[i] * size, products + i * size, size);
    }
    pdrt_gate_product(live, products, size, size, panels + gate_floats, bias + 2 * size,
                      candidates);
    for (int64_t i = 0; i < live->count; i++) {
        float *own = candidates + i * size;
        pdrt_activate(shape->candidate_activation, own, own, live->inputs[i] + 2 * size, size);
        unmix(shape, previous + i * size, gates + i * 2 * size, own, carried + i * size);
    }
    pdrt_gate_product(live, candidates, size, size, turned + 2 * square, NULL, products);
    for (int64_t i = 0; i < live->count; i++) {
        float *d_input = unwinding->d_input + rows[i] * 3 * size;
        unreset(shape, products + i * size, gates + (2 * i + 1) * size, previous + i * size);
        copy(d_input, gates + i * 2 * size, 2 * size);
        copy(d_input + 2 * size, candidates + i * size, size);
    }
    pdrt_gate_product(live, gates, 2 * size, size, turned, NULL, products);
    pdrt_activate(PDRT_GATE_IDENTITY, carried, carried, previous, all);
    pdrt_activate(PDRT_GATE_IDENTITY, carried, carried, products, all);
}

static void step_resetting_product(const pdrt_unwinding *unwinding, const pdrt_live *live,
                                   const int64_t *rows) {
    const gru_cell *cell = unwinding->cell;
    const pdrt_gru_shape *shape = &cell->shape;
    const int64_t size = shape->size;
    const int64_t all = live->count * size;
    float *carried = live->states[PDRT_HIDDEN];
    float *previous = live->scratch;
    float *gates = previous + all;

    pdrt_gate_product(live, previous, size, 3 * size,
                      cell->panels + live->direction * pdrt_packed_size(size, 3 * size),
                      cell->bias + live->direction * 3 * size, gates);
    for (int64_t i = 0; i < live->count; i++) {
        float *own = gates + i * 3 * size;
        float *d_input = unwinding->d_input + rows[i] * 3 * size;
        float *candidate = d_input + 2 * size;
        pdrt_activate(shape->gate_activation, own, own, live->inputs[i], 2 * size);
        PDRT_EACH_VECTOR(size, pdrt_multiply_lanes, candidate, own + 2 * size, own);
        pdrt_activate(shape->candidate_activation, candidate, candidate, live->inputs[i] + 2 * size,
                      size);
        unmix(shape, previous + i * size, own + size, candidate, carried + i * size);
        unreset(shape, candidate, own, own + 2 * size);
        copy(d_input, own, 2 * size);
        copy(cell->candidate_rows + rows[i] * size, own + 2 * size, size);
    }
    pdrt_gate_product(live, gates, 3 * size, size,
                      cell->turned_panels + live->direction * pdrt_packed_size(3 * size, size),
                      NULL, previous);
    pdrt_activate(PDRT_GATE_IDENTITY, carried, carried, previous, all);
}

pdrt_status pdrt_gru_grad(pdrt_context *context, const pdrt_gru_grad_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *input,
                          const float *panels, const float *bias, const float *initial,
                          const float *turned_panels, const float *history, const float *d_history,
                          const float *d_final, float *d_input, float *previous, float *d_initial,
                          float *candidate_rows) {
    const gru_cell cell = {*shape, panels, bias, turned_panels, candidate_rows};
    const pdrt_unwinding unwinding = {
        shape->walk,
        starts,
        lengths,
        3 * shape->size,
        input,
        d_input,
        {{shape->size, initial, history, d_history, d_final, previous, d_initial}},
        shape->resets_product ? step_resetting_product : step_resetting_state,
        &cell};
    pdrt_unwind_clear(&unwinding, candidate_rows, shape->size);
    return pdrt_unwind(context, &unwinding);
}

PDRT_ISA_END
