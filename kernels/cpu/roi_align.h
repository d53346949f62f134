/* RoI Align: each region is cut into bins, and each bin is the mean of bilinear samples.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ROI_ALIGN_H
#define PDRT_ROI_ALIGN_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_roi_align_shape {
    int64_t images; /* for the gradient alone */
    int64_t regions;
    int64_t channels;
    int64_t image[2]; /* the height, then the width */
    int64_t bins[2];
    int64_t samples; /* along each axis of a bin; with 0, one for each pixel, rounded up */
    int64_t aligned; /* pixels are centred on halves, and a region may be smaller than one */
    double scale;    /* from the units of the boxes to pixels */
} pdrt_roi_align_shape;

/* [images, image..., channels] -> [regions, bins..., channels]. `owners` has the image of each box.
 * A sample more than a pixel outside the image is 0. A bin without samples is a NaN: that of an
 * empty or inverted box under `aligned`, or of one that is not finite or absurdly large. */
#define pdrt_roi_align PDRT_ISA_NAME(pdrt_roi_align)
pdrt_status pdrt_roi_align(pdrt_context *context, const pdrt_roi_align_shape *shape,
                           const float *input, const float *boxes, const int64_t *owners,
                           float *output);

#endif
