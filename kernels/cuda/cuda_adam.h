/* A step of Adam or AdamW. All is as in kernels/cpu/adam.h, on the device.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_ADAM_H
#define PDRT_CUDA_ADAM_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pdrt_cuda_adam_shape {
    int64_t rows;
    int64_t width;
    int64_t sparse; /* the gradient has only `given` rows, those that the rising `ids` name */
    int64_t given;
    int64_t lazy; /* the other rows keep their moments; otherwise their gradient is zero */
    int64_t unbiased_epsilon;
    double decay;
} pdrt_cuda_adam_shape;

/* The last three pointers may be the first three. Those from `rate` on hold one number each. */
pdrt_status pdrt_cuda_adam(pdrt_context *context, const pdrt_cuda_adam_shape *shape,
                           const float *table, const float *first, const float *second,
                           const float *gradient, const int64_t *ids, const float *rate,
                           const float *beta1, const float *beta2, const float *epsilon,
                           const float *beta1_power, const float *beta2_power, float *next_table,
                           float *next_first, float *next_second);

#ifdef __cplusplus
}
#endif

#endif
