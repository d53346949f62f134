/* The backward algorithm of a linear-chain CRF. The gradient of a score is how often the model
 * expects it to be used, less how often the labels use it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/crf_loss_grad.h"

#include "kernels/simd/isa.h"
#include "kernels/simd/scalar_math.h"

/* The rows of the transition matrix. */
enum { FIRST, LAST, MOVES };

typedef struct crf_sweep {
    int64_t tags;
    float *weights; /* the exponentials of the transition matrix */
    float *turned;  /* those of the moves, as [to, from] */
    float *pairs;   /* [from, to]: the expected uses of each move, over its weight */
    float *beta;    /* for each tag, the weight of all that may follow it, rescaled */
    float *ahead;   /* the same, with the tag's own emission */
    float *d_transition;
} crf_sweep;

static void add_scaled(float *target, float factor, const float *source, int64_t count) {
    PDRT_INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
        target[i] += factor * source[i];
    }
}

static float dot(const float *left, const float *right, int64_t count) {
    float sum = 0;
    PDRT_INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
        sum += left[i] * right[i];
    }
    return sum;
}

/* Takes `beta` from a row to the one before, whose alpha is given, and counts the moves between.
 * It leaves the dot product of the two at 1. */
static void step_back(const crf_sweep *sweep, const float *emission, const float *alpha,
                      float d_loss) {
    const int64_t tags = sweep->tags;
    float largest = emission[0];
    for (int64_t tag = 1; tag < tags; tag++) {
        largest = emission[tag] > largest ? emission[tag] : largest;
    }
    PDRT_INDEPENDENT
    for (int64_t tag = 0; tag < tags; tag++) {
        sweep->ahead[tag] = sweep->beta[tag] * pdrt_exp(emission[tag] - largest);
        sweep->beta[tag] = 0;
    }
    for (int64_t to = 0; to < tags; to++) {
        add_scaled(sweep->beta, sweep->ahead[to], sweep->turned + to * tags, tags);
    }
    const float scale = 1 / dot(alpha, sweep->beta, tags);
    for (int64_t from = 0; from < tags; from++) {
        add_scaled(sweep->pairs + from * tags, d_loss * scale * alpha[from], sweep->ahead, tags);
        sweep->beta[from] *= scale;
    }
}

static void sweep_sequence(const crf_sweep *sweep, int64_t length, const float *emission,
                           const int64_t *labels, const float *alpha, float d_loss,
                           float *d_emission) {
    const int64_t tags = sweep->tags;
    const int64_t last = length - 1;
    const float total = dot(alpha + last * tags, sweep->weights + LAST * tags, tags);
    for (int64_t tag = 0; tag < tags; tag++) {
        sweep->beta[tag] = sweep->weights[LAST * tags + tag] / total;
    }
    for (int64_t p = last; p >= 0; p--) {
        for (int64_t tag = 0; tag < tags; tag++) {
            d_emission[p * tags + tag] = d_loss * alpha[p * tags + tag] * sweep->beta[tag];
        }
        d_emission[p * tags + labels[p]] -= d_loss;
        if (p > 0) {
            step_back(sweep, emission + p * tags, alpha + (p - 1) * tags, d_loss);
            sweep->d_transition[(MOVES + labels[p - 1]) * tags + labels[p]] -= d_loss;
        }
    }
    add_scaled(sweep->d_transition + FIRST * tags, 1, d_emission, tags);
    add_scaled(sweep->d_transition + LAST * tags, 1, d_emission + last * tags, tags);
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
    sweep.turned = sweep.weights + MOVES * tags + moves;
    sweep.pairs = sweep.turned + moves;
    sweep.beta = sweep.pairs + moves;
    sweep.ahead = sweep.beta + tags;
    for (int64_t i = 0; i < MOVES * tags + moves; i++) {
        sweep.weights[i] = expf(transition[i]);
        d_transition[i] = 0;
    }
    for (int64_t i = 0; i < moves; i++) {
        sweep.turned[i % tags * tags + i / tags] = sweep.weights[MOVES * tags + i];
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
        d_transition[MOVES * tags + i] += sweep.pairs[i] * sweep.weights[MOVES * tags + i];
    }
    return PDRT_OK;
}
