/* Selection by insertion into the result, which needs no other memory.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/top_k.h"

enum { KEY_FLOAT = 0 };

/* NaNs are equal, and above infinity. */
static int is_less(const pdrt_top_k_shape *shape, const void *input, int64_t left, int64_t right) {
    if (shape->key_type != KEY_FLOAT) {
        return ((const int64_t *)input)[left] < ((const int64_t *)input)[right];
    }
    const float *reals = input;
    return reals[left] == reals[left] && !(reals[left] >= reals[right]);
}

pdrt_status pdrt_top_k(pdrt_context *context, const pdrt_top_k_shape *shape, const void *input,
                       int64_t *positions) {
    (void)context;
    for (int64_t row = 0; row < shape->rows; row++, positions += shape->kept) {
        const int64_t start = row * shape->length;
        for (int64_t position = 0; position < shape->length; position++) {
            int64_t rank = position < shape->kept ? position : shape->kept;
            for (; rank > 0; rank--) {
                const int64_t rival = start + positions[rank - 1];
                if (!(shape->largest ? is_less(shape, input, rival, start + position)
                                     : is_less(shape, input, start + position, rival))) {
                    break;
                }
                if (rank < shape->kept) {
                    positions[rank] = positions[rank - 1];
                }
            }
            if (rank < shape->kept) {
                positions[rank] = position;
            }
        }
    }
    return PDRT_OK;
}
