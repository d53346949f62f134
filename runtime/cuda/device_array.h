/* The functions of array.h, for items whose elements are on the device. The array itself is the
 * host's, and knows their types and shapes.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_ARRAY_H
#define PDRT_DEVICE_ARRAY_H

#include "runtime/core/array.h"

pdrt_status pdrt_cuda_array_write(pdrt_context *context, pdrt_array *array, int64_t index,
                                  pdrt_element element, int rank, const int64_t *shape,
                                  const void *data);
pdrt_status pdrt_cuda_array_read(pdrt_context *context, const pdrt_array *array, int64_t index,
                                 int chunk, pdrt_element element, int rank, int64_t *shape,
                                 const void **data);
pdrt_status pdrt_cuda_array_take(pdrt_context *context, pdrt_array *array, int64_t index, int chunk,
                                 pdrt_element element, int rank, int64_t *shape, const void **data);
pdrt_status pdrt_cuda_array_join(pdrt_context *context, const pdrt_array *array, int axis,
                                 int stack, int chunk, pdrt_element element, int rank,
                                 int64_t *shape, const void **data);

#endif
