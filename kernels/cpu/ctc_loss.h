/* The loss of connectionist temporal classification.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CTC_LOSS_H
#define PDRT_CTC_LOSS_H

#include "runtime/core/step.h"

typedef struct pdrt_ctc_loss_shape {
    int64_t rows;
    int64_t sequences;
    int64_t stride;
    int64_t classes;
    int64_t blank; /* one of the classes */
} pdrt_ctc_loss_shape;

/* Step p of sequence s is row starts[s] + p * stride of logits[rows, classes]. Its labels lie side
 * by side. Each loss is the negative log-likelihood of the labels; as in warp-ctc, it is 0 if the
 * sequence is too short for them. A label that is no class is an error. */
pdrt_status pdrt_ctc_loss(pdrt_context *context, const pdrt_ctc_loss_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *logits,
                          const int64_t *label_starts, const int64_t *label_lengths,
                          const int64_t *labels, float *losses);

#endif
