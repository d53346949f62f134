/* The gradient of a recurrent layer without gates.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SIMPLE_RNN_GRAD_H
#define PDRT_SIMPLE_RNN_GRAD_H

#include "kernels/cpu/simple_rnn.h"

typedef pdrt_simple_rnn_shape pdrt_simple_rnn_grad_shape;

/* `turned_panels` holds the transpose of each matrix in `panels`, and unwind.h describes the rest.
 */
#define pdrt_simple_rnn_grad PDRT_ISA_NAME(pdrt_simple_rnn_grad)
pdrt_status pdrt_simple_rnn_grad(pdrt_context *context, const pdrt_simple_rnn_grad_shape *shape,
                                 const int64_t *starts, const int64_t *lengths, const float *input,
                                 const float *panels, const float *bias, const float *initial,
                                 const float *turned_panels, const float *history,
                                 const float *d_history, const float *d_final, float *d_input,
                                 float *previous, float *d_initial);

#endif
