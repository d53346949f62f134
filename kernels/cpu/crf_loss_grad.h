/* The gradient of the loss of a linear-chain CRF.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CRF_LOSS_GRAD_H
#define PDRT_CRF_LOSS_GRAD_H

#include "kernels/cpu/crf_loss.h"

typedef pdrt_crf_loss_shape pdrt_crf_loss_grad_shape;

/* pdrt_crf_loss has checked the labels, and given `alpha`. */
pdrt_status pdrt_crf_loss_grad(pdrt_context *context, const pdrt_crf_loss_grad_shape *shape,
                               const int64_t *starts, const int64_t *lengths, const float *emission,
                               const float *transition, const int64_t *labels, const float *alpha,
                               const float *d_losses, float *d_emission, float *d_transition);

#endif
