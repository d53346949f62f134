/* The forward algorithm of CTC.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/ctc_loss.h"

#include "kernels/cpu/ctc_lattice.h"

static double sequence_loss(const pdrt_ctc_loss_shape *shape, const pdrt_lattice *lattice,
                            const float *logits, int64_t steps, double *alpha) {
    pdrt_lattice_start(lattice, alpha);
    for (int64_t p = 0; p < steps; p++) {
        pdrt_lattice_step(lattice, logits + p * shape->stride * shape->classes, shape->classes,
                          alpha, alpha);
    }
    return -pdrt_lattice_end(lattice, alpha);
}

pdrt_status pdrt_ctc_loss(pdrt_context *context, const pdrt_ctc_loss_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *logits,
                          const int64_t *label_starts, const int64_t *label_lengths,
                          const int64_t *labels, float *losses) {
    for (int64_t s = 0; s < shape->sequences; s++) {
        const int64_t *own = labels + label_starts[s];
        const int64_t count = label_lengths[s];
        const pdrt_lattice lattice = {own, 2 * count, shape->blank};
        for (int64_t i = 0; i < count; i++) {
            if (own[i] < 0 || own[i] >= shape->classes) {
                return pdrt_fail(context, PDRT_BAD_INPUT, "a label is {}, but there are {} classes",
                                 (const int64_t[]){own[i], shape->classes});
            }
        }
        losses[s] = 0;
        if (pdrt_lattice_fits(&lattice, lengths[s])) {
            void *alpha = NULL;
            PDRT_TRY(pdrt_workspace(context, (2 * count + 1) * (int64_t)sizeof(double), &alpha));
            losses[s] = (float)sequence_loss(shape, &lattice, logits + starts[s] * shape->classes,
                                             lengths[s], alpha);
        }
    }
    return PDRT_OK;
}
