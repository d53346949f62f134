/* Normalisation along the last axis.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LAYER_NORM_H
#define PDRT_LAYER_NORM_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_layer_norm_shape {
    int64_t rows;
    int64_t columns;
    double epsilon;
} pdrt_layer_norm_shape;

/* output = (input - mean) / sqrt(variance + epsilon) * scale + bias, with a scale and a bias per
 * column. `output` may be `input`. */
#define pdrt_layer_norm PDRT_ISA_NAME(pdrt_layer_norm)
pdrt_status pdrt_layer_norm(pdrt_context *context, const pdrt_layer_norm_shape *shape,
                            const float *input, const float *scale, const float *bias,
                            float *output);

#endif
