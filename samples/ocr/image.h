/* Images in memory, and what the models need done to them.
 *
 * A function that replaces an image frees the old one, or on failure leaves it as it was. */
#ifndef OCR_IMAGE_H
#define OCR_IMAGE_H

#include "failure.h"
#include "geometry.h"

#include <stdint.h>

enum { CHANNELS = 3 };

/* [3, height, width]: planes of blue, green and red, as the models take them. Never empty. */
typedef struct Image {
    uint8_t *pixels;
    int width, height;
} Image;

/* What to do to an image: any of the mirrorings, and after them the swap of rows and columns. */
enum {
    MIRROR_X = 1,
    MIRROR_Y = 2,
    TRANSPOSE = 4,
    TURN_LEFT = MIRROR_X | TRANSPOSE,
    TURN_RIGHT = MIRROR_Y | TRANSPOSE,
    TURN_OVER = MIRROR_X | MIRROR_Y
};

static inline uint8_t *image_row(const Image *image, int channel, int y) {
    return image->pixels +
           ((size_t)channel * (size_t)image->height + (size_t)y) * (size_t)image->width;
}

/* A black image. */
bool image_create(int width, int height, Image *image, Failure *failure);
/* Frees an image, or a zeroed one, and zeroes it. */
void image_free(Image *image);

/* Bilinear, and rounded as OpenCV rounds, since the models were trained on its pixels. */
bool image_resize(const Image *image, int width, int height, Image *resized, Failure *failure);

/* Cuts out a box and straightens it, bicubically. Beyond the image, its edge repeats. */
bool image_crop(const Image *image, const Box *box, Image *crop, Failure *failure);

/* Replaces an image with one that is mirrored or turned. */
bool image_reorient(Image *image, int how, Failure *failure);

/* Replaces an image with one that has `rows` black rows above and as many below. */
bool image_letterbox(Image *image, int rows, Failure *failure);

/* Writes [3, image->height, width] values from -1 to 1, with zeros to the right of the image. */
void image_normalise(const Image *image, int width, float *values);

#endif
