/* Rectangles at any angle. */
#include "geometry.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static const double FULL_TURN = 6.283185307179586;
static const double ARC_ERROR = 0.25; /* how far a chord may stray from its arc */
static const double LINE_SLACK = 10;  /* boxes whose tops are closer than this share a line */
enum { MOST_CHORDS = 64 };            /* in one arc; enough for a radius of 800 */

double box_side(const Box *box, int corner) {
    const Point from = box->corners[corner];
    const Point to = box->corners[(corner + 1) % 4];
    return sqrt((to.x - from.x) * (to.x - from.x) + (to.y - from.y) * (to.y - from.y));
}

static int compare_pixels(const void *left, const void *right) {
    const Pixel *a = left;
    const Pixel *b = right;
    return a->y != b->y ? a->y - b->y : a->x - b->x;
}

static int64_t turn(Pixel a, Pixel b, Pixel c) {
    return (int64_t)(b.x - a.x) * (c.y - a.y) - (int64_t)(b.y - a.y) * (c.x - a.x);
}

/* The monotone chain: down the right side, then up the left. The first corner comes again at the
 * end, and is not counted twice. */
static int convex_hull(const Pixel *sorted, int count, Pixel *hull) {
    int size = 0;
    for (int step = 0, settled = 1; step < 2 * count - 1; step++) {
        const Pixel next = sorted[step < count ? step : 2 * count - 2 - step];
        if (step == count) {
            settled = size;
        }
        while (size > settled && turn(hull[size - 2], hull[size - 1], next) <= 0) {
            size--;
        }
        hull[size++] = next;
    }
    return size - 1;
}

/* A rectangle as a unit vector along one side, the lengths along and across that, and a pixel on
 * each of the two sides that meet at its first corner.
 *
 * Rectangles are fitted in single precision, with the roundings of OpenCV's minAreaRect. PP-OCR
 * truncates their corners, and one in seven comes out just below a whole number. Exact corners
 * would move those crops by a pixel, which is enough to change a doubtful character. */
typedef struct Fit {
    float cosine, sine;
    float length, breadth;
    Pixel back, side;
} Fit;

/* Four lines around a hull that turn together, each resting on a corner. They start as the top,
 * the right, the bottom and the left. */
typedef struct Calipers {
    const Pixel *hull;
    int edges;
    int rests[4];
} Calipers;

/* A vector in the frame of a line, in which that line runs as the first does. */
static Pixel seen_from(int line, Pixel vector) {
    for (int i = 0; i < line; i++) {
        vector = (Pixel){vector.y, -vector.x};
    }
    return vector;
}

static Calipers calipers_around(const Pixel *hull, int edges) {
    Calipers calipers = {.hull = hull, .edges = edges};
    for (int line = 0; line < 4; line++) {
        int rest = 1;
        for (int i = 2; i <= edges; i++) {
            rest = seen_from(line, hull[i]).y < seen_from(line, hull[rest]).y ? i : rest;
        }
        calipers.rests[line] = rest % edges;
    }
    return calipers;
}

/* Turns the lines until one lies along an edge, and returns the rectangle that they make. */
static Fit calipers_turn(Calipers *calipers) {
    const Pixel *hull = calipers->hull;
    int *rests = calipers->rests;
    int first = 0;
    Pixel edge = {0, 0};
    for (int line = 0; line < 4; line++) {
        const Pixel *from = &hull[rests[line]];
        const Pixel next = seen_from(line, (Pixel){from[1].x - from[0].x, from[1].y - from[0].y});
        if (line == 0 || turn((Pixel){0, 0}, edge, next) < 0) {
            first = line;
            edge = next;
        }
    }
    rests[first] = (rests[first] + 1) % calipers->edges;
    const float scale = (float)(1 / hypot(edge.x, edge.y));
    const float cosine = (float)edge.x * scale;
    const float sine = (float)edge.y * scale;
    const Pixel side = hull[rests[0]];
    const Pixel front = hull[rests[1]];
    const Pixel across = hull[rests[2]];
    const Pixel back = hull[rests[3]];
    return (Fit){.cosine = cosine,
                 .sine = sine,
                 .length = (float)(front.x - back.x) * cosine + (float)(front.y - back.y) * sine,
                 .breadth = (float)(across.y - side.y) * cosine - (float)(across.x - side.x) * sine,
                 .back = back,
                 .side = side};
}

