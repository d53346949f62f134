/* From the detector's map to boxes: marks the likely pixels, joins their runs into regions, and
 * fits a rectangle to each region that is large and sure enough. */
#include "regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const float LIKELY = 0.3F;     /* a pixel above this is marked */
static const double LEAST_MEAN = 0.5; /* of the map within a rectangle */
static const double GROWTH = 1.6;
enum { LEAST_CORE = 3, LEAST_GROWN = 5, LEAST_SIDE = 4 };

/* Marked pixels side by side. The runs of a region form a tree, and also a ring. */
typedef struct Run {
    int y, first, last;
    int parent;
    int next;
} Run;

typedef struct Runs {
    Run *items;
    int count, room;
} Runs;

static int find_root(Run *runs, int index) {
    while (runs[index].parent != index) {
        runs[index].parent = runs[runs[index].parent].parent;
        index = runs[index].parent;
    }
    return index;
}

static void join(Run *runs, int one, int other) {
    one = find_root(runs, one);
    other = find_root(runs, other);
    if (one != other) {
        const int next = runs[one].next;
        runs[one].next = runs[other].next;
        runs[other].next = next;
        runs[other].parent = one;
    }
}

static bool add_run(Runs *runs, int y, int first, int last, Failure *failure) {
    if (runs->count == runs->room) {
        const int room = 2 * runs->room + 1024;
        Run *items = realloc(runs->items, (size_t)room * sizeof *items);
        if (!items) {
            return FAIL(failure, "out of memory");
        }
        runs->items = items;
        runs->room = room;
    }
    runs->items[runs->count] = (Run){y, first, last, runs->count, runs->count};
    runs->count++;
    return true;
}

/* A likely pixel marks the two by two block of which it is the top left, to close thin gaps. */
static void mark_row(const Map *map, int y, unsigned char *restrict marks) {
    const int width = map->width;
    const float *row = map->values + (size_t)y * (size_t)width;
    const float *above = y > 0 ? row - width : row;
    marks[0] = row[0] > LIKELY || above[0] > LIKELY;
    for (int x = 1; x < width; x++) {
        marks[x] = (row[x] > LIKELY) | (above[x] > LIKELY) | (row[x - 1] > LIKELY) |
                   (above[x - 1] > LIKELY);
    }
}

/* Adds the runs of a row of marks, and joins each to those above that touch it, even by a corner.
 * `above` is the first run of the row before. */
static bool add_row(Runs *runs, const unsigned char *marks, int width, int y, int above,
                    Failure *failure) {
    const int end = runs->count;
    for (int x = 0; x < width; x++) {
        const unsigned char *found = memchr(marks + x, 1, (size_t)(width - x));
        if (!found) {
            break;
        }
        const int first = (int)(found - marks);
        found = memchr(found, 0, (size_t)(width - first));
        x = found ? (int)(found - marks) : width;
        if (!add_run(runs, y, first, x - 1, failure)) {
            return false;
        }
        while (above < end && runs->items[above].last < first - 1) {
            above++;
        }
        for (int other = above; other < end && runs->items[other].first <= x; other++) {
            join(runs->items, other, runs->count - 1);
        }
    }
    return true;
}

static bool find_runs(const Map *map, Runs *runs, Failure *failure) {
    unsigned char *marks = allocate((size_t)map->width, 1, failure);
    bool is_done = marks != NULL;
    for (int y = 0, above = 0; is_done && y < map->height; y++) {
        const int first = runs->count;
        mark_row(map, y, marks);
        is_done = add_row(runs, marks, map->width, y, above, failure);
        above = first;
    }
    free(marks);
    return is_done;
}

