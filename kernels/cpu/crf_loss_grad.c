/* The backward algorithm of a linear-chain CRF. The gradient of a score is how often the model
 * expects it to be used, less how often the labels use it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/crf_loss_grad.h"

#include "kernels/cpu/crf_rows.h"

typedef struct crf_sweep {
    int64_t tags;
    float *weights; /* the exponentials of the transition matrix */
    float *turned;  /* those of the moves, as [to, from] */
    float *pairs;   /* [from, to]: the expected uses of each move, over its weight */
    float *beta;    /* for each tag, the weight of all that may follow it, rescaled */
    float *ahead;   /* the same, with the tag's own emission */
    float *d_transition;
} crf_sweep;

/* Takes `beta` from a row to the one before, whose alpha is given, and counts the moves between.
 * It leaves the dot product of the two at 1. */
static void step_back(const crf_sweep *sweep, const float *emission, const float *alpha,
                      float d_loss) {
    const int64_t tags = sweep->tags;
    pdrt_crf_emit(sweep->ahead, sweep->beta, emission, tags);
    pdrt_crf_move(sweep->beta, sweep->ahead, sweep->turned, tags);
    const float scale = 1 / pdrt_crf_dot(alpha, sweep->beta, tags);
    for (int64_t from = 0; from < tags; from++) {
        pdrt_crf_add(sweep->pairs + from * tags, d_loss * scale * alpha[from], sweep->ahead, tags);
        sweep->beta[from] *= scale;
    }
}

static void sweep_sequence(const crf_sweep *sweep, int64_t length, const float *emission,
                           const int64_t *labels, const float *alpha, float d_loss,
                           float *d_emission) {
    const int64_t tags = sweep->tags;
    const int64_t last = length - 1;
    const float total =
        pdrt_crf_dot(alpha + last * tags, sweep->weights + PDRT_CRF_LAST * tags, tags);
    for (int64_t tag = 0; tag < tags; tag++) {
        sweep->beta[tag] = sweep->weights[PDRT_CRF_LAST * tags + tag] / total;
    }
    for (int64_t p = last; p >= 0; p--) {
        for (int64_t tag = 0; tag < tags; tag++) {
            d_emission[p * tags + tag] = d_loss * alpha[p * tags + tag] * sweep->beta[tag];
        }
        d_emission[p * tags + labels[p]] -= d_loss;
        if (p > 0) {
            step_back(sweep, emission + p * tags, alpha + (p - 1) * tags, d_loss);
            sweep->d_transition[(PDRT_CRF_MOVES + labels[p - 1]) * tags + labels[p]] -= d_loss;
        }
    }
    pdrt_crf_add(sweep->d_transition + PDRT_CRF_FIRST * tags, 1, d_emission, tags);
    pdrt_crf_add(sweep->d_transition + PDRT_CRF_LAST * tags, 1, d_emission + last * tags, tags);
}

pdrt_status pdrt_crf_loss_grad(pdrt_context *context, const pdrt_crf_loss_grad_shape *shape,
                               const int64_t *starts, const int64_t *lengths, const float *emission,
                               const float *transition, const int64_t *labels, const float *alpha,
                               const float *d_losses, float *d_emission, float *d_transition) {
    const int64_t tags = shape->tags;
    const int64_t moves = tags * tags;
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, (3 * moves + 4 * tags) * (int64_t)sizeof(float), &memory));
    crf_sweep sweep = {.tags = tags, .weights = memory, .d_transition = d_transition};
    sweep.turned = sweep.weights + PDRT_CRF_MOVES * tags + moves;
    sweep.pairs = sweep.turned + moves;
    sweep.beta = sweep.pairs + moves;
    sweep.ahead = sweep.beta + tags;
    for (int64_t i = 0; i < PDRT_CRF_MOVES * tags + moves; i++) {
        sweep.weights[i] = expf(transition[i]);
        d_transition[i] = 0;
    }
    for (int64_t i = 0; i < moves; i++) {
        sweep.turned[i % tags * tags + i / tags] = sweep.weights[PDRT_CRF_MOVES * tags + i];
        sweep.pairs[i] = 0;
    }
    for (int64_t i = 0; i < shape->rows * tags; i++) {
        d_emission[i] = 0;
    }
    for (int64_t s = 0; s < shape->sequences; s++) {
        const int64_t first = starts[s] * tags;
        if (lengths[s] > 0) {
            sweep_sequence(&sweep, lengths[s], emission + first, labels + starts[s], alpha + first,
                           d_losses[s], d_emission + first);
        }
    }
    for (int64_t i = 0; i < moves; i++) {
        d_transition[PDRT_CRF_MOVES * tags + i] +=
            sweep.pairs[i] * sweep.weights[PDRT_CRF_MOVES * tags + i];
    }
    return PDRT_OK;
}
