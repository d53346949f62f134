/* Lists each position of a vector as many times as the vector says.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/repeat_positions.h"

pdrt_status pdrt_repeat_positions(pdrt_context *context, const pdrt_repeat_positions_shape *shape,
                                  const int64_t *counts, int64_t *positions) {
    int64_t written = 0;
    for (int64_t position = 0; position < shape->length; position++) {
        if (counts[position] > shape->total - written) {
            return pdrt_fail(context, PDRT_BAD_INPUT, "the counts add up to more than {}",
                             &shape->total);
        }
        for (int64_t copy = 0; copy < counts[position]; copy++) {
            positions[written++] = position;
        }
    }
    return PDRT_OK;
}
