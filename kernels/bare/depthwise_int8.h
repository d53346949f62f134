/* Convolution of int8 with one filter for each channel. integers.h says how sums become results.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEPTHWISE_INT8_H
#define PDRT_DEPTHWISE_INT8_H

#include "kernels/bare/layer.h"

typedef pdrt_layer pdrt_depthwise_int8_shape;

/* `weights` is [taps, channels], and `scratch` [taps, 2]. */
pdrt_status pdrt_depthwise_int8(pdrt_context *context, const pdrt_depthwise_int8_shape *layer,
                                const int8_t *input, const int8_t *weights, const int32_t *bias,
                                const int32_t *levels, const void *multipliers,
                                const int8_t *shifts, void *output, int32_t *scratch);

#endif
