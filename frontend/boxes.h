/* What the importers of detection ops share. A box is its left, top, right and bottom.
 *
 * A `margin` is 1 where a box includes its last row and column of pixels, and otherwise 0. An
 * `axis` is an i64 expression that is 0 for x and 1 for y. */
#ifndef FRONTEND_BOXES_H
#define FRONTEND_BOXES_H

#include "frontend/offsets.h"
#include "kernels/cpu/nms.h"

/* An input of reals that has that rank, and four elements along its last axis. */
Value *boxes_input(Import *import, const char *slot, int rank);
/* The offsets that divide the rows of tensor `index` of a slot among the images. They come from
 * that tensor of `counts_slot` if the op has it, and otherwise from the LoD. */
Value *image_offsets(Import *import, const char *slot, const char *counts_slot, int index);
/* The number of rows in each image, as the i32 vector that Paddle gives. */
Value *image_counts(Value *offsets);
/* The LoD of a result. In 2.4, the ops that also give counts stopped giving it. */
Lod lod_beside_counts(const Import *import, Value *offsets);

/* Where a box lies along one axis. */
typedef struct Side {
    const Expr *centre;
    const Expr *size;
} Side;

/* The element at `start + axis` along the last axis of a tensor. `box` has the other positions. */
const Expr *box_entry(Value *boxes, Index box, int start, const Expr *axis);
Side box_side(Value *boxes, Index box, const Expr *axis, double margin);
/* 0 for an inverted box where `clamps`. */
const Expr *box_area(Value *boxes, Index box, double margin, bool clamps);
/* Moved by `shift` times its size, and grown by exp(`growth`). */
Side side_adjusted(Side side, const Expr *shift, const Expr *growth);

/* An iteration space with two more axes: one for the end of a side, and one for its `axis`. */
typedef struct Corners {
    Shape shape;
    Index box;
    const Expr *end;
    const Expr *axis;
} Corners;

Corners corners_of(Module *module, Shape boxes);
/* The coordinate of the current end of a side. */
const Expr *corner_at(Corners corners, Side side, double margin);
/* Generates [boxes..., 4]. */
Value *generate_boxes(Corners corners, const Expr *coordinate);
/* The coordinate, held within [0, size - margin]. */
const Expr *clip_to_image(const Expr *coordinate, const Expr *size, double margin);
/* The width or height, from a matrix whose rows start with an image's height and width. */
const Expr *image_size(Value *sizes, const Expr *image, const Expr *axis);
/* The same before resizing, where the third column has the factor. */
const Expr *original_size(Value *info, const Expr *image, const Expr *axis);

/* What NMS keeps. The vectors have an entry for each detection. */
typedef struct Detections {
    const Dim *count;
    Value *offsets;
    Value *labels;
    Value *rows; /* among the rows of all images */
    Value *scores;
} Detections;

/* Takes boxes [images, rows, coordinates] with scores [images, classes, rows]; or, with `offsets`,
 * boxes [rows, classes, coordinates] with scores [rows, classes]. It sets the extents and the
 * layout in `rule`, where a negative `candidates` or `kept` means all. */
Detections suppress_boxes(Value *boxes, Value *scores, Value *offsets, pdrt_nms_shape rule);
/* A row for each: its label, its score and its coordinates, in the type of the boxes. */
Value *detection_table(Detections found, Value *boxes, bool boxes_per_class);

#endif
