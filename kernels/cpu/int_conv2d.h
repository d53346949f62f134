/* Convolution and dense layers on 8-bit integers, channels last. See int_levels.h.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_CONV2D_H
#define PDRT_INT_CONV2D_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

#define PDRT_INT_PANEL 16

/* The kernel multiplies inputs less this level. Most then lie within 64 of 0, whether the tensor
 * is of both signs or of one. */
#define PDRT_INT_CENTRE(zero) ((zero) < -64 ? -64 : (zero) > 64 ? 64 : (zero))

typedef struct pdrt_int_conv2d_shape {
    int64_t batch;
    int64_t channels;
    int64_t filters;
    int64_t groups;
    pdrt_window window;
} pdrt_int_conv2d_shape;
typedef pdrt_int_conv2d_shape pdrt_int_conv2d_real_shape;
typedef pdrt_int_conv2d_shape pdrt_int_conv2d_real_quantize_shape;

/* [batch, height, width, channels] -> [batch, output height, output width, filters]
 *
 * A filter's depth runs over the kernel's rows, its columns and its group's channels. `panels` is
 * [groups, ceil(filters / groups / 16), ceil(depth / 4), 16, 4], padded with weights of 0, and
 * holds each weight plus 128. Each bias has had (centre - input zero) * its filter's sum added. */
#define pdrt_int_conv2d PDRT_ISA_NAME(pdrt_int_conv2d)
pdrt_status pdrt_int_conv2d(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                            const int8_t *input, const uint8_t *panels, const int32_t *bias,
                            const int32_t *levels, const int32_t *multipliers, const int8_t *shifts,
                            int8_t *output);

/* The same, but each result is its sum times its filter's scale. */
#define pdrt_int_conv2d_real PDRT_ISA_NAME(pdrt_int_conv2d_real)
pdrt_status pdrt_int_conv2d_real(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                                 const int8_t *input, const uint8_t *panels, const int32_t *bias,
                                 const int32_t *levels, const float *scales, float *output,
                                 const pdrt_epilogue *epilogue);

/* The same again, with the reals quantized after the epilogue. */
#define pdrt_int_conv2d_real_quantize PDRT_ISA_NAME(pdrt_int_conv2d_real_quantize)
pdrt_status pdrt_int_conv2d_real_quantize(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                                          const int8_t *input, const uint8_t *panels,
                                          const int32_t *bias, const int32_t *levels,
                                          const float *scales, const float *grid_scale,
                                          const int32_t *grid_levels, int8_t *output,
                                          const pdrt_epilogue *epilogue);

#endif
