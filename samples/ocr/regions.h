/* From the detector's map of probabilities to boxes around text. */
#ifndef OCR_REGIONS_H
#define OCR_REGIONS_H

#include "failure.h"
#include "geometry.h"

typedef struct Map {
    const float *values; /* [height, width] */
    int width, height;
} Map;

typedef struct Boxes {
    Box *items; /* for free() */
    int count;
} Boxes;

/* Finds the boxes, in reading order, on the image of `width` by `height` that the map covers.
 * Their corners are pixels of that image, start at the top left, and are more than 3 apart. */
bool regions_find(const Map *map, int width, int height, Boxes *boxes, Failure *failure);

#endif
