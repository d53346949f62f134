/* The forward algorithm of CTC, on logarithms. Its states are the labels, with a blank before,
 * between and after them.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/ctc_loss.h"

#include <math.h>

static double log_add(double a, double b) {
    const double larger = a > b ? a : b;
    return larger == -INFINITY ? a + b : larger + log1p(exp(-fabs(a - b)));
}

static double log_sum_exp(const float *logits, int64_t classes) {
    float largest = logits[0];
    for (int64_t c = 1; c < classes; c++) {
        largest = logits[c] > largest ? logits[c] : largest;
    }
    double total = 0;
    for (int64_t c = 0; c < classes; c++) {
        total += expf(logits[c] - largest);
    }
    return largest + log(total);
}

static double sequence_loss(const pdrt_ctc_loss_shape *shape, const float *logits, int64_t steps,
                            const int64_t *labels, int64_t label_count, double *alpha) {
    const int64_t last = 2 * label_count;
    for (int64_t state = 0; state <= last; state++) {
        alpha[state] = state == 0 ? 0 : -INFINITY;
    }
    for (int64_t p = 0; p < steps; p++) {
        const float *row = logits + p * shape->stride * shape->classes;
        const double normaliser = log_sum_exp(row, shape->classes);
        for (int64_t state = last; state >= 0; state--) {
            const int64_t symbol = state % 2 ? labels[state / 2] : shape->blank;
            double sum = state > 0 ? log_add(alpha[state], alpha[state - 1]) : alpha[state];
            if (state > 2 && symbol != shape->blank && symbol != labels[state / 2 - 1]) {
                sum = log_add(sum, alpha[state - 2]);
            }
            alpha[state] = sum + row[symbol] - normaliser;
        }
    }
    return -(last > 0 ? log_add(alpha[last], alpha[last - 1]) : alpha[last]);
}

pdrt_status pdrt_ctc_loss(pdrt_context *context, const pdrt_ctc_loss_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *logits,
                          const int64_t *label_starts, const int64_t *label_lengths,
                          const int64_t *labels, float *losses) {
    for (int64_t s = 0; s < shape->sequences; s++) {
        const int64_t *own = labels + label_starts[s];
        const int64_t count = label_lengths[s];
        int64_t needed = count;
        for (int64_t i = 0; i < count; i++) {
            if (own[i] < 0 || own[i] >= shape->classes) {
                return pdrt_fail(context, PDRT_BAD_INPUT, "a label is {}, but there are {} classes",
                                 (const int64_t[]){own[i], shape->classes});
            }
            needed += i > 0 && own[i] == own[i - 1];
        }
        losses[s] = 0;
        if (lengths[s] > 0 && needed <= lengths[s]) {
            void *alpha = NULL;
            PDRT_TRY(pdrt_workspace(context, (2 * count + 1) * (int64_t)sizeof(double), &alpha));
            losses[s] = (float)sequence_loss(shape, logits + starts[s] * shape->classes, lengths[s],
                                             own, count, alpha);
        }
    }
    return PDRT_OK;
}
