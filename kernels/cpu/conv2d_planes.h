/* A network's first convolution, when its filters fill no more than one vector.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CONV2D_PLANES_H
#define PDRT_CONV2D_PLANES_H

#include "kernels/cpu/conv2d.h"

#include <stdbool.h>

#define pdrt_suits_planes PDRT_ISA_NAME(pdrt_suits_planes)
bool pdrt_suits_planes(const pdrt_conv2d_shape *shape);

/* As pdrt_conv2d, for a shape that suits it and has some output. */
#define pdrt_convolve_planes PDRT_ISA_NAME(pdrt_convolve_planes)
pdrt_status pdrt_convolve_planes(pdrt_context *context, const pdrt_conv2d_shape *shape,
                                 const float *input, const float *panels, float *output,
                                 const pdrt_epilogue *epilogue);

#endif
