/* Cutting a box out of an image: a perspective map, sampled bicubically. */
#include "image.h"

#include <math.h>

enum { PHASES = 32 }; /* places are rounded to this fraction of a pixel, as in OpenCV */

/* Takes (u, v) of the unit square to (origin + u * across + v * down) / (1 + (u, v) . depth). */
typedef struct Perspective {
    Point origin, across, down, depth;
} Perspective;

/* The four pixels along one axis that a sample reads, and their weights. */
typedef struct Taps {
    int places[4];
    const float *weights;
    bool is_on_pixel;
} Taps;

static Perspective fit_perspective(const Box *box) {
    const Point *p = box->corners;
    const Point right = {p[1].x - p[2].x, p[1].y - p[2].y};
    const Point bottom = {p[3].x - p[2].x, p[3].y - p[2].y};
    const Point skew = {p[0].x - p[1].x - bottom.x, p[0].y - p[1].y - bottom.y};
    const double area = right.x * bottom.y - right.y * bottom.x;
    Point depth = {(skew.x * bottom.y - skew.y * bottom.x) / area,
                   (right.x * skew.y - right.y * skew.x) / area};
    /* The image's edge can flatten a box into a triangle, which has no perspective. */
    if (area == 0 || depth.x <= -1 || depth.y <= -1 || depth.x + depth.y <= -1) {
        depth = (Point){0, 0};
    }
    return (Perspective){p[0],
                         {p[1].x * (1 + depth.x) - p[0].x, p[1].y * (1 + depth.x) - p[0].y},
                         {p[3].x * (1 + depth.y) - p[0].x, p[3].y * (1 + depth.y) - p[0].y},
                         depth};
}

/* Keys's kernel, with a slope of -3/4 at a distance of 1. */
static float cubic(float distance) {
    const float d = fabsf(distance);
    return d <= 1 ? (1.25F * d - 2.25F) * d * d + 1 : -0.75F * (d - 1) * (d - 2) * (d - 2);
}

static Taps find_taps(double place, int size, float weights[PHASES][4]) {
    /* The margin keeps the place positive, so that converting and dividing round down. */
    enum { MARGIN = 2 };
    place = place < -MARGIN ? -MARGIN : place > size ? size : place;
    const int phases = (int)((place + MARGIN) * PHASES + 0.5); /* NOLINT(*-incorrect-roundings) */
    Taps taps = {.weights = weights[phases % PHASES], .is_on_pixel = phases % PHASES == 0};
    for (int i = 0; i < 4; i++) {
        const int at = phases / PHASES - MARGIN - 1 + i;
        taps.places[i] = at < 0 ? 0 : at < size ? at : size - 1;
    }
    return taps;
}

static uint8_t sample(const Image *image, int channel, const Taps *columns, const Taps *rows) {
    if (columns->is_on_pixel && rows->is_on_pixel) {
        return image_row(image, channel, rows->places[1])[columns->places[1]];
    }
    float sum = 0.5F;
    for (int i = 0; i < 4; i++) {
        const uint8_t *row = image_row(image, channel, rows->places[i]);
        float along = 0;
        for (int j = 0; j < 4; j++) {
            along += columns->weights[j] * (float)row[columns->places[j]];
        }
        sum += rows->weights[i] * along;
    }
    return (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
}

bool image_crop(const Image *image, const Box *box, Image *crop, Failure *failure) {
    const int width = (int)fmax(fmax(box_side(box, 0), box_side(box, 2)), 1);
    const int height = (int)fmax(fmax(box_side(box, 1), box_side(box, 3)), 1);
    if (!image_create(width, height, crop, failure)) {
        return false;
    }
    float weights[PHASES][4];
    for (int phase = 0; phase < PHASES; phase++) {
        for (int i = 0; i < 4; i++) {
            weights[phase][i] = cubic((float)(i - 1) - (float)phase / PHASES);
        }
    }
    const Perspective map = fit_perspective(box);
    for (int y = 0; y < height; y++) {
        const double v = (double)y / height;
        for (int x = 0; x < width; x++) {
            const double u = (double)x / width;
            const double scale = 1 / (1 + u * map.depth.x + v * map.depth.y);
            const Point place = {(map.origin.x + u * map.across.x + v * map.down.x) * scale,
                                 (map.origin.y + u * map.across.y + v * map.down.y) * scale};
            const Taps columns = find_taps(place.x, image->width, weights);
            const Taps rows = find_taps(place.y, image->height, weights);
            for (int channel = 0; channel < CHANNELS; channel++) {
                image_row(crop, channel, y)[x] = sample(image, channel, &columns, &rows);
            }
        }
    }
    return true;
}
