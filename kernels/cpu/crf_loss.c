/* The forward algorithm of a linear-chain CRF, on probabilities that are rescaled at each step.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/crf_loss.h"

#include "kernels/cpu/crf_rows.h"

/* Weighs a row of `alpha` by its emission, makes it sum to 1, and returns the log of the factor. */
static double emit(int64_t tags, const float *emission, float *alpha) {
    const float largest = pdrt_crf_emit(alpha, alpha, emission, tags);
    float total = 0;
    for (int64_t tag = 0; tag < tags; tag++) {
        total += alpha[tag];
    }
    for (int64_t tag = 0; tag < tags; tag++) {
        alpha[tag] /= total;
    }
    return (double)largest + logf(total);
}

/* The log of the total weight of all paths. */
static double log_partition(int64_t tags, int64_t length, const float *emission,
                            const float *weights, float *alpha) {
    for (int64_t tag = 0; tag < tags; tag++) {
        alpha[tag] = weights[PDRT_CRF_FIRST * tags + tag];
    }
    double logarithm = emit(tags, emission, alpha);
    for (int64_t p = 1; p < length; p++, alpha += tags) {
        pdrt_crf_move(alpha + tags, alpha, weights + PDRT_CRF_MOVES * tags, tags);
        logarithm += emit(tags, emission + p * tags, alpha + tags);
    }
    return logarithm + logf(pdrt_crf_dot(alpha, weights + PDRT_CRF_LAST * tags, tags));
}

static double path_score(int64_t tags, int64_t length, const float *emission,
                         const float *transition, const int64_t *labels) {
    double score = transition[PDRT_CRF_LAST * tags + labels[length - 1]];
    for (int64_t p = 0; p < length; p++) {
        score += transition[(p == 0 ? PDRT_CRF_FIRST : PDRT_CRF_MOVES + labels[p - 1]) * tags +
                            labels[p]];
        score += emission[p * tags + labels[p]];
    }
    return score;
}

pdrt_status pdrt_crf_loss(pdrt_context *context, const pdrt_crf_loss_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *emission,
                          const float *transition, const int64_t *labels, float *losses,
                          float *alpha) {
    const int64_t tags = shape->tags;
    void *memory = NULL;
    PDRT_TRY(
        pdrt_workspace(context, (PDRT_CRF_MOVES + tags) * tags * (int64_t)sizeof(float), &memory));
    float *weights = memory;
    for (int64_t i = 0; i < (PDRT_CRF_MOVES + tags) * tags; i++) {
        weights[i] = expf(transition[i]);
    }
    for (int64_t i = 0; i < shape->rows * tags; i++) {
        alpha[i] = 0;
    }
    for (int64_t s = 0; s < shape->sequences; s++) {
        const int64_t start = starts[s];
        for (int64_t row = start; row < start + lengths[s]; row++) {
            if (labels[row] < 0 || labels[row] >= tags) {
                return pdrt_fail(context, PDRT_BAD_INPUT, "a label is {}, but there are {} tags",
                                 (const int64_t[]){labels[row], tags});
            }
        }
        losses[s] = 0;
        if (lengths[s] > 0) {
            const float *rows = emission + start * tags;
            losses[s] =
                (float)(log_partition(tags, lengths[s], rows, weights, alpha + start * tags) -
                        path_score(tags, lengths[s], rows, transition, labels + start));
        }
    }
    return PDRT_OK;
}
