/* Rectangles at any angle. x runs right and y down, and a pixel's centre is a whole number. */
#ifndef OCR_GEOMETRY_H
#define OCR_GEOMETRY_H

typedef struct Pixel {
    int x, y;
} Pixel;

typedef struct Point {
    double x, y;
} Point;

/* A convex quadrilateral. Its corners go clockwise. */
typedef struct Box {
    Point corners[4];
} Box;

/* The length of the side from a corner to the next. */
double box_side(const Box *box, int corner);

/* The rectangle of least area around one or more pixels. It sorts them, and needs room for twice
 * as many in `scratch`. */
Box box_around(Pixel *pixels, int count, Pixel *scratch);

/* Undoes the shrinking that a DB detector has learnt: each side of a rectangle, none shorter than
 * 3, moves out by `ratio` * area / perimeter. */
Box box_grow(const Box *box, double ratio);

/* Renumbers the corners to start with the upper of the two that are furthest left. */
void box_start_at_top_left(Box *box);

/* Puts boxes that start at their top left in reading order: by lines, and each from the left. */
void boxes_sort(Box *boxes, int count);

#endif
