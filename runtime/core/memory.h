/* Where generated steps keep their tensors.
 *
 * A context owns numbered chunks. Each is aligned to 64, is never NULL, grows on request and is
 * kept between runs, so a warm run allocates nothing. Growing one does not move another.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_MEMORY_H
#define PDRT_MEMORY_H

#include "runtime/core/api.h"

/* The product of `count` factors. It is 0 if one is 0, and otherwise saturates at INT64_MAX, which
 * no allocation satisfies. A negative factor also gives INT64_MAX. */
int64_t pdrt_product(int count, const int64_t *factors);
#define PDRT_PRODUCT(...)                                                                          \
    pdrt_product((int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)),                  \
                 (const int64_t[]){__VA_ARGS__})

/* Makes a chunk hold at least `bytes`, with undefined contents. */
pdrt_status pdrt_reserve(pdrt_context *context, int chunk, int64_t bytes, char **memory);

/* Lays out the buffers of a segment, whose sizes are known only now, in a chunk.
 *
 * `plan` has an entry for each buffer, in an order in which those below come first:
 *     the index of its size in `sizes`, the number of buffers directly below it, their indices.
 * A buffer starts at the first multiple of 64 past all of those. `offsets` receives the starts. */
pdrt_status pdrt_reserve_plan(pdrt_context *context, int chunk, int buffer_count,
                              const int32_t *plan, const int64_t *sizes, int64_t *offsets,
                              char **memory);
/* The same without the memory. It returns the bytes that the buffers need. */
int64_t pdrt_lay_out(int buffer_count, const int32_t *plan, const int64_t *sizes, int64_t *offsets);

/* Copies `bytes` from `data` into a chunk, and sets `kept` to the copy. `data` lies outside it. */
pdrt_status pdrt_keep(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                      const void **kept);

/* Like pdrt_keep, for a value that a loop carries. It alternates between chunks `chunk` and
 * `chunk + 1`, using the one that `*kept` does not point to. The previous value thus stays intact
 * while the other carried values are copied. One that was updated in place is not copied. */
pdrt_status pdrt_carry(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                       const void **kept);

#endif
