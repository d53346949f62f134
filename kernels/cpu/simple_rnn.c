/* A recurrent layer without gates.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/simple_rnn.h"

#include "kernels/cpu/gates.h"

PDRT_ISA_BEGIN

typedef struct simple_cell {
    pdrt_simple_rnn_shape shape;
    const float *panels;
    const float *bias;
} simple_cell;

static void step(const void *arguments, const pdrt_live *live) {
    const simple_cell *cell = arguments;
    const int64_t size = cell->shape.size;
    float *states = live->states[PDRT_HIDDEN];
    pdrt_gate_product(live, states, size, size,
                      cell->panels + live->direction * pdrt_packed_size(size, size),
                      cell->bias + live->direction * size, live->scratch);
    for (int64_t i = 0; i < live->count; i++) {
        pdrt_activate(cell->shape.activation, states + i * size, live->scratch + i * size,
                      live->inputs[i], size);
    }
}

pdrt_status pdrt_simple_rnn(pdrt_context *context, const pdrt_simple_rnn_shape *shape,
                            const int64_t *starts, const int64_t *lengths, const float *input,
                            const float *panels, const float *bias, const float *initial,
                            float *history, float *final) {
    const simple_cell cell = {*shape, panels, bias};
    const pdrt_recurrence recurrence = {
        .walk = shape->walk,
        .starts = starts,
        .lengths = lengths,
        .gates = shape->size,
        .input = input,
        .states = {{shape->size, initial, history, final}},
        .step = step,
        .cell = &cell,
    };
    return pdrt_recur(context, &recurrence);
}

PDRT_ISA_END
