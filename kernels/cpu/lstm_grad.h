/* The gradient of a layer of long short-term memory cells.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LSTM_GRAD_H
#define PDRT_LSTM_GRAD_H

#include "kernels/cpu/lstm.h"

typedef pdrt_lstm_shape pdrt_lstm_grad_shape;

/* `turned_panels` holds the transpose of each matrix in `panels`, and unwind.h describes the rest.
 * The gradient of a projection is the product of the last two results, which without one are empty:
 * `outputs` [rows, directions, size] went into it, and `d_projected` [rows, directions, projection]
 * is the cotangent of what came out, before its activation. */
#define pdrt_lstm_grad PDRT_ISA_NAME(pdrt_lstm_grad)
pdrt_status pdrt_lstm_grad(pdrt_context *context, const pdrt_lstm_grad_shape *shape,
                           const int64_t *starts, const int64_t *lengths, const float *input,
                           const float *panels, const float *bias, const float *initial_hidden,
                           const float *initial_cell, const float *turned_panels,
                           const float *hidden_history, const float *d_hidden_history,
                           const float *d_final_hidden, const float *cell_history,
                           const float *d_cell_history, const float *d_final_cell, float *d_input,
                           float *previous_hidden, float *d_initial_hidden, float *previous_cell,
                           float *d_initial_cell, float *outputs, float *d_projected);

#endif
