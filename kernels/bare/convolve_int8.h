/* Convolution of int8, in any groups. integers.h says how sums become results.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CONVOLVE_INT8_H
#define PDRT_CONVOLVE_INT8_H

#include "kernels/bare/layer.h"

typedef pdrt_layer pdrt_convolve_int8_shape;

/* The kernel takes this many pixels at once, and a patch's depth in steps of up to that many. */
enum { PDRT_BLOCK_PIXELS = 4, PDRT_DEPTH_STEP = 16 };

/* `weights` is [filters, taps, channels / groups], and then a step of padding. The bias has the
 * input's zero folded in. For each element of a patch, with the depth rounded up to a step,
 * `scratch` has a byte, and two more for each pixel of a block or of the output, if that is less.
 */
pdrt_status pdrt_convolve_int8(pdrt_context *context, const pdrt_convolve_int8_shape *layer,
                               const int8_t *input, const int8_t *weights, const int32_t *bias,
                               const int32_t *levels, const void *multipliers, const int8_t *shifts,
                               void *output, int32_t *scratch);

#endif
