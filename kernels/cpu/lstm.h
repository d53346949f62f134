/* A layer of long short-term memory cells.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LSTM_H
#define PDRT_LSTM_H

#include "kernels/cpu/recurrence.h"

typedef struct pdrt_lstm_shape {
    pdrt_walk walk;
    int64_t size; /* of the cell */
    /* If above 0, the hidden state has this size: it is the cell's output times a second packed
     * matrix [size, projection], which follows the first. */
    int64_t projection;
    /* The gates are candidate, input, forget and output; or if 0, input, forget, candidate and
     * output. */
    int64_t candidate_first;
    /* Whether the four biases are followed by the weights of the cell in the input, forget and
     * output gates. */
    int64_t peepholes;
    int64_t gate_activation;
    int64_t candidate_activation;
    int64_t cell_activation;
    int64_t projection_activation;
    float cell_limit; /* bounds on magnitudes, where above 0 */
    float projection_limit;
} pdrt_lstm_shape;

/* `input` is already projected: [rows, directions, 4 * size]. Each direction has its own panels and
 * bias. recurrence.h describes the rest. */
#define pdrt_lstm PDRT_ISA_NAME(pdrt_lstm)
pdrt_status pdrt_lstm(pdrt_context *context, const pdrt_lstm_shape *shape, const int64_t *starts,
                      const int64_t *lengths, const float *input, const float *panels,
                      const float *bias, const float *initial_hidden, const float *initial_cell,
                      float *hidden_history, float *final_hidden, float *cell_history,
                      float *final_cell);

#endif
