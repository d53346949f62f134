/* The gradient of a layer of gated recurrent units.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GRU_GRAD_H
#define PDRT_GRU_GRAD_H

#include "kernels/cpu/gru.h"

typedef pdrt_gru_shape pdrt_gru_grad_shape;

/* `turned_panels` holds the transpose of each matrix in `panels`, and unwind.h describes the rest.
 * `candidate_rows` is shaped like the history. It gets what the candidate's weights multiply, or
 * under `resets_product` the cotangent of that product. */
#define pdrt_gru_grad PDRT_ISA_NAME(pdrt_gru_grad)
pdrt_status pdrt_gru_grad(pdrt_context *context, const pdrt_gru_grad_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *input,
                          const float *panels, const float *bias, const float *initial,
                          const float *turned_panels, const float *history, const float *d_history,
                          const float *d_final, float *d_input, float *previous, float *d_initial,
                          float *candidate_rows);

#endif
