/* Lists each position of a vector as many times as the vector says.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_REPEAT_POSITIONS_H
#define PDRT_REPEAT_POSITIONS_H

#include "runtime/core/step.h"

typedef struct pdrt_repeat_positions_shape {
    int64_t length;
    int64_t total;
} pdrt_repeat_positions_shape;

/* [length] -> [total]. The counts are not negative. Fails if they add up to more than `total`. */
pdrt_status pdrt_repeat_positions(pdrt_context *context, const pdrt_repeat_positions_shape *shape,
                                  const int64_t *counts, int64_t *positions);

#endif
