/* Runs a recurrence backwards, on the walk that runs one forwards.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/unwind.h"

#include <stdbool.h>
#include <string.h>

PDRT_ISA_BEGIN

void pdrt_unwind_clear(const pdrt_unwinding *unwinding, float *rows, int64_t floats) {
    const pdrt_walk *walk = &unwinding->walk;
    int64_t steps = 0;
    for (int64_t s = 0; s < walk->sequences; s++) {
        steps += unwinding->lengths[s];
    }
    if (steps < walk->rows && floats > 0) {
        memset(rows, 0, (size_t)(walk->rows * walk->directions * floats) * sizeof(float));
    }
}

/* Items are the sequences of each direction in turn. */
static void find_previous(const void *arguments, int64_t begin, int64_t end, int worker) {
    const pdrt_unwinding *unwinding = arguments;
    const pdrt_walk *walk = &unwinding->walk;
    (void)worker;
    for (int64_t item = begin; item < end; item++) {
        const int64_t direction = item / walk->sequences;
        const int64_t sequence = item % walk->sequences;
        const int64_t length = unwinding->lengths[sequence];
        const bool runs_backwards = (walk->reverse != 0) != (direction != 0);
        for (int k = 0; k < PDRT_STATES && unwinding->states[k].size > 0; k++) {
            const pdrt_unwound_state *state = &unwinding->states[k];
            const float *source = state->initial + item * state->size;
            for (int64_t step = 0; step < length; step++) {
                const int64_t position = runs_backwards ? length - 1 - step : step;
                const int64_t row = unwinding->starts[sequence] + position * walk->stride;
                const int64_t place = (row * walk->directions + direction) * state->size;
                memcpy(state->previous + place, source, (size_t)state->size * sizeof(float));
                source = state->history + place;
            }
        }
    }
}

static void step_back(const void *arguments, const pdrt_live *live) {
    const pdrt_unwinding *unwinding = arguments;
    const pdrt_unwound_state *hidden = &unwinding->states[PDRT_HIDDEN];
    int64_t rows[PDRT_MAX_LIVE];
    for (int64_t i = 0; i < live->count; i++) {
        rows[i] = (live->inputs[i] - unwinding->input) / unwinding->gates;
        memcpy(live->scratch + i * hidden->size, hidden->previous + rows[i] * hidden->size,
               (size_t)hidden->size * sizeof(float));
        for (int k = 0; k < PDRT_STATES && unwinding->states[k].size > 0; k++) {
            const int64_t size = unwinding->states[k].size;
            float *carried = live->states[k] + i * size;
            pdrt_activate(PDRT_GATE_IDENTITY, carried, carried,
                          unwinding->states[k].d_history + rows[i] * size, size);
        }
    }
    unwinding->step(unwinding, live, rows);
}

pdrt_status pdrt_unwind(pdrt_context *context, const pdrt_unwinding *unwinding) {
    const pdrt_walk *walk = &unwinding->walk;
    const int64_t size = unwinding->states[PDRT_HIDDEN].size;
    if (size == 0) {
        return PDRT_OK;
    }
    pdrt_recurrence recurrence = {.walk = *walk,
                                  .starts = unwinding->starts,
                                  .lengths = unwinding->lengths,
                                  .gates = unwinding->gates,
                                  .input = unwinding->input,
                                  .step = step_back,
                                  .cell = unwinding,
                                  .more_scratch =
                                      2 * pdrt_most(size, unwinding->states[PDRT_CELL].size)};
    recurrence.walk.reverse = !walk->reverse;
    for (int k = 0; k < PDRT_STATES; k++) {
        const pdrt_unwound_state *state = &unwinding->states[k];
        recurrence.states[k] = (pdrt_state){state->size, state->d_final, NULL, state->d_initial};
        pdrt_unwind_clear(unwinding, state->previous, state->size);
    }
    pdrt_unwind_clear(unwinding, unwinding->d_input, unwinding->gates);
    pdrt_parallel(context, walk->directions * walk->sequences,
                  walk->rows / pdrt_most(walk->sequences, 1) * size / 4 + 1, find_previous,
                  unwinding);
    return pdrt_recur(context, &recurrence);
}

PDRT_ISA_END
