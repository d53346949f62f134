/* A layer of gated recurrent units, and its gradient. All is as in kernels/cpu/gru.h and
 * gru_grad.h, on the device.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_GRU_H
#define PDRT_CUDA_GRU_H

#include "kernels/cuda/cuda_recurrence.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_gru_shape {
    pdrt_cuda_walk walk;
    int64_t size;
    /* If 0, the gates are update, reset and candidate, and the reset gate scales the state.
     * Otherwise they are reset, update and candidate, and it scales the state's product. */
    int64_t resets_product;
    int64_t update_keeps; /* whether the update gate weighs the old state, not the candidate */
    int64_t gate_activation;
    int64_t candidate_activation;
} pdrt_cuda_gru_shape;

typedef pdrt_cuda_gru_shape pdrt_cuda_gru_grad_shape;

pdrt_status pdrt_cuda_gru(pdrt_context *context, const pdrt_cuda_gru_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *input,
                          const float *panels, const float *bias, const float *initial,
                          float *history, float *final_state);

pdrt_status pdrt_cuda_gru_grad(pdrt_context *context, const pdrt_cuda_gru_shape *shape,
                               const int64_t *starts, const int64_t *lengths, const float *input,
                               const float *panels, const float *bias, const float *initial,
                               const float *turned_panels, const float *history,
                               const float *d_history, const float *d_final, float *d_input,
                               float *previous, float *d_initial, float *candidate_rows);

#ifdef __cplusplus
}
#endif

#endif
