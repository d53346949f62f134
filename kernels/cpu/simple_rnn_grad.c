/* The gradient of a recurrent layer without gates.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/simple_rnn_grad.h"

#include "kernels/cpu/unwind.h"

PDRT_ISA_BEGIN

typedef struct simple_cell {
    int64_t activation;
    const float *turned_panels;
} simple_cell;

static void step(const pdrt_unwinding *unwinding, const pdrt_live *live, const int64_t *rows) {
    const simple_cell *cell = unwinding->cell;
    const int64_t size = unwinding->gates;
    float *carried = live->states[PDRT_HIDDEN];
    for (int64_t i = 0; i < live->count; i++) {
        const float *state = unwinding->states[PDRT_HIDDEN].history + rows[i] * size;
        for (int64_t c = 0; c < size; c++) {
            live->scratch[i * size + c] = unwinding->d_input[rows[i] * size + c] =
                carried[i * size + c] * pdrt_gate_slope(cell->activation, state[c]);
        }
    }
    pdrt_gate_product(live, live->scratch, size, size,
                      cell->turned_panels + live->direction * pdrt_packed_size(size, size), NULL,
                      carried);
}

pdrt_status pdrt_simple_rnn_grad(pdrt_context *context, const pdrt_simple_rnn_grad_shape *shape,
                                 const int64_t *starts, const int64_t *lengths, const float *input,
                                 const float *panels, const float *bias, const float *initial,
                                 const float *turned_panels, const float *history,
                                 const float *d_history, const float *d_final, float *d_input,
                                 float *previous, float *d_initial) {
    (void)panels;
    (void)bias;
    const simple_cell cell = {shape->activation, turned_panels};
    const pdrt_unwinding unwinding = {
        shape->walk,
        starts,
        lengths,
        shape->size,
        input,
        d_input,
        {{shape->size, initial, history, d_history, d_final, previous, d_initial}},
        step,
        &cell};
    return pdrt_unwind(context, &unwinding);
}

PDRT_ISA_END
