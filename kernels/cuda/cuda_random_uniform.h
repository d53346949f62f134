/* Counter-based random numbers: the very ones that kernels/cpu/random_uniform.h gives.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_RANDOM_UNIFORM_H
#define PDRT_CUDA_RANDOM_UNIFORM_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_random_uniform_shape {
    int64_t count;
    int64_t key;
} pdrt_cuda_random_uniform_shape;

/* Fills `numbers` from [0, 1). Its launch differs from step to step, so no graph may hold it. */
pdrt_status pdrt_cuda_random_uniform(pdrt_context *context,
                                     const pdrt_cuda_random_uniform_shape *shape,
                                     const int64_t *iteration, double *numbers);

#ifdef __cplusplus
}
#endif

#endif
