/* The likeliest tags of each sequence under a linear-chain CRF.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_VITERBI_H
#define PDRT_VITERBI_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_viterbi_shape {
    int64_t rows;
    int64_t sequences;
    int64_t tags; /* at least 1 */
} pdrt_viterbi_shape;

/* Sequence s has `lengths[s]` rows of emission[rows, tags], from `starts[s]` on. `first` and `last`
 * score its outer tags, and moves[i, j] a tag j after a tag i. Ties go to the lower tag. path[rows]
 * is 0 outside the sequences, and scores[sequences] is 0 for an empty one. */
#define pdrt_viterbi PDRT_ISA_NAME(pdrt_viterbi)
pdrt_status pdrt_viterbi(pdrt_context *context, const pdrt_viterbi_shape *shape,
                         const int64_t *starts, const int64_t *lengths, const float *emission,
                         const float *first, const float *last, const float *moves, int64_t *path,
                         float *scores);

#endif
