/* Runs a recurrent cell over one sequence at a time, on its final states.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/recurrence.h"

#include <string.h>

static void copy_row(float *target, int64_t row, const float *source, int64_t size) {
    if (target && size > 0) {
        memcpy(target + row * size, source, (size_t)size * sizeof *source);
    }
}

static void run_sequence(const pdrt_recurrence *recurrence, int64_t sequence, pdrt_live *live) {
    const pdrt_walk *walk = &recurrence->walk;
    const int64_t item = live->direction * walk->sequences + sequence;
    const int64_t length = recurrence->lengths[sequence];
    const int is_reversed = (walk->reverse != 0) != (live->direction != 0);
    for (int k = 0; k < PDRT_STATES && recurrence->states[k].size > 0; k++) {
        const pdrt_state *state = &recurrence->states[k];
        live->states[k] = state->final + item * state->size;
        copy_row(state->final, item, state->initial + item * state->size, state->size);
    }
    for (int64_t taken = 0; taken < length; taken++) {
        const int64_t position = is_reversed ? length - 1 - taken : taken;
        const int64_t row = recurrence->starts[sequence] + position * walk->stride;
        const int64_t place = row * walk->directions + live->direction;
        live->inputs[0] = recurrence->input + place * recurrence->gates;
        recurrence->step(recurrence->cell, live);
        for (int k = 0; k < PDRT_STATES; k++) {
            copy_row(recurrence->states[k].history, place, live->states[k],
                     recurrence->states[k].size);
        }
    }
}

pdrt_status pdrt_recur(pdrt_context *context, const pdrt_recurrence *recurrence) {
    const pdrt_walk *walk = &recurrence->walk;
    int64_t larger = 0;
    for (int k = 0; k < PDRT_STATES; k++) {
        const pdrt_state *state = &recurrence->states[k];
        larger = state->size > larger ? state->size : larger;
        if (state->history) {
            memset(state->history, 0,
                   (size_t)(walk->rows * walk->directions * state->size) * sizeof(float));
        }
    }
    void *scratch = NULL;
    PDRT_TRY(
        pdrt_workspace(context, (recurrence->gates + larger) * (int64_t)sizeof(float), &scratch));
    pdrt_live live = {.count = 1, .scratch = scratch};
    for (; live.direction < walk->directions; live.direction++) {
        for (int64_t sequence = 0; sequence < walk->sequences; sequence++) {
            run_sequence(recurrence, sequence, &live);
        }
    }
    return PDRT_OK;
}
