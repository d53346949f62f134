/* The Viterbi algorithm.
 *
 * The forward pass keeps only the best score of each tag at each position, which needs no more
 * than vector maxima. The way back repeats the sums for the one tag that it follows.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/viterbi.h"

#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

typedef struct viterbi_job {
    int64_t tags;
    const int64_t *starts;
    const int64_t *lengths;
    const float *emission;
    const float *first;
    const float *last;
    const float *moves;
    float *best; /* [rows, tags] */
    int64_t *path;
    float *scores;
} viterbi_job;

PDRT_INLINE pdrt_vector raise_by_move(pdrt_vector best, float score, const float *moves,
                                      int64_t lanes) {
    return pdrt_vector_raise(
        best, pdrt_vector_add(pdrt_vector_splat(score), pdrt_vector_load_first(moves, lanes)));
}

static void step_forward(int64_t tags, const float *moves, const float *previous,
                         const float *emission, float *current) {
    for (int64_t to = 0; to < tags; to += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(tags - to);
        /* Two chains of maxima hide the latency of each. */
        pdrt_vector even = pdrt_vector_splat(-INFINITY);
        pdrt_vector odd =
            raise_by_move(even, previous[tags - 1], moves + (tags - 1) * tags + to, lanes);
        for (int64_t from = 0; from + 1 < tags; from += 2) {
            even = raise_by_move(even, previous[from], moves + from * tags + to, lanes);
            odd = raise_by_move(odd, previous[from + 1], moves + (from + 1) * tags + to, lanes);
        }
        const pdrt_vector emitted = pdrt_vector_load_first(emission + to, lanes);
        pdrt_vector_store_first(current + to,
                                pdrt_vector_add(pdrt_vector_raise(even, odd), emitted), lanes);
    }
}

/* The first tag with the greatest scores[tag] + moves[tag * stride]. */
static int64_t best_tag(int64_t tags, const float *scores, const float *moves, int64_t stride) {
    int64_t best = 0;
    float best_score = -INFINITY;
    for (int64_t tag = 0; tag < tags; tag++) {
        const float score = scores[tag] + moves[tag * stride];
        if (score > best_score) {
            best = tag;
            best_score = score;
        }
    }
    return best;
}

static float decode(const viterbi_job *job, int64_t start, int64_t length) {
    const int64_t tags = job->tags;
    const float *emission = job->emission + start * tags;
    float *best = job->best + start * tags;
    int64_t *path = job->path + start;
    for (int64_t tag = 0; tag < tags; tag++) {
        best[tag] = job->first[tag] + emission[tag];
    }
    for (int64_t p = 1; p < length; p++) {
        step_forward(tags, job->moves, best + (p - 1) * tags, emission + p * tags, best + p * tags);
    }
    const float *final = best + (length - 1) * tags;
    const int64_t final_tag = best_tag(tags, final, job->last, 1);
    path[length - 1] = final_tag;
    for (int64_t p = length - 2; p >= 0; p--) {
        path[p] = best_tag(tags, best + p * tags, job->moves + path[p + 1], tags);
    }
    return final[final_tag] + job->last[final_tag];
}

static void decode_range(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const viterbi_job *job = arguments;
    for (int64_t s = begin; s < end; s++) {
        job->scores[s] = job->lengths[s] > 0 ? decode(job, job->starts[s], job->lengths[s]) : 0.0f;
    }
}

pdrt_status pdrt_viterbi(pdrt_context *context, const pdrt_viterbi_shape *shape,
                         const int64_t *starts, const int64_t *lengths, const float *emission,
                         const float *first, const float *last, const float *moves, int64_t *path,
                         float *scores) {
    if (shape->sequences == 0) {
        return PDRT_OK;
    }
    const int64_t cells = shape->rows * shape->tags;
    void *best = NULL;
    PDRT_TRY(pdrt_workspace(context, cells * (int64_t)sizeof(float), &best));
    for (int64_t row = 0; row < shape->rows; row++) {
        path[row] = 0;
    }
    const viterbi_job job = {shape->tags, starts, lengths, emission, first,
                             last,        moves,  best,    path,     scores};
    pdrt_parallel(context, shape->sequences,
                  cells / shape->sequences * (shape->tags / PDRT_LANES + 2), decode_range, &job);
    return PDRT_OK;
}

PDRT_ISA_END
