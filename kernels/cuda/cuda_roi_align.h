/* RoI Align, and its gradient. All is as in kernels/cpu/roi_align.h and roi_align_grad.h, on the
 * device.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_ROI_ALIGN_H
#define PDRT_CUDA_ROI_ALIGN_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_roi_align_shape {
    int64_t images; /* for the gradient alone */
    int64_t regions;
    int64_t channels;
    int64_t image[2]; /* the height, then the width */
    int64_t bins[2];
    int64_t samples; /* along each axis of a bin; with 0, one for each pixel, rounded up */
    int64_t aligned; /* pixels are centred on halves, and a region may be smaller than one */
    double scale;    /* from the units of the boxes to pixels */
} pdrt_cuda_roi_align_shape;

typedef pdrt_cuda_roi_align_shape pdrt_cuda_roi_align_grad_shape;

pdrt_status pdrt_cuda_roi_align(pdrt_context *context, const pdrt_cuda_roi_align_shape *shape,
                                const float *input, const float *boxes, const int64_t *owners,
                                float *output);

pdrt_status pdrt_cuda_roi_align_grad(pdrt_context *context,
                                     const pdrt_cuda_roi_align_grad_shape *shape,
                                     const float *boxes, const int64_t *owners,
                                     const float *d_output, float *d_input);

#ifdef __cplusplus
}
#endif

#endif
