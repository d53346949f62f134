/* Reading JPEG and PNG files. */
#ifndef OCR_IMAGE_FILE_H
#define OCR_IMAGE_FILE_H

#include "image.h"

#include <stdio.h>

/* Reads a stream to its end, and gives the image as a viewer shows it: a JPEG is turned as its Exif
 * data says, and what is transparent lies on white, or on black if the rest is light. */
bool image_read(FILE *stream, Image *image, Failure *failure);

#endif
