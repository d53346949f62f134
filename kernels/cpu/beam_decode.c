/* Traces the sentences that a beam search found back through its steps.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/beam_decode.h"

#include <stddef.h>
#include <string.h>

typedef struct lattice {
    const pdrt_beam_decode_shape *shape;
    const int64_t *sources;
    const int64_t *prefixes;
    const int64_t *owners;
    const int64_t *ids;
} lattice;

static int64_t first_row(const lattice *paths, int64_t step, int64_t source) {
    return paths->prefixes[paths->sources[step * paths->shape->sources + source]];
}

static int64_t row_count(const lattice *paths, int64_t step, int64_t source) {
    return first_row(paths, step, source + 1) - first_row(paths, step, source);
}

/* Writes the sentence that ends at `row` of `step`, with one end mark at most. `words` has room
 * for a word of each step. Returns its length, or -1 if a row has no parent. */
static int64_t trace(const lattice *paths, int64_t step, int64_t row, int64_t *words) {
    int64_t *const end = words + step + 1;
    int64_t *first = end;
    *--first = row;
    for (; step > 0; step--) {
        const int64_t parent = paths->owners[row] - paths->sources[step * paths->shape->sources];
        row = first_row(paths, step - 1, 0) + parent;
        if (row >= first_row(paths, step, 0)) {
            return -1;
        }
        if (paths->ids[row] != paths->shape->end_id) {
            *--first = row;
        }
    }
    memmove(words, first, (size_t)(end - first) * sizeof *words);
    return end - first;
}

/* Lists `count` rows from `first` on by falling score. Equal ones keep their order. */
static void rank_rows(const float *scores, int64_t first, int64_t count, int64_t *rows) {
    for (int64_t i = 0; i < count; i++) {
        int64_t place = i;
        for (; place > 0 && scores[rows[place - 1]] < scores[first + i]; place--) {
            rows[place] = rows[place - 1];
        }
        rows[place] = first + i;
    }
}

pdrt_status pdrt_beam_decode(pdrt_context *context, const pdrt_beam_decode_shape *shape,
                             const int64_t *sources, const int64_t *prefixes, const int64_t *owners,
                             const int64_t *ids, const float *scores, int64_t *offsets,
                             int64_t *words) {
    const lattice paths = {shape, sources, prefixes, owners, ids};
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, shape->beam_size * (int64_t)sizeof(int64_t), &memory));
    int64_t *const last_rows = memory;
    offsets[0] = 0;
    for (int64_t source = 0; source < shape->sources; source++) {
        int64_t step = shape->steps - 1;
        while (step > 0 && row_count(&paths, step, source) == 0) {
            step--;
        }
        const int64_t count = row_count(&paths, step, source);
        if (count > shape->beam_size) {
            return pdrt_fail(context, PDRT_BAD_INPUT,
                             "a source has {} sentences, but beam_size is {}",
                             (const int64_t[]){count, shape->beam_size});
        }
        rank_rows(scores, first_row(&paths, step, source), count, last_rows);
        for (int64_t i = 0; i < shape->beam_size; i++, offsets++) {
            const int64_t length =
                i < count ? trace(&paths, step, last_rows[i], words + *offsets) : 0;
            if (length < 0) {
                return pdrt_fail(context, PDRT_BAD_INPUT,
                                 "a step has more prefixes than the step before has words", NULL);
            }
            offsets[1] = *offsets + length;
        }
    }
    return PDRT_OK;
}
