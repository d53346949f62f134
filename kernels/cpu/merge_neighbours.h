/* The first stage of locality-aware NMS, for detectors that predict a box at every pixel.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_MERGE_NEIGHBOURS_H
#define PDRT_MERGE_NEIGHBOURS_H

#include "runtime/core/step.h"

typedef struct pdrt_merge_neighbours_shape {
    int64_t images;
    int64_t rows;        /* of each image */
    int64_t coordinates; /* this and the margin are as pdrt_overlap_of takes them */
    double margin;
    double overlap_threshold;
} pdrt_merge_neighbours_shape;

/* A box that overlaps the run before it by more than the threshold joins it. The first row of a run
 * gets the sum of its scores, and the mean of its boxes, weighted by them. The other rows keep
 * their boxes, with a score of minus infinity. */
pdrt_status pdrt_merge_neighbours(pdrt_context *context, const pdrt_merge_neighbours_shape *shape,
                                  const float *boxes, const float *scores, float *merged_boxes,
                                  float *merged_scores);

#endif
