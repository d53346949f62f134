/* The gradient of the loss of connectionist temporal classification.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CTC_LOSS_GRAD_H
#define PDRT_CTC_LOSS_GRAD_H

#include "kernels/cpu/ctc_loss.h"

typedef pdrt_ctc_loss_shape pdrt_ctc_loss_grad_shape;

/* pdrt_ctc_loss has checked the labels. */
pdrt_status pdrt_ctc_loss_grad(pdrt_context *context, const pdrt_ctc_loss_grad_shape *shape,
                               const int64_t *starts, const int64_t *lengths, const float *logits,
                               const int64_t *label_starts, const int64_t *label_lengths,
                               const int64_t *labels, const float *d_losses, float *d_logits);

#endif
