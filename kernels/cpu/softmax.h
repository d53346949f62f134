/* Softmax along the last axis.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SOFTMAX_H
#define PDRT_SOFTMAX_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_softmax_shape {
    int64_t rows;
    int64_t columns;
} pdrt_softmax_shape;

/* As in Paddle, a logit counts as at most 64 below its row's largest. `output` may be `input`. */
#define pdrt_softmax PDRT_ISA_NAME(pdrt_softmax)
pdrt_status pdrt_softmax(pdrt_context *context, const pdrt_softmax_shape *shape, const float *input,
                         float *output);

#endif
