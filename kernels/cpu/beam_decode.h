/* Traces the sentences that a beam search found back through its steps.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BEAM_DECODE_H
#define PDRT_BEAM_DECODE_H

#include "runtime/core/step.h"

typedef struct pdrt_beam_decode_shape {
    int64_t steps;
    int64_t sources;
    int64_t beam_size;
    int64_t end_id;
} pdrt_beam_decode_shape;

/* The selections of all steps lie end to end. `sources` gives the prefixes of each source of each
 * step, `prefixes` the rows that extend each prefix, and `owners` each row's prefix. The prefixes
 * of a step are the rows of the step before.
 *
 * Each source gets `beam_size` sentences, best first; those that it lacks are empty. Sentence i is
 * the rows listed in `words` from `offsets[i]` on. */
pdrt_status pdrt_beam_decode(pdrt_context *context, const pdrt_beam_decode_shape *shape,
                             const int64_t *sources, const int64_t *prefixes, const int64_t *owners,
                             const int64_t *ids, const float *scores, int64_t *offsets,
                             int64_t *words);

#endif
