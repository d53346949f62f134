/* What the forward and backward algorithms of a CRF do to a row, which has a float for each tag.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CRF_ROWS_H
#define PDRT_CRF_ROWS_H

#include "kernels/cpu/loops.h"

/* The rows of the transition matrix. */
enum { PDRT_CRF_FIRST, PDRT_CRF_LAST, PDRT_CRF_MOVES };

/* target += factor * source */
static inline void pdrt_crf_add(float *target, float factor, const float *source, int64_t tags) {
    PDRT_INDEPENDENT_SHORT
    for (int64_t tag = 0; tag < tags; tag++) {
        target[tag] += factor * source[tag];
    }
}

/* target = factors x matrix[tags, tags] */
static inline void pdrt_crf_move(float *target, const float *factors, const float *matrix,
                                 int64_t tags) {
    for (int64_t tag = 0; tag < tags; tag++) {
        target[tag] = 0;
    }
    int64_t from = 0;
    for (; from + 4 <= tags; from += 4) {
        const float *rows = matrix + from * tags;
        const float own[] = {factors[from], factors[from + 1], factors[from + 2],
                             factors[from + 3]};
        PDRT_INDEPENDENT_SHORT
        for (int64_t to = 0; to < tags; to++) {
            target[to] += (own[0] * rows[to] + own[1] * rows[tags + to]) +
                          (own[2] * rows[2 * tags + to] + own[3] * rows[3 * tags + to]);
        }
    }
    for (; from < tags; from++) {
        pdrt_crf_add(target, factors[from], matrix + from * tags, tags);
    }
}

static inline float pdrt_crf_dot(const float *left, const float *right, int64_t tags) {
    float sum = 0;
    PDRT_INDEPENDENT_SHORT
    for (int64_t tag = 0; tag < tags; tag++) {
        sum += left[tag] * right[tag];
    }
    return sum;
}

/* target = source * exp(emission - the largest emission), which it returns. */
static inline float pdrt_crf_emit(float *target, const float *source, const float *emission,
                                  int64_t tags) {
    float largest = emission[0];
    for (int64_t tag = 1; tag < tags; tag++) {
        largest = emission[tag] > largest ? emission[tag] : largest;
    }
    PDRT_INDEPENDENT_SHORT
    for (int64_t tag = 0; tag < tags; tag++) {
        target[tag] = source[tag] * pdrt_exp(emission[tag] - largest);
    }
    return largest;
}

#endif
