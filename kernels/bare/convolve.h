/* Convolution of floats, in any groups, with no memory beyond its result.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CONVOLVE_H
#define PDRT_CONVOLVE_H

#include "kernels/bare/layer.h"
#include "kernels/cpu/epilogue.h"

typedef pdrt_layer pdrt_convolve_shape;

/* `weights` is [taps, channels / groups, filters]. */
pdrt_status pdrt_convolve(pdrt_context *context, const pdrt_convolve_shape *layer,
                          const float *input, const float *weights, float *output,
                          const pdrt_epilogue *epilogue);

#endif
