/* Runs a recurrence backwards, for its gradient.
 *
 * The states that the walk carries are cotangents. Each step computes its gates again, from the
 * state that went into it. The gradients of the weights are products over all rows, which the
 * caller takes afterwards from `previous` and `d_input`.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_UNWIND_H
#define PDRT_UNWIND_H

#include "kernels/cpu/gates.h"

/* Shaped as in pdrt_state. A name with d_ is the cotangent of the one without. */
typedef struct pdrt_unwound_state {
    int64_t size;
    const float *initial;
    const float *history;
    const float *d_history;
    const float *d_final;
    float *previous; /* for each row of the history, the state that its step began with */
    float *d_initial;
} pdrt_unwound_state;

typedef struct pdrt_unwinding pdrt_unwinding;

/* `live->states` come as the cotangents of the states after the step, and leave as those before
 * it. `rows` are those of the live sequences, counting each direction's as its own. The scratch
 * starts with their previous hidden states, and has room for `gates + 2 * size` more floats each,
 * by the size of the larger state. */
typedef void pdrt_unwind_step(const pdrt_unwinding *unwinding, const pdrt_live *live,
                              const int64_t *rows);

struct pdrt_unwinding {
    pdrt_walk walk; /* as it went forwards */
    const int64_t *starts;
    const int64_t *lengths;
    int64_t gates;
    const float *input;
    float *d_input;
    pdrt_unwound_state states[PDRT_STATES];
    pdrt_unwind_step *step;
    const void *cell;
};

/* Rows of no sequence are zero in `previous` and `d_input`. */
#define pdrt_unwind PDRT_ISA_NAME(pdrt_unwind)
pdrt_status pdrt_unwind(pdrt_context *context, const pdrt_unwinding *unwinding);

/* Zeroes `floats` for each row and direction, if some row is in no sequence. */
#define pdrt_unwind_clear PDRT_ISA_NAME(pdrt_unwind_clear)
void pdrt_unwind_clear(const pdrt_unwinding *unwinding, float *rows, int64_t floats);

PDRT_ISA_BEGIN

/* The slope of an activation where it gave `y`. */
PDRT_INLINE float pdrt_gate_slope(int64_t activation, float y) {
    const float smooth = (activation == PDRT_GATE_SIGMOID ? y : 1.0f) -
                         (activation == PDRT_GATE_IDENTITY ? 0.0f : y * y);
    return activation == PDRT_GATE_RELU ? (y > 0 ? 1.0f : 0.0f) : smooth;
}

PDRT_ISA_END

#endif
