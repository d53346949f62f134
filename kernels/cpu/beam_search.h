/* One step of beam search.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BEAM_SEARCH_H
#define PDRT_BEAM_SEARCH_H

#include "runtime/core/step.h"

typedef struct pdrt_beam_search_shape {
    int64_t sources;
    int64_t width; /* the candidates of each prefix */
    int64_t beam_size;
    int64_t end_id;
    int64_t is_accumulated; /* otherwise scores are probabilities, to be added as logarithms */
} pdrt_beam_search_shape;

/* Source s owns the prefixes from `sources[s]` up to `sources[s + 1]`, and keeps the best
 * `beam_size` of their candidates, [prefixes, width]. Those that extend prefix p are written from
 * `offsets[p]` on, best first. */
pdrt_status pdrt_beam_search(pdrt_context *context, const pdrt_beam_search_shape *shape,
                             const int64_t *sources, const int64_t *last_ids,
                             const float *last_scores, const int64_t *ids, const float *scores,
                             int64_t *offsets, int64_t *selected_ids, float *selected_scores);

#endif
