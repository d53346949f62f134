/* A recurrent layer without gates: state = activation(input + state x weights + bias).
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SIMPLE_RNN_H
#define PDRT_SIMPLE_RNN_H

#include "kernels/cpu/recurrence.h"

typedef struct pdrt_simple_rnn_shape {
    pdrt_walk walk;
    int64_t size;
    int64_t activation;
} pdrt_simple_rnn_shape;

/* `input` is already projected: [rows, directions, size]. Each direction has its own panels and
 * bias. recurrence.h describes the rest. */
#define pdrt_simple_rnn PDRT_ISA_NAME(pdrt_simple_rnn)
pdrt_status pdrt_simple_rnn(pdrt_context *context, const pdrt_simple_rnn_shape *shape,
                            const int64_t *starts, const int64_t *lengths, const float *input,
                            const float *panels, const float *bias, const float *initial,
                            float *history, float *final);

#endif
