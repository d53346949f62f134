/* How much two boxes or two polygons overlap: the area that they share, over that of their union.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_OVERLAP_H
#define PDRT_OVERLAP_H

#include "kernels/simd/scalar_math.h"

enum { PDRT_BOX_COORDINATES = 4 };

typedef struct pdrt_box {
    float left;
    float top;
    float right;
    float bottom;
    float area; /* 0 if the box is inverted */
} pdrt_box;

/* `margin` is 1 where a box includes its last row and column of pixels, and otherwise 0. */
PDRT_INLINE pdrt_box pdrt_box_at(const float *corners, float margin) {
    const float width = corners[2] - corners[0];
    const float height = corners[3] - corners[1];
    const float area = width < 0 || height < 0 ? 0 : (width + margin) * (height + margin);
    return (pdrt_box){corners[0], corners[1], corners[2], corners[3], area};
}

/* It has no branches, so that loops over it vectorise. As in Paddle, boxes that touch and have no
 * area give a NaN. */
PDRT_INLINE float pdrt_box_overlap(pdrt_box a, pdrt_box b, float margin) {
    const float width = pdrt_choose_float(b.right < a.right, b.right, a.right) -
                        pdrt_choose_float(a.left < b.left, b.left, a.left);
    const float height = pdrt_choose_float(b.bottom < a.bottom, b.bottom, a.bottom) -
                         pdrt_choose_float(a.top < b.top, b.top, a.top);
    const float shared = (width + margin) * (height + margin);
    const int apart =
        (b.left > a.right) | (b.right < a.left) | (b.top > a.bottom) | (b.bottom < a.top);
    return pdrt_choose_float(apart, 0.0f, shared / (a.area + b.area - shared));
}

/* Each is a box if it has four coordinates, and otherwise a polygon: x and y for each vertex, in
 * either direction. A polygon need not be convex, but does not cross itself. */
float pdrt_overlap_of(const float *first, const float *second, int64_t coordinates, float margin);

#endif
