/* Non-maximum suppression: within each class, a box gives way to better ones that it overlaps.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_NMS_H
#define PDRT_NMS_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef enum pdrt_nms_method {
    PDRT_NMS_GREEDY = 0,  /* drops a box that overlaps a kept one by more than the threshold */
    PDRT_NMS_LINEAR = 1,  /* Matrix NMS, which lowers its score instead */
    PDRT_NMS_GAUSSIAN = 2 /* the same, with a Gaussian decay */
} pdrt_nms_method;

typedef enum pdrt_nms_order {
    PDRT_NMS_BY_SCORE = 0,
    PDRT_NMS_BY_CLASS_AND_SCORE = 1,
    PDRT_NMS_BY_CLASS_AND_ROW = 2
} pdrt_nms_order;

typedef struct pdrt_nms_shape {
    int64_t images;
    int64_t longest; /* no image has more rows */
    int64_t classes;
    int64_t coordinates;     /* as pdrt_overlap_of takes them; Matrix NMS takes only boxes */
    int64_t boxes_per_class; /* whether each class has boxes of its own */
    int64_t background;      /* a class to pass over */
    int64_t candidates;      /* so many of a class's best scores take part */
    int64_t kept;            /* so many of an image's best results remain */
    int64_t method;          /* a pdrt_nms_method */
    int64_t order;           /* a pdrt_nms_order */
    double margin;           /* as in pdrt_box_at */
    double score_threshold;  /* a candidate's score is above it, and so is no NaN */
    double overlap_threshold;
    double
        eta; /* each kept box multiplies an overlap threshold above 0.5 by it, if it is below 1 */
    double decayed_threshold; /* a result of Matrix NMS is above it */
    double sigma;
} pdrt_nms_shape;

/* `offsets` divide the rows among the images. The scores are [rows, classes], and the boxes [rows,
 * coordinates] or [rows, classes, coordinates].
 *
 * `labels`, `rows` and `kept_scores` are [images, kept], and `counts` tells how much of each row is
 * set. Of equal scores the lower class wins, and then the earlier row. */
#define pdrt_nms PDRT_ISA_NAME(pdrt_nms)
pdrt_status pdrt_nms(pdrt_context *context, const pdrt_nms_shape *shape, const float *boxes,
                     const float *scores, const int64_t *offsets, int64_t *labels, int64_t *rows,
                     float *kept_scores, int64_t *counts);

#endif
