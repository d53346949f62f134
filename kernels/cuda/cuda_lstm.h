/* A layer of long short-term memory cells, and its gradient. All is as in kernels/cpu/lstm.h and
 * lstm_grad.h, on the device.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_LSTM_H
#define PDRT_CUDA_LSTM_H

#include "kernels/cuda/cuda_recurrence.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_lstm_shape {
    pdrt_cuda_walk walk;
    int64_t size;            /* of the cell */
    int64_t projection;      /* if above 0, the size of the hidden state */
    int64_t candidate_first; /* or else third, after the input and forget gates */
    int64_t peepholes;       /* whether their weights follow the four biases */
    int64_t gate_activation;
    int64_t candidate_activation;
    int64_t cell_activation;
    int64_t projection_activation;
    float cell_limit; /* bounds on magnitudes, where above 0 */
    float projection_limit;
} pdrt_cuda_lstm_shape;

typedef pdrt_cuda_lstm_shape pdrt_cuda_lstm_grad_shape;

pdrt_status pdrt_cuda_lstm(pdrt_context *context, const pdrt_cuda_lstm_shape *shape,
                           const int64_t *starts, const int64_t *lengths, const float *input,
                           const float *panels, const float *bias, const float *initial_hidden,
                           const float *initial_cell, float *hidden_history, float *final_hidden,
                           float *cell_history, float *final_cell);

pdrt_status pdrt_cuda_lstm_grad(pdrt_context *context, const pdrt_cuda_lstm_shape *shape,
                                const int64_t *starts, const int64_t *lengths, const float *input,
                                const float *panels, const float *bias, const float *initial_hidden,
                                const float *initial_cell, const float *turned_panels,
                                const float *hidden_history, const float *d_hidden_history,
                                const float *d_final_hidden, const float *cell_history,
                                const float *d_cell_history, const float *d_final_cell,
                                float *d_input, float *previous_hidden, float *d_initial_hidden,
                                float *previous_cell, float *d_initial_cell, float *outputs,
                                float *d_projected);

#ifdef __cplusplus
}
#endif

#endif
