/* Images in memory: making, turning, padding and normalising them. */
#include "image.h"

#include <stdlib.h>
#include <string.h>

bool image_create(int width, int height, Image *image, Failure *failure) {
    *image = (Image){allocate((size_t)width * (size_t)height, CHANNELS, failure), width, height};
    return image->pixels != NULL;
}

void image_free(Image *image) {
    free(image->pixels);
    *image = (Image){0};
}

bool image_reorient(Image *image, int how, Failure *failure) {
    const int width = image->width;
    const int height = image->height;
    const bool swaps = how & TRANSPOSE;
    Image turned;
    if (!image_create(swaps ? height : width, swaps ? width : height, &turned, failure)) {
        return false;
    }
    const size_t step = swaps ? (size_t)height : 1;
    for (int channel = 0; channel < CHANNELS; channel++) {
        for (int y = 0; y < height; y++) {
            const uint8_t *row = image_row(image, channel, how & MIRROR_Y ? height - 1 - y : y);
            uint8_t *target =
                swaps ? image_row(&turned, channel, 0) + y : image_row(&turned, channel, y);
            for (int x = 0; x < width; x++) {
                target[(size_t)x * step] = row[how & MIRROR_X ? width - 1 - x : x];
            }
        }
    }
    image_free(image);
    *image = turned;
    return true;
}

bool image_letterbox(Image *image, int rows, Failure *failure) {
    Image padded;
    if (!image_create(image->width, image->height + 2 * rows, &padded, failure)) {
        return false;
    }
    for (int channel = 0; channel < CHANNELS; channel++) {
        memcpy(image_row(&padded, channel, rows), image_row(image, channel, 0),
               (size_t)image->width * (size_t)image->height);
    }
    image_free(image);
    *image = padded;
    return true;
}

void image_normalise(const Image *image, int width, float *values) {
    const int used = image->width;
    for (int channel = 0; channel < CHANNELS; channel++) {
        for (int y = 0; y < image->height; y++, values += width) {
            const uint8_t *row = image_row(image, channel, y);
            for (int x = 0; x < used; x++) {
                values[x] = (float)(2 * row[x] - 255) / 255;
            }
            memset(values + used, 0, (size_t)(width - used) * sizeof *values);
        }
    }
}
