/* The sizes that images are brought to on their way to the models. They are RapidOCR's, with upper
 * bounds added, so that no shape of image takes much more memory than a page. */
#ifndef OCR_SIZES_H
#define OCR_SIZES_H

typedef struct Size {
    int width, height;
} Size;

/* The size that lines are cut from: a large image shrinks, and a tiny one grows. */
Size working_size(Size image);

/* The rows to add above and below a strip, in which the detector would see text too large. */
int letterbox_rows(Size image);

/* Multiples of 32, with a shorter side of 736 or more. */
Size detector_size(Size image);

/* The width of a line that is scaled to `height`, at most `most`. */
int scaled_width(Size line, int height, int most);

/* The width of the recogniser's input for a line alone. A short line is padded to `least`. */
int recogniser_width(Size line, int height, int least);

#endif