/* Widens [left, right] to hold the part of an edge that lies within half a pixel of row y. */
static void cover_edge(Point from, Point to, int y, double *left, double *right) {
    const double top = fmax(fmin(from.y, to.y), y - 0.5);
    const double bottom = fmin(fmax(from.y, to.y), y + 0.5);
    if (top > bottom) {
        return;
    }
    const bool is_level = from.y == to.y;
    const double slope = is_level ? 0 : (to.x - from.x) / (to.y - from.y);
    const double one = from.x + slope * (top - from.y);
    const double other = is_level ? to.x : from.x + slope * (bottom - from.y);
    *left = fmin(*left, fmin(one, other));
    *right = fmax(*right, fmax(one, other));
}

/* The mean of the map over a box and its outline, with the corners moved onto pixels. */
static double mean_within(const Map *map, Box box) {
    double top = INFINITY;
    double bottom = -INFINITY;
    for (Point *corner = box.corners; corner < box.corners + 4; corner++) {
        *corner = (Point){trunc(corner->x), trunc(corner->y)};
        top = fmin(top, corner->y);
        bottom = fmax(bottom, corner->y);
    }
    double sum = 0;
    int count = 0;
    for (int y = (int)fmax(top, 0); y <= (int)fmin(bottom, map->height - 1); y++) {
        double left = INFINITY;
        double right = -INFINITY;
        for (int i = 0; i < 4; i++) {
            cover_edge(box.corners[i], box.corners[(i + 1) % 4], y, &left, &right);
        }
        const float *row = map->values + (size_t)y * (size_t)map->width;
        const int last = (int)fmin(round(right), map->width - 1);
        for (int x = (int)fmax(round(left), 0); x <= last; x++) {
            sum += row[x];
            count++;
        }
    }
    return count > 0 ? sum / count : 0;
}

static double shorter_side(const Box *box) {
    return fmin(box_side(box, 0), box_side(box, 1));
}

/* In single precision, so that a half rounds as it does in PP-OCR. */
static double rescale(double place, int from, int to) {
    return fmin(fmax(rintf((float)place / (float)from * (float)to), 0), to - 1);
}

/* Turns the rectangle around a region into a box on the image, unless it holds no text. */
static bool finish_box(const Map *map, int width, int height, Box *box) {
    if (shorter_side(box) < LEAST_CORE || !(mean_within(map, *box) >= LEAST_MEAN)) {
        return false;
    }
    *box = box_grow(box, GROWTH);
    if (shorter_side(box) < LEAST_GROWN) {
        return false;
    }
    for (Point *corner = box->corners; corner < box->corners + 4; corner++) {
        *corner =
            (Point){rescale(corner->x, map->width, width), rescale(corner->y, map->height, height)};
    }
    box_start_at_top_left(box);
    return box_side(box, 0) >= LEAST_SIDE && box_side(box, 3) >= LEAST_SIDE;
}

/* `ends` has room for six pixels a run. */
static Box box_around_region(const Run *runs, int root, Pixel *ends) {
    int count = 0;
    int index = root;
    do {
        ends[count++] = (Pixel){runs[index].first, runs[index].y};
        ends[count++] = (Pixel){runs[index].last, runs[index].y};
        index = runs[index].next;
    } while (index != root);
    return box_around(ends, count, ends + count);
}

bool regions_find(const Map *map, int width, int height, Boxes *boxes, Failure *failure) {
    *boxes = (Boxes){0};
    Runs runs = {0};
    Pixel *ends = NULL;
    if (find_runs(map, &runs, failure)) {
        ends = allocate((size_t)runs.count, 6 * sizeof *ends, failure);
        boxes->items = ends ? allocate((size_t)runs.count, sizeof(Box), failure) : NULL;
    }
    if (boxes->items) {
        for (int index = 0; index < runs.count; index++) {
            if (runs.items[index].parent != index) {
                continue;
            }
            Box box = box_around_region(runs.items, index, ends);
            if (finish_box(map, width, height, &box)) {
                boxes->items[boxes->count++] = box;
            }
        }
        boxes_sort(boxes->items, boxes->count);
    }
    free(ends);
    free(runs.items);
    return boxes->items != NULL;
}
