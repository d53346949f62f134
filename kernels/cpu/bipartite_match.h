/* Greedy matching of each image's rows with the columns, by similarity.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BIPARTITE_MATCH_H
#define PDRT_BIPARTITE_MATCH_H

#include "runtime/core/step.h"

typedef struct pdrt_bipartite_match_shape {
    int64_t images;
    int64_t columns;
    int64_t fills;    /* a column that is left over takes its best row, matched or not, */
    double threshold; /* if their similarity is at least this */
} pdrt_bipartite_match_shape;

/* `offsets` divide the rows of `similarities` among the images. The most similar free row and free
 * column are matched, again and again. Ties go to the lower column, and then to the lower row.
 * `matches` is [images, columns], and gets a row counted from the image's first, or else -1. */
pdrt_status pdrt_bipartite_match(pdrt_context *context, const pdrt_bipartite_match_shape *shape,
                                 const float *similarities, const int64_t *offsets,
                                 int64_t *matches);

#endif
