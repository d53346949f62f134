/* The gradient of RoI Align by its feature map.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ROI_ALIGN_GRAD_H
#define PDRT_ROI_ALIGN_GRAD_H

#include "kernels/cpu/roi_align.h"

typedef pdrt_roi_align_shape pdrt_roi_align_grad_shape;

/* A bin without samples gives nothing. */
#define pdrt_roi_align_grad PDRT_ISA_NAME(pdrt_roi_align_grad)
pdrt_status pdrt_roi_align_grad(pdrt_context *context, const pdrt_roi_align_grad_shape *shape,
                                const float *boxes, const int64_t *owners, const float *d_output,
                                float *d_input);

#endif
