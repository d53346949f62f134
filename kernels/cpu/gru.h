/* A layer of gated recurrent units.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GRU_H
#define PDRT_GRU_H

#include "kernels/cpu/recurrence.h"

typedef struct pdrt_gru_shape {
    pdrt_walk walk;
    int64_t size;
    /* If 0, the gates are update, reset and candidate, and the reset gate scales the state before
     * its product for the candidate. The weights are then two packed matrices, [size, 2 * size] and
     * [size, size]. Otherwise they are reset, update and candidate, the reset gate scales that
     * product and its bias, and the weights are one matrix. */
    int64_t resets_product;
    int64_t update_keeps; /* whether the update gate weighs the old state, not the candidate */
    int64_t gate_activation;
    int64_t candidate_activation;
} pdrt_gru_shape;

/* `input` is already projected: [rows, directions, 3 * size]. Each direction has its own panels and
 * bias. recurrence.h describes the rest. */
#define pdrt_gru PDRT_ISA_NAME(pdrt_gru)
pdrt_status pdrt_gru(pdrt_context *context, const pdrt_gru_shape *shape, const int64_t *starts,
                     const int64_t *lengths, const float *input, const float *panels,
                     const float *bias, const float *initial, float *history, float *final);

#endif
