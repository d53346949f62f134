/* A recurrent layer without gates, and its gradient. All is as in kernels/cpu/simple_rnn.h and
 * simple_rnn_grad.h, on the device.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_SIMPLE_RNN_H
#define PDRT_CUDA_SIMPLE_RNN_H

#include "kernels/cuda/cuda_recurrence.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_simple_rnn_shape {
    pdrt_cuda_walk walk;
    int64_t size;
    int64_t activation;
} pdrt_cuda_simple_rnn_shape;

typedef pdrt_cuda_simple_rnn_shape pdrt_cuda_simple_rnn_grad_shape;

pdrt_status pdrt_cuda_simple_rnn(pdrt_context *context, const pdrt_cuda_simple_rnn_shape *shape,
                                 const int64_t *starts, const int64_t *lengths, const float *input,
                                 const float *panels, const float *bias, const float *initial,
                                 float *history, float *final_state);

pdrt_status
pdrt_cuda_simple_rnn_grad(pdrt_context *context, const pdrt_cuda_simple_rnn_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *input,
                          const float *panels, const float *bias, const float *initial,
                          const float *turned_panels, const float *history, const float *d_history,
                          const float *d_final, float *d_input, float *previous, float *d_initial);

#ifdef __cplusplus
}
#endif

#endif
