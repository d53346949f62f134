/* YOLO's heads. Each anchor of each cell predicts a box, its confidence and a logit per class. */
#include "frontend/boxes.h"
#include "frontend/maths.h"
#include "frontend/operands.h"

enum { CENTRE = 0, SIZE = 2, CONFIDENCE = 4, FIRST_CLASS = 5 };

typedef struct Head {
    Value *x;    /* channels last */
    Shape cells; /* [images, anchors, height, width] */
    const Dim *classes;
    int64_t first_channel; /* a channel of predicted overlaps for each anchor may come before */
    double stride;
    double stretch; /* of the centre about the middle of its cell */
} Head;

/* [anchors, 2] */
static Value *read_anchors(Import *import, Element element) {
    const Integers sizes = attribute_integers(import, "anchors");
    if (sizes.count == 0 || sizes.count % 2 != 0) {
        import_fail(import, "anchors must hold pairs, but has %d entries", sizes.count);
    }
    return ir_reshape(ir_integers(import->module, element, sizes.count, sizes.items),
                      shape_fixed(import->module, 2, (const int64_t[]){sizes.count / 2, 2}));
}

static Head read_head(Import *import, const Dim *anchors, bool has_overlaps) {
    input_of_rank(import, "X", 4);
    Head head = {
        .classes = dim_constant(import->module, attribute_count(import, "class_num", 1)),
        .first_channel = has_overlaps ? anchors->constant : 0,
        .stride = (double)attribute_count(import, "downsample_ratio", 32),
        .stretch = attribute_real(import, "scale_x_y", 1),
    };
    const Dim *channels = dim_multiply(anchors, dim_plus(head.classes, FIRST_CLASS + has_overlaps));
    Value *x = ir_assume_dim(real_input(import, "X", 4), 1, channels, "the input X");
    head.x = ir_move_axis(x, 1, 3);
    head.cells = shape_with(x->shape, 1, anchors);
    return head;
}

static const Expr *channel_of(const Head *head, Index cell, const Expr *channel) {
    return LOAD(head->x, cell.at[0], cell.at[2], cell.at[3], channel);
}

/* Entry `first + index` of the prediction at a position in `cells`. */
static const Expr *predicted(const Head *head, Index cell, int first, const Expr *index) {
    const Expr *start = expr_multiply(cell.at[1], expr_dim(dim_plus(head->classes, FIRST_CLASS)));
    return channel_of(head, cell,
                      expr_plus(expr_add(start, index), (double)(head->first_channel + first)));
}

static const Expr *sigmoid_of(const Expr *logit) {
    return expr_unary(FUNCTION_SIGMOID, logit);
}

/* As shares of the image. `anchors` has a row for each of the head's. */
static Side predicted_side(const Head *head, Value *anchors, Index cell, const Expr *axis) {
    const Element element = head->x->element;
    const Expr *is_x = expr_equal(axis, expr_like(axis, 0));
    const Expr *place = expr_cast(expr_select(is_x, cell.at[3], cell.at[2]), element);
    const Expr *cells = expr_cast(
        expr_select(is_x, expr_dim(head->cells.dims[3]), expr_dim(head->cells.dims[2])), element);
    const Expr *within = expr_times(sigmoid_of(predicted(head, cell, CENTRE, axis)), head->stretch);
    const Expr *size = expr_multiply(expr_unary(FUNCTION_EXP, predicted(head, cell, SIZE, axis)),
                                     LOAD(anchors, cell.at[1], axis));
    return (Side){expr_divide(expr_plus(expr_add(place, within), (1 - head->stretch) / 2), cells),
                  expr_divide(size, expr_times(cells, head->stride))};
}

static Value *confidences_of(Import *import, const Head *head) {
    const Index cell = index_of(head->cells);
    const Expr *confidence =
        sigmoid_of(predicted(head, cell, CONFIDENCE, expr_integer(import->module, 0)));
    if (head->first_channel > 0) {
        const double share = attribute_real(import, "iou_aware_factor", 0.5);
        const Expr *overlap = sigmoid_of(channel_of(head, cell, cell.at[1]));
        confidence =
            expr_multiply(expr_binary(FUNCTION_POWER, confidence, expr_like(overlap, 1 - share)),
                          expr_binary(FUNCTION_POWER, overlap, expr_like(overlap, share)));
    }
    return ir_generate(head->cells, confidence);
}

/* The value, or 0 where the confidence is below the threshold. */
static const Expr *if_confident(Import *import, const Expr *confidence, const Expr *value) {
    const Expr *threshold = expr_like(confidence, attribute_real(import, "conf_thresh", 0.01));
    return expr_select(expr_less(confidence, threshold), expr_like(value, 0), value);
}

static void import_yolo_box(Import *import) {
    Module *module = import->module;
    Value *anchors = read_anchors(import, real_input(import, "X", 4)->element);
    const Head head =
        read_head(import, anchors->shape.dims[0], attribute_bool(import, "iou_aware", false));
    Value *sizes = input_as(import, "ImgSize", anchors->element,
                            SHAPE(head.cells.dims[0], dim_constant(module, 2)));
    Value *confidences = confidences_of(import, &head);

    const Corners corners = corners_of(module, head.cells);
    const Expr *size = image_size(sizes, corners.box.at[0], corners.axis);
    const Side side = predicted_side(&head, anchors, corners.box, corners.axis);
    const Expr *corner = expr_multiply(corner_at(corners, side, 0), size);
    if (attribute_bool(import, "clip_bbox", true)) {
        corner = expr_select(expr_equal(corners.end, expr_like(corners.end, 0)),
                             expr_max(expr_like(corner, 0), corner),
                             expr_min(expr_plus(size, -1), corner));
    }
    corner = if_confident(import, expr_load(confidences, corners.box), corner);
    output(import, "Boxes", merge_axes(generate_boxes(corners, corner), 1, 4));

    const Shape shape = shape_append(head.cells, head.classes);
    const Index i = index_of(shape);
    const Expr *confidence = expr_load(confidences, i);
    const Expr *score =
        expr_multiply(confidence, sigmoid_of(predicted(&head, i, FIRST_CLASS, i.at[4])));
    output(import, "Scores",
           merge_axes(ir_generate(shape, if_confident(import, confidence, score)), 1, 4));
}

IMPORTERS(yolo) = {
    {"yolo_box", import_yolo_box,
     .limits = "A map that is not square is read as Paddle 2 reads it; Paddle 1 took its height for "
               "its width."},
    {0},
};
