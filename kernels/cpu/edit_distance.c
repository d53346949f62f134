/* The Levenshtein distance, keeping one row of its table.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/edit_distance.h"

#include <stddef.h>

static int64_t distance(const int64_t *left, int64_t left_count, const int64_t *right,
                        int64_t right_count, int64_t *row) {
    for (int64_t j = 0; j <= right_count; j++) {
        row[j] = j;
    }
    for (int64_t i = 0; i < left_count; i++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 0; j < right_count; j++) {
            const int64_t replaced = diagonal + (left[i] != right[j]);
            const int64_t skipped = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
            diagonal = row[j + 1];
            row[j + 1] = replaced < skipped ? replaced : skipped;
        }
    }
    return row[right_count];
}

pdrt_status pdrt_edit_distance(pdrt_context *context, const pdrt_edit_distance_shape *shape,
                               const int64_t *left_starts, const int64_t *left_lengths,
                               const int64_t *left, const int64_t *right_starts,
                               const int64_t *right_lengths, const int64_t *right,
                               int64_t *distances) {
    for (int64_t s = 0; s < shape->sequences; s++) {
        void *row = NULL;
        PDRT_TRY(pdrt_workspace(context, (right_lengths[s] + 1) * (int64_t)sizeof(int64_t), &row));
        distances[s] = distance(left + left_starts[s], left_lengths[s], right + right_starts[s],
                                right_lengths[s], row);
    }
    return PDRT_OK;
}
