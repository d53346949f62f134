/* The backward algorithm of CTC. The gradient of a logit is its class's probability, less the share
 * of the paths that use that class there.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/ctc_loss_grad.h"

#include "kernels/cpu/ctc_lattice.h"
#include "runtime/core/memory.h"

/* `alpha` has room for a row of states before the first step and after each. */
static void sweep_sequence(const pdrt_ctc_loss_shape *shape, const pdrt_lattice *lattice,
                           int64_t steps, const float *logits, float d_loss, float *d_logits,
                           double *alpha) {
    const int64_t states = lattice->last + 1;
    const int64_t stride = shape->stride * shape->classes;
    pdrt_lattice_start(lattice, alpha);
    for (int64_t p = 0; p < steps; p++) {
        pdrt_lattice_step(lattice, logits + p * stride, shape->classes, alpha + p * states,
                          alpha + (p + 1) * states);
    }
    const double likelihood = pdrt_lattice_end(lattice, alpha + steps * states);
    double *beta = alpha; /* the row before the first step is no longer needed */
    for (int64_t state = 0; state < states; state++) {
        beta[state] = state + 2 >= states ? 0 : -INFINITY;
    }
    for (int64_t p = steps - 1; p >= 0; p--) {
        const float *row = logits + p * stride;
        const double normaliser = pdrt_log_sum_exp(row, shape->classes);
        for (int64_t c = 0; c < shape->classes; c++) {
            d_logits[p * stride + c] = d_loss * expf((float)(row[c] - normaliser));
        }
        for (int64_t state = 0; state < states; state++) {
            const int64_t symbol = pdrt_lattice_class(lattice, state);
            d_logits[p * stride + symbol] -=
                d_loss * (float)exp(alpha[(p + 1) * states + state] + beta[state] - likelihood);
            beta[state] += row[symbol] - normaliser;
        }
        for (int64_t state = 0; state + 1 < states; state++) {
            beta[state] = pdrt_log_add(beta[state], beta[state + 1]);
            if (state + 2 < states && pdrt_lattice_skips(lattice, state + 2)) {
                beta[state] = pdrt_log_add(beta[state], beta[state + 2]);
            }
        }
    }
}

pdrt_status pdrt_ctc_loss_grad(pdrt_context *context, const pdrt_ctc_loss_grad_shape *shape,
                               const int64_t *starts, const int64_t *lengths, const float *logits,
                               const int64_t *label_starts, const int64_t *label_lengths,
                               const int64_t *labels, const float *d_losses, float *d_logits) {
    for (int64_t i = 0; i < shape->rows * shape->classes; i++) {
        d_logits[i] = 0;
    }
    for (int64_t s = 0; s < shape->sequences; s++) {
        const pdrt_lattice lattice = {labels + label_starts[s], 2 * label_lengths[s], shape->blank};
        const int64_t first = starts[s] * shape->classes;
        if (pdrt_lattice_fits(&lattice, lengths[s])) {
            void *alpha = NULL;
            PDRT_TRY(pdrt_workspace(
                context, PDRT_PRODUCT(lengths[s] + 1, lattice.last + 1, (int64_t)sizeof(double)),
                &alpha));
            sweep_sequence(shape, &lattice, lengths[s], logits + first, d_losses[s],
                           d_logits + first, alpha);
        }
    }
    return PDRT_OK;
}
