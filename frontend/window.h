/* The geometry of sliding windows, as the attributes of convolutions and poolings state it. */
#ifndef FRONTEND_WINDOW_H
#define FRONTEND_WINDOW_H

#include "frontend/import.h"

typedef struct PaddedWindow {
    Window window;
    const Dim *padding_after[MAX_WINDOW_RANK];
} PaddedWindow;

/* A list attribute with one entry per axis, each at least `least`. A single entry serves every
 * axis, and an absent list gives `least` throughout. */
Shape attribute_per_axis(Import *import, const char *name, int rank, int64_t least);

/* The window that the strides, dilations, paddings and padding algorithm describe over an image
 * of those extents. Its output is left unset. */
PaddedWindow window_read(Import *import, Shape image, Shape kernel);
/* The distance from the first tap to just past the last. */
const Dim *window_reach(const Window *window, int axis);
/* Sets the output to the number of places that the window takes. Under `round_up`, the last may
 * hang over the padding. */
void window_slide(PaddedWindow *padded, Shape image, bool round_up);
/* The reverse: the smallest image in which the window takes that many places. */
Shape window_footprint(const PaddedWindow *padded, Shape places);
/* Windows that lie side by side, with no padding. */
Window window_tiling(Module *module, Shape output, Shape kernel);
Shape window_output(const Window *window);
/* The input position that a tap reads for an output position. It may lie in the padding. */
const Expr *window_source(const Window *window, int axis, const Expr *position, const Expr *tap);

/* The extents between the batch and the channels of a channels-last tensor. */
static inline Shape image_of(const Value *value) {
    return shape_part(value->shape, 1, value->shape.rank - 1);
}

/* The shape of a channels-last tensor with other extents in their place. */
Shape with_image(const Value *value, Shape image);

#endif
