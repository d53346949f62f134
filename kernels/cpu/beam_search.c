/* One step of beam search, with each source's beam kept sorted by insertion.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/beam_search.h"

#include <math.h>
#include <stddef.h>

typedef struct candidate {
    int64_t prefix;
    int64_t id;
    float score;
} candidate;

typedef struct beam {
    candidate *best;
    int64_t count;
    int64_t capacity;
} beam;

/* Of equal scores, that of the later prefix is the better. */
static int is_worse(const candidate *left, const candidate *right) {
    return left->score < right->score ||
           (left->score == right->score && left->prefix < right->prefix);
}

static void offer(beam *kept, candidate offered) {
    if (kept->count < kept->capacity) {
        kept->count++;
    } else if (is_worse(&offered, &kept->best[kept->count - 1])) {
        return;
    }
    int64_t place = kept->count - 1;
    for (; place > 0 && is_worse(&kept->best[place - 1], &offered); place--) {
        kept->best[place] = kept->best[place - 1];
    }
    kept->best[place] = offered;
}

static int has_ended(const beam *kept, const int64_t *last_ids, int64_t end_id) {
    for (int64_t i = 0; i < kept->count; i++) {
        if (last_ids[kept->best[i].prefix] != end_id) {
            return 0;
        }
    }
    return 1;
}

pdrt_status pdrt_beam_search(pdrt_context *context, const pdrt_beam_search_shape *shape,
                             const int64_t *sources, const int64_t *last_ids,
                             const float *last_scores, const int64_t *ids, const float *scores,
                             int64_t *offsets, int64_t *selected_ids, float *selected_scores) {
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, shape->beam_size * (int64_t)sizeof(candidate), &memory));
    int64_t written = 0;
    offsets[0] = 0;
    for (int64_t source = 0; source < shape->sources; source++) {
        beam kept = {memory, 0, shape->beam_size};
        for (int64_t prefix = sources[source]; prefix < sources[source + 1]; prefix++) {
            if (last_ids[prefix] == shape->end_id) {
                offer(&kept, (candidate){prefix, shape->end_id, last_scores[prefix]});
                continue;
            }
            for (int64_t i = prefix * shape->width; i < (prefix + 1) * shape->width; i++) {
                const float score =
                    shape->is_accumulated ? scores[i] : last_scores[prefix] + logf(scores[i]);
                offer(&kept, (candidate){prefix, ids[i], score});
            }
        }
        if (has_ended(&kept, last_ids, shape->end_id)) {
            kept.count = 0;
        }
        for (int64_t prefix = sources[source]; prefix < sources[source + 1]; prefix++) {
            for (int64_t i = 0; i < kept.count; i++) {
                if (kept.best[i].prefix == prefix) {
                    selected_ids[written] = kept.best[i].id;
                    selected_scores[written++] = kept.best[i].score;
                }
            }
            offsets[prefix + 1] = written;
        }
    }
    return PDRT_OK;
}
