/* Convolution of each channel with a filter of its own, on 8-bit integers. See int_levels.h.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_DEPTHWISE_H
#define PDRT_INT_DEPTHWISE_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

/* The sum of so many products of 255 and 127 is still below 2^24. */
#define PDRT_INT_DEPTHWISE_MOST_TAPS 512

typedef struct pdrt_int_depthwise_shape {
    int64_t batch;
    int64_t channels;
    pdrt_window window;
} pdrt_int_depthwise_shape;
typedef pdrt_int_depthwise_shape pdrt_int_depthwise_real_shape;
typedef pdrt_int_depthwise_shape pdrt_int_depthwise_real_quantize_shape;

/* [batch, height, width, channels] -> [batch, output height, output width, channels]
 * `filter` is [kernel height, kernel width, channels]. */
#define pdrt_int_depthwise PDRT_ISA_NAME(pdrt_int_depthwise)
pdrt_status pdrt_int_depthwise(pdrt_context *context, const pdrt_int_depthwise_shape *shape,
                               const int8_t *input, const int8_t *filter, const int32_t *bias,
                               const int32_t *levels, const int32_t *multipliers,
                               const int8_t *shifts, int8_t *output);

/* The same, but each result is its sum times its channel's scale. */
#define pdrt_int_depthwise_real PDRT_ISA_NAME(pdrt_int_depthwise_real)
pdrt_status pdrt_int_depthwise_real(pdrt_context *context, const pdrt_int_depthwise_shape *shape,
                                    const int8_t *input, const int8_t *filter, const int32_t *bias,
                                    const int32_t *levels, const float *scales, float *output,
                                    const pdrt_epilogue *epilogue);

/* The same again, with the reals quantized after the epilogue. */
#define pdrt_int_depthwise_real_quantize PDRT_ISA_NAME(pdrt_int_depthwise_real_quantize)
pdrt_status pdrt_int_depthwise_real_quantize(pdrt_context *context,
                                             const pdrt_int_depthwise_shape *shape,
                                             const int8_t *input, const int8_t *filter,
                                             const int32_t *bias, const int32_t *levels,
                                             const float *scales, const float *grid_scale,
                                             const int32_t *grid_levels, int8_t *output,
                                             const pdrt_epilogue *epilogue);

#endif
