/* The Levenshtein distance between pairs of sequences.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_EDIT_DISTANCE_H
#define PDRT_EDIT_DISTANCE_H

#include "runtime/core/step.h"

typedef struct pdrt_edit_distance_shape {
    int64_t sequences;
} pdrt_edit_distance_shape;

/* On each side, sequence s has `lengths[s]` tokens from `starts[s]` on. */
pdrt_status pdrt_edit_distance(pdrt_context *context, const pdrt_edit_distance_shape *shape,
                               const int64_t *left_starts, const int64_t *left_lengths,
                               const int64_t *left, const int64_t *right_starts,
                               const int64_t *right_lengths, const int64_t *right,
                               int64_t *distances);

#endif
