/* Merges runs of overlapping boxes, in one pass over each image.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/merge_neighbours.h"

#include "kernels/cpu/overlap.h"

pdrt_status pdrt_merge_neighbours(pdrt_context *context, const pdrt_merge_neighbours_shape *shape,
                                  const float *boxes, const float *scores, float *merged_boxes,
                                  float *merged_scores) {
    (void)context;
    const int64_t width = shape->coordinates;
    int64_t leader = 0;
    for (int64_t row = 0; row < shape->images * shape->rows; row++) {
        const float *box = boxes + row * width;
        float *mean = merged_boxes + leader * width;
        for (int64_t i = 0; i < width; i++) {
            merged_boxes[row * width + i] = box[i];
        }
        if (row % shape->rows > 0 && pdrt_overlap_of(box, mean, width, (float)shape->margin) >
                                         (float)shape->overlap_threshold) {
            const float total = scores[row] + merged_scores[leader];
            for (int64_t i = 0; i < width; i++) {
                mean[i] = (box[i] * scores[row] + mean[i] * merged_scores[leader]) / total;
            }
            merged_scores[leader] = total;
            merged_scores[row] = -INFINITY;
        } else {
            leader = row;
            merged_scores[row] = scores[row];
        }
    }
    return PDRT_OK;
}
