/* Checks on what a caller gives to a run. `input` numbers the input, for the message.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ADMIT_H
#define PDRT_ADMIT_H

#include "runtime/bare/step.h"

/* The sizes that an axis may have: least, least + step, ... up to most. */
typedef struct pdrt_extent {
    int32_t least;
    int32_t most;
    int32_t step;
} pdrt_extent;

pdrt_status pdrt_admit_call(pdrt_context *context, const void *inputs, const void *outputs);
pdrt_status pdrt_admit_data(pdrt_context *context, int input, const void *data,
                            size_t element_bytes);
pdrt_status pdrt_admit_shape(pdrt_context *context, int input, int rank, const int32_t *shape,
                             const pdrt_extent *allowed);
/* Each level may have up to `most_sequences`. */
pdrt_status pdrt_admit_lod(pdrt_context *context, int input, int levels, const pdrt_offsets *lod,
                           int32_t rows, int32_t most_sequences);

#endif
