/* Counts the chunks that inferred and true tags mark, and those on which they agree.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_COUNT_CHUNKS_H
#define PDRT_COUNT_CHUNKS_H

#include "runtime/core/step.h"

/* A label is type * tags + tag. The type after the last means outside any chunk. The other fields
 * give the tag that marks each place in a chunk, or -1 if the scheme has none. */
typedef struct pdrt_count_chunks_shape {
    int64_t sequences;
    int64_t types;
    int64_t excluded; /* the number of types that do not count */
    int64_t tags;
    int64_t begin;
    int64_t end;
    int64_t single;
} pdrt_count_chunks_shape;

/* Sequence s has `lengths[s]` labels from `starts[s]` on. counts[3] receives the inferred, the true
 * and the correct chunks. A label beyond the one for outside is an error. */
pdrt_status pdrt_count_chunks(pdrt_context *context, const pdrt_count_chunks_shape *shape,
                              const int64_t *starts, const int64_t *lengths,
                              const int64_t *inferred, const int64_t *truth,
                              const int64_t *excluded, int64_t *counts);

#endif
