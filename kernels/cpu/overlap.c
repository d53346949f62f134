/* The overlap of polygons. A polygon is the signed sum of the trapezoids under its edges, so the
 * area that two share is the signed sum of what each pair of trapezoids shares.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/overlap.h"

typedef struct edge {
    double left;
    double right;
    double height; /* at `left` */
    double slope;
    double sign;
} edge;

static edge edge_from(const float *polygon, int64_t start, int64_t coordinates) {
    const float *from = polygon + start;
    const float *to = polygon + (start + 2) % coordinates;
    const double slope =
        from[0] == to[0] ? 0 : ((double)to[1] - from[1]) / ((double)to[0] - from[0]);
    return from[0] < to[0] ? (edge){from[0], to[0], from[1], slope, 1}
                           : (edge){to[0], from[0], to[1], slope, -1};
}

static double height_at(edge line, double x) {
    return line.height + (x - line.left) * line.slope;
}

/* The integral of the lower of two edges, over the span that they share. The lower of two numbers
 * is half their sum, less half their distance. */
static double area_under(edge first, edge second) {
    const double left = first.left > second.left ? first.left : second.left;
    const double right = first.right < second.right ? first.right : second.right;
    if (left >= right) {
        return 0;
    }
    const double middle = (left + right) / 2;
    const double start = height_at(first, left) - height_at(second, left);
    const double end = height_at(first, right) - height_at(second, right);
    const double distance = start * end < 0 ? (start * start + end * end) / (2 * fabs(start - end))
                                            : fabs(start + end) / 2;
    return (right - left) * (height_at(first, middle) + height_at(second, middle) - distance) / 2;
}

static double polygon_area(const float *polygon, int64_t coordinates) {
    double area = 0;
    for (int64_t start = 0; start < coordinates; start += 2) {
        const edge line = edge_from(polygon, start, coordinates);
        area += line.sign * area_under(line, line);
    }
    return fabs(area);
}

/* Whether all of `first` comes before all of `second`, along x or along y. */
static int lies_before(const float *first, const float *second, int64_t coordinates) {
    for (int axis = 0; axis < 2; axis++) {
        float end = first[axis];
        float start = second[axis];
        for (int64_t i = axis + 2; i < coordinates; i += 2) {
            end = first[i] > end ? first[i] : end;
            start = second[i] < start ? second[i] : start;
        }
        if (end <= start) {
            return 1;
        }
    }
    return 0;
}

float pdrt_overlap_of(const float *first, const float *second, int64_t coordinates, float margin) {
    if (coordinates == PDRT_BOX_COORDINATES) {
        return pdrt_box_overlap(pdrt_box_at(first, margin), pdrt_box_at(second, margin), margin);
    }
    if (lies_before(first, second, coordinates) || lies_before(second, first, coordinates)) {
        return 0;
    }
    double shared = 0;
    for (int64_t i = 0; i < coordinates; i += 2) {
        const edge one = edge_from(first, i, coordinates);
        for (int64_t j = 0; j < coordinates; j += 2) {
            const edge other = edge_from(second, j, coordinates);
            shared += one.sign * other.sign * area_under(one, other);
        }
    }
    shared = fabs(shared);
    const double first_area = polygon_area(first, coordinates);
    const double second_area = polygon_area(second, coordinates);
    if (first_area == 0 || second_area == 0) {
        return 0;
    }
    return (float)(shared / (first_area + second_area - shared));
}