static Box corners_of(Fit fit) {
    const float back = (float)fit.back.x * fit.cosine + (float)fit.back.y * fit.sine;
    const float side = (float)fit.side.y * fit.cosine - (float)fit.side.x * fit.sine;
    const float scale = 1 / (fit.cosine * fit.cosine + fit.sine * fit.sine);
    const float along[2] = {fit.cosine * fit.length, fit.sine * fit.length};
    const float across[2] = {-fit.sine * fit.breadth, fit.cosine * fit.breadth};
    const float x = (back * fit.cosine - side * fit.sine) * scale + (along[0] + across[0]) / 2;
    const float y = (side * fit.cosine + back * fit.sine) * scale + (along[1] + across[1]) / 2;
    /* The corners come from the centre, the lengths and an angle in degrees. */
    const float length = hypotf(along[0], along[1]) / 2;
    const float breadth = hypotf(across[0], across[1]) / 2;
    const float degrees = (float)(atan2f(along[1], along[0]) * 360 / FULL_TURN);
    const float cosine = (float)cos(degrees * FULL_TURN / 360);
    const float sine = (float)sin(degrees * FULL_TURN / 360);
    Box box;
    for (int i = 0; i < 2; i++) {
        const float reach = i == 0 ? breadth : -breadth;
        const float corner[2] = {x - sine * reach - cosine * length,
                                 y + cosine * reach - sine * length};
        box.corners[i] = (Point){corner[0], corner[1]};
        box.corners[i + 2] = (Point){2 * x - corner[0], 2 * y - corner[1]};
    }
    return box;
}

Box box_around(Pixel *pixels, int count, Pixel *scratch) {
    qsort(pixels, (size_t)count, sizeof *pixels, compare_pixels);
    const int edges = convex_hull(pixels, count, scratch);
    if (edges < 3) {
        const Point first = {pixels[0].x, pixels[0].y};
        const Point last = {pixels[count - 1].x, pixels[count - 1].y};
        return (Box){{first, last, last, first}};
    }
    /* The least rectangle has a side along an edge of the hull. */
    Calipers calipers = calipers_around(scratch, edges);
    Fit best = calipers_turn(&calipers);
    for (int i = 1; i < edges; i++) {
        const Fit fit = calipers_turn(&calipers);
        if (fit.length * fit.breadth <= best.length * best.breadth) {
            best = fit;
        }
    }
    return corners_of(best);
}

/* The direction that points out of the side from a corner to the next. */
static double outward_angle(const Box *box, int corner) {
    const Point from = box->corners[corner];
    const Point to = box->corners[(corner + 1) % 4];
    return atan2(from.x - to.x, to.y - from.y);
}

/* PP-OCR offsets the outline on the grid of pixels, with round joins made of chords, and takes the
 * rectangle around that. Moving the sides exactly would often differ from it by a pixel. */
Box box_grow(const Box *box, double ratio) {
    const double width = box_side(box, 0);
    const double height = box_side(box, 1);
    const double radius = ratio * width * height / (2 * (width + height));
    const double chord_angle =
        fmax(2 * acos(fmax(1 - ARC_ERROR / radius, 0)), FULL_TURN / 4 / MOST_CHORDS);
    Box whole;
    for (int i = 0; i < 4; i++) {
        whole.corners[i] = (Point){trunc(box->corners[i].x), trunc(box->corners[i].y)};
    }
    Pixel outline[4 * (MOST_CHORDS + 1)];
    Pixel scratch[2 * 4 * (MOST_CHORDS + 1)];
    int count = 0;
    for (int i = 0; i < 4; i++) {
        const double first = outward_angle(&whole, (i + 3) % 4);
        const double last = outward_angle(&whole, i);
        const double arc = fabs(remainder(last - first, FULL_TURN));
        const int chords = (int)fmin(fmax(round(arc / chord_angle), 1), MOST_CHORDS);
        for (int chord = 0; chord <= chords; chord++) {
            const double angle = chord < chords ? first + chord * chord_angle : last;
            outline[count++] = (Pixel){(int)round(whole.corners[i].x + radius * cos(angle)),
                                       (int)round(whole.corners[i].y + radius * sin(angle))};
        }
    }
    return box_around(outline, count, scratch);
}

void box_start_at_top_left(Box *box) {
    /* Going clockwise, the left side runs up, and ends at the corner that is wanted. */
    int first = 0;
    double least = INFINITY;
    for (int i = 0; i < 4; i++) {
        const Point from = box->corners[(i + 3) % 4];
        const Point to = box->corners[i];
        if (from.x + to.x < least) {
            least = from.x + to.x;
            first = i;
        }
    }
    const Box before = *box;
    for (int i = 0; i < 4; i++) {
        box->corners[i] = before.corners[(first + i) % 4];
    }
}

static int compare_tops(const void *left, const void *right) {
    const Point a = ((const Box *)left)->corners[0];
    const Point b = ((const Box *)right)->corners[0];
    return a.y != b.y ? (a.y > b.y) - (a.y < b.y) : (a.x > b.x) - (a.x < b.x);
}

void boxes_sort(Box *boxes, int count) {
    qsort(boxes, (size_t)count, sizeof *boxes, compare_tops);
    for (int i = 1; i < count; i++) {
        const Box box = boxes[i];
        int place = i;
        while (place > 0 && fabs(box.corners[0].y - boxes[place - 1].corners[0].y) < LINE_SLACK &&
               box.corners[0].x < boxes[place - 1].corners[0].x) {
            boxes[place] = boxes[place - 1];
            place--;
        }
        boxes[place] = box;
    }
}
