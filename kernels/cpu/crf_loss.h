/* The negative log-likelihood of given tags under a linear-chain CRF.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CRF_LOSS_H
#define PDRT_CRF_LOSS_H

#include "runtime/core/step.h"

typedef struct pdrt_crf_loss_shape {
    int64_t rows;
    int64_t sequences;
    int64_t tags; /* at least 1 */
} pdrt_crf_loss_shape;

/* Sequence s has `lengths[s]` rows of emission[rows, tags] and labels[rows], from `starts[s]` on.
 * transition[tags + 2, tags] scores the first tag, the last tag, and then each move. `alpha` is
 * shaped like `emission`: the probability of each tag given the rows up to its own, and 0 outside
 * the sequences. The loss of an empty sequence is 0. A label that is no tag is an error. */
pdrt_status pdrt_crf_loss(pdrt_context *context, const pdrt_crf_loss_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *emission,
                          const float *transition, const int64_t *labels, float *losses,
                          float *alpha);

#endif
