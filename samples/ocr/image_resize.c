/* Bilinear resizing in fixed point: along each row that is needed, then between two such rows. */
#include "image.h"

#include <math.h>
#include <stdlib.h>

enum { ONE = 1 << 11 };

/* The two pixels that one of the result lies between, and their weights, which add up to ONE. */
typedef struct Taps {
    int before, after;
    int16_t before_weight, after_weight;
} Taps;

static Taps find_taps(int index, int from, int to) {
    const float place = (float)((index + 0.5) * (1 / ((double)to / from)) - 0.5);
    const int before = (int)floorf(place);
    const int weight = (int)rintf((place - (float)before) * ONE);
    return (Taps){before < 0 ? 0 : before, before + 1 < from ? before + 1 : from - 1,
                  (int16_t)(ONE - weight), (int16_t)weight};
}

/* The results have 7 bits of fraction, so that they fit 16. */
static void stretch_row(const uint8_t *row, const Taps *columns, int width, int16_t *stretched) {
    for (int x = 0; x < width; x++) {
        const Taps taps = columns[x];
        stretched[x] = (int16_t)((row[taps.before] * taps.before_weight +
                                  row[taps.after] * taps.after_weight) >>
                                 4);
    }
}

static void blend_rows(const int16_t *above, const int16_t *below, Taps taps, int width,
                       uint8_t *restrict row) {
    for (int x = 0; x < width; x++) {
        const int quarters =
            (above[x] * taps.before_weight >> 16) + (below[x] * taps.after_weight >> 16);
        row[x] = (uint8_t)((quarters + 2) >> 2);
    }
}

/* `lines` holds two stretched rows: an even one of the image, and an odd one. */
static void resize_plane(const Image *image, int channel, const Taps *columns, int16_t *lines,
                         Image *resized) {
    const int width = resized->width;
    int16_t *const line[2] = {lines, lines + width};
    int held[2] = {-1, -1};
    for (int y = 0; y < resized->height; y++) {
        const Taps taps = find_taps(y, image->height, resized->height);
        for (int source = taps.before; source <= taps.after; source++) {
            if (held[source & 1] != source) {
                held[source & 1] = source;
                stretch_row(image_row(image, channel, source), columns, width, line[source & 1]);
            }
        }
        blend_rows(line[taps.before & 1], line[taps.after & 1], taps, width,
                   image_row(resized, channel, y));
    }
}

bool image_resize(const Image *image, int width, int height, Image *resized, Failure *failure) {
    Taps *columns = allocate((size_t)width, sizeof *columns, failure);
    int16_t *lines = allocate((size_t)width, 2 * sizeof *lines, failure);
    const bool has_room = columns && lines && image_create(width, height, resized, failure);
    if (has_room) {
        for (int x = 0; x < width; x++) {
            columns[x] = find_taps(x, image->width, width);
        }
        for (int channel = 0; channel < CHANNELS; channel++) {
            resize_plane(image, channel, columns, lines, resized);
        }
    }
    free(columns);
    free(lines);
    return has_room;
}
