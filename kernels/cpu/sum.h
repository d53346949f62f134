/* Sums along one axis.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SUM_H
#define PDRT_SUM_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_sum_shape {
    int64_t outer;
    int64_t length;
    int64_t inner;
} pdrt_sum_shape;

/* [outer, length, inner] -> [outer, inner] */
#define pdrt_sum PDRT_ISA_NAME(pdrt_sum)
pdrt_status pdrt_sum(pdrt_context *context, const pdrt_sum_shape *shape, const float *input,
                     float *output);

#endif
