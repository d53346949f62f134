/* Tensor arrays: growable lists of tensors, each with its own shape.
 *
 * A context owns numbered arrays and keeps their memory between runs. An array has an item at
 * each index below its length; one that was never written is absent. Where the elements are kept on
 * a device, these functions get NULL as `data`, and only record or look up types and shapes.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ARRAY_H
#define PDRT_ARRAY_H

#include "runtime/core/api.h"

typedef struct pdrt_array pdrt_array;

/* Empties the context's array of that number, and returns it. */
pdrt_array *pdrt_array_create(pdrt_context *context, int number);

/* Returns it as the previous run left it. It is empty in a new context. */
pdrt_array *pdrt_array_resume(pdrt_context *context, int number);

int64_t pdrt_array_length(const pdrt_array *array);

/* Nonzero if the item is there. */
int pdrt_array_has(const pdrt_array *array, int64_t index);

/* Drops the items from index `length` on, if there are any. */
void pdrt_array_truncate(pdrt_array *array, int64_t length);

/* Stores a copy of a tensor at `index`, lengthening the array if need be. */
pdrt_status pdrt_array_write(pdrt_context *context, pdrt_array *array, int64_t index,
                             pdrt_element element, int rank, const int64_t *shape,
                             const void *data);

/* The functions below put their result in a chunk and set `data` to it. On entry, `shape` holds
 * the result's extents where they are known and -1 elsewhere. On return it is complete. They fail
 * on an item that is absent, or whose element type, rank or known extents differ. */

pdrt_status pdrt_array_read(pdrt_context *context, const pdrt_array *array, int64_t index,
                            int chunk, pdrt_element element, int rank, int64_t *shape,
                            const void **data);

/* Also removes the item. `shape` must be complete, and an absent item gives zeros. */
pdrt_status pdrt_array_take(pdrt_context *context, pdrt_array *array, int64_t index, int chunk,
                            pdrt_element element, int rank, int64_t *shape, const void **data);

/* Joins all items along `axis`. With `stack`, that is a new axis, so items have `rank - 1`. An
 * empty array gives 0 for each unknown extent. */
pdrt_status pdrt_array_join(pdrt_context *context, const pdrt_array *array, int axis, int stack,
                            int chunk, pdrt_element element, int rank, int64_t *shape,
                            const void **data);

#endif
