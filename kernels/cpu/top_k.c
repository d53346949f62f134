/* Selection by batches. Elements that beat the worst of the best so far are collected, sorted and
 * merged into the best, which raises the bar: most of a long row costs one comparison each.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/top_k.h"

#include "kernels/cpu/ranking.h"

/* A worker's lists, each of `kept` items: the best, the batch and a spare. */
enum { LISTS = 3 };

typedef struct selection {
    const pdrt_top_k_shape *shape;
    const void *input;
    int64_t *positions;
    pdrt_ranked *lists;
} selection;

/* Collects up to `kept` elements from `*next` on whose keys are at most `bar`. */
static int64_t collect(const selection *work, int64_t row, int64_t *next, uint64_t bar,
                       pdrt_ranked *batch) {
    const pdrt_top_k_shape shape = *work->shape;
    const void *input = work->input;
    const uint64_t flip = shape.largest ? UINT64_MAX : 0;
    int64_t count = 0;
    int64_t position = *next;
    for (; position < shape.length && count < shape.kept; position++) {
        const uint64_t key =
            pdrt_key_of((pdrt_key_type)shape.key_type, input, row * shape.length + position) ^ flip;
        if (key <= bar) {
            batch[count++] = (pdrt_ranked){key, position};
        }
    }
    *next = position;
    return count;
}

/* Passes over the runs of floats in which none beats the one at `worst`. */
static int64_t skip_losers(const selection *work, int64_t row, int64_t next, int64_t worst) {
    enum { RUN = 32 };
    const float *items = (const float *)work->input + row * work->shape->length;
    const float sign = work->shape->largest ? 1.0f : -1.0f;
    const float bar = sign * items[worst];
    for (; next + RUN <= work->shape->length; next += RUN) {
        int losers = 0;
        for (int64_t i = 0; i < RUN; i++) {
            losers += sign * items[next + i] <= bar;
        }
        if (losers < RUN) {
            break;
        }
    }
    return next;
}

static void select_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    const selection *work = arguments;
    const int64_t kept = work->shape->kept;
    pdrt_ranked *batch = work->lists + kept * LISTS * worker;
    pdrt_ranked *best = batch + kept;
    pdrt_ranked *spare = best + kept;
    for (int64_t row = begin; row < end; row++) {
        int64_t next = 0;
        pdrt_sort_ranked(best, spare, collect(work, row, &next, UINT64_MAX, best));
        while (next < work->shape->length && best[kept - 1].key > 0) {
            if (work->shape->key_type == PDRT_KEY_F32) {
                next = skip_losers(work, row, next, best[kept - 1].position);
            }
            const int64_t count = collect(work, row, &next, best[kept - 1].key - 1, batch);
            pdrt_sort_ranked(batch, spare, count);
            pdrt_merge_ranked(best, kept, batch, count, kept, spare);
            pdrt_ranked *merged = spare;
            spare = best;
            best = merged;
        }
        for (int64_t rank = 0; rank < kept; rank++) {
            work->positions[row * kept + rank] = best[rank].position;
        }
    }
}

pdrt_status pdrt_top_k(pdrt_context *context, const pdrt_top_k_shape *shape, const void *input,
                       int64_t *positions) {
    if (shape->kept == 0) {
        return PDRT_OK;
    }
    void *lists = NULL;
    const int64_t items = shape->kept * LISTS * pdrt_workers(context);
    PDRT_TRY(pdrt_workspace(context, items * (int64_t)sizeof(pdrt_ranked), &lists));
    const selection work = {shape, input, positions, lists};
    pdrt_parallel(context, shape->rows, 4 * shape->length + 100 * shape->kept, select_rows, &work);
    return PDRT_OK;
}
