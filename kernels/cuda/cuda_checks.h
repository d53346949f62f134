/* Checks of tensors on the device. A failure raises the context's fault, which the next
 * synchronisation reports. The messages must outlive the context.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_CHECKS_H
#define PDRT_CUDA_CHECKS_H

#include "runtime/cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The message's "{}" stand for the first element that is not in [low, high), then those two. */
pdrt_status pdrt_cuda_check_range(pdrt_context *context, const void *integers, int64_t count,
                                  pdrt_element element, int64_t low, int64_t high,
                                  const char *message);

/* As pdrt_check_finite. */
pdrt_status pdrt_cuda_check_finite(pdrt_context *context, const void *reals, int64_t count,
                                   pdrt_element element, const char *what);

#ifdef __cplusplus
}
#endif

#endif
