/* Adds up the parts that ranks have sent, with the rounding that the host's exchange has.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_BLEND_H
#define PDRT_CUDA_BLEND_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `parcels` is [ranks, count]. That of a rank whose factor is 0 is not read. */
pdrt_status pdrt_cuda_blend(pdrt_context *context, int ranks, int64_t count, const double *factors,
                            const float *parcels, float *result);

#ifdef __cplusplus
}
#endif

#endif
