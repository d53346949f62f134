/* Reals to 8-bit levels. See int_levels.h.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_QUANTIZE_H
#define PDRT_QUANTIZE_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_quantize_shape {
    int64_t count;
} pdrt_quantize_shape;

#define pdrt_quantize PDRT_ISA_NAME(pdrt_quantize)
pdrt_status pdrt_quantize(pdrt_context *context, const pdrt_quantize_shape *shape,
                          const float *input, const float *scale, const int32_t *levels,
                          int8_t *output);

/* Makes `count` whole vectors of bytes, `step` bytes apart. They may overwrite the input. */
#define pdrt_quantize_vectors PDRT_ISA_NAME(pdrt_quantize_vectors)
void pdrt_quantize_vectors(const float *input, int64_t count, const float *scale,
                           const int32_t *levels, int8_t *output, int64_t step);

#endif
