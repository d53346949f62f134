/* The sizes that images are brought to on their way to the models. */
#include "sizes.h"

#include <math.h>

enum {
    STRIDE = 32, /* of the detector's coarsest map */
    LEAST_SIDE = 30,
    MOST_SIDE = 2000,
    MOST_ASPECT = 8,
    DETECTOR_SIDE = 736,
    MOST_LINE_WIDTH = 9600
};

static int scale_side(int side, double ratio) {
    return STRIDE * (int)fmax(rint(floor(side * ratio) / STRIDE), 1);
}

static Size scale(Size size, double ratio) {
    return (Size){scale_side(size.width, ratio), scale_side(size.height, ratio)};
}

Size working_size(Size image) {
    const double longer = fmax(image.width, image.height);
    const double shorter = fmin(image.width, image.height);
    if (longer > MOST_SIDE) {
        return scale(image, MOST_SIDE / longer);
    }
    if (shorter < LEAST_SIDE) {
        return scale(image, fmin(LEAST_SIDE / shorter, 2 * MOST_SIDE / longer));
    }
    return image;
}

int letterbox_rows(Size image) {
    if (image.height > LEAST_SIDE && image.width <= MOST_ASPECT * image.height) {
        return 0;
    }
    return (2 * (int)fmax(floor((double)image.width / MOST_ASPECT), LEAST_SIDE) - image.height) / 2;
}

Size detector_size(Size image) {
    const double wanted = DETECTOR_SIDE / fmin(image.width, image.height);
    const double most = MOST_ASPECT * DETECTOR_SIDE / fmax(image.width, image.height);
    return scale(image, fmax(fmin(wanted, most), 1));
}

int scaled_width(Size line, int height, int most) {
    return (int)fmin(ceil(height * ((double)line.width / line.height)), most);
}

int recogniser_width(Size line, int height, int least) {
    return (int)fmin(fmax(height * ((double)line.width / line.height), least), MOST_LINE_WIDTH);
}
