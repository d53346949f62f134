/* YOLO's heads. Each anchor of each cell predicts a box, its confidence and a logit per class. */
#include <math.h>

#include "frontend/boxes.h"
#include "frontend/indices.h"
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

/* The same for the current corner. Its exponentials are taken beforehand, in loops that run along
 * the map and so vectorise. */
static Side tabulated_side(const Head *head, Value *anchors, Corners corners) {
    const Shape planes = shape_insert(head->cells, 2, anchors->shape.dims[1]);
    const Index i = index_of(planes);
    const Side side = predicted_side(head, anchors, index_remove(i, 2), i.at[2]);
    const Index entry = index_insert(corners.box, 2, corners.axis);
    return (Side){expr_load(ir_generate(planes, side.centre), entry),
                  expr_load(ir_generate(planes, side.size), entry)};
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
    const Side side = tabulated_side(&head, anchors, corners);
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

/* The ground truth, padded to [images, truths] with boxes that have no size. */
typedef struct Truths {
    Shape shape;
    Value *boxes;   /* each its centre, then its size, as shares of the image */
    Value *weights; /* of each in the loss */
    Value *slots;   /* which of the head's anchors answers for each, or -1 */
} Truths;

static Side true_side(const Truths *truths, Index truth, int axis) {
    const Expr *entry = expr_integer(truths->boxes->module, axis);
    return (Side){box_entry(truths->boxes, truth, CENTRE, entry),
                  box_entry(truths->boxes, truth, SIZE, entry)};
}

static const Expr *is_real(const Truths *truths, Index truth) {
    const Expr *size = expr_min(true_side(truths, truth, 0).size, true_side(truths, truth, 1).size);
    return expr_less_equal(expr_like(size, 1e-6), size);
}

static const Expr *overlap_of(const Side first[2], const Side second[2]) {
    const Expr *shared = expr_like(first[0].size, 1);
    for (int axis = 0; axis < 2; axis++) {
        const Expr *apart =
            expr_unary(FUNCTION_ABS, expr_subtract(first[axis].centre, second[axis].centre));
        const Expr *reach = expr_times(expr_add(first[axis].size, second[axis].size), 0.5);
        const Expr *size =
            expr_min(expr_subtract(reach, apart), expr_min(first[axis].size, second[axis].size));
        shared = expr_multiply(shared, expr_max(size, expr_like(size, 0)));
    }
    const Expr *both = expr_add(expr_multiply(first[0].size, first[1].size),
                                expr_multiply(second[0].size, second[1].size));
    return expr_divide(shared, expr_subtract(both, shared));
}

/* The extent of the network's input, which is square. */
static const Expr *input_extent(const Head *head) {
    return expr_times(expr_cast(expr_dim(head->cells.dims[2]), head->x->element), head->stride);
}

/* A truth goes to the anchor of the most similar shape, among those of all heads. `mask` lists the
 * anchors of this one. */
static Value *assign_slots(const Head *head, const Truths *truths, Value *anchors, Value *mask) {
    Module *module = anchors->module;
    const Shape pairs = shape_append(truths->shape, anchors->shape.dims[0]);
    const Index i = index_of(pairs);
    Side anchor[2];
    Side truth[2];
    for (int axis = 0; axis < 2; axis++) {
        truth[axis] = true_side(truths, i, axis);
        const Expr *size = LOAD(anchors, i.at[2], expr_integer(module, axis));
        anchor[axis] = (Side){truth[axis].centre, expr_divide(size, input_extent(head))};
    }
    Value *best =
        rank_along(ir_generate(pairs, overlap_of(anchor, truth)), 2, dim_constant(module, 1), true);
    const Expr *none = expr_dim(mask->shape.dims[0]);
    const Expr *slot = expr_counter(mask->shape.dims[0]);
    const Expr *suits = expr_equal(LOAD(mask, slot), expr_load_broadcast(best, i));
    slot = expr_reduce(FUNCTION_MIN, slot, expr_select(suits, slot, none));
    const Expr *exists = expr_and(is_real(truths, i), expr_less(slot, none));
    return ir_generate(truths->shape, expr_select(exists, slot, expr_like(slot, -1)));
}

static const Expr *is_assigned(const Truths *truths, Index truth) {
    const Expr *slot = expr_load(truths->slots, truth);
    return expr_less_equal(expr_like(slot, 0), slot);
}

/* The centre of a truth, in cells. */
static const Expr *true_place(const Head *head, const Truths *truths, Index truth, int axis) {
    return expr_multiply(true_side(truths, truth, axis).centre,
                         expr_cast(expr_dim(head->cells.dims[2]), head->x->element));
}

/* The prediction that answers for a truth, or else some other. */
static Index answering_cell(const Head *head, const Truths *truths, Index truth) {
    Index cell = {
        {truth.at[0], expr_clamp_index(expr_load(truths->slots, truth), head->cells.dims[1])}};
    for (int axis = 0; axis < 2; axis++) {
        const Expr *place = expr_cast(true_place(head, truths, truth, axis), ELEMENT_I64);
        cell.at[3 - axis] = expr_clamp_index(place, head->cells.dims[3 - axis]);
    }
    return cell;
}

/* For each prediction: the weight of the truth that it answers for, or else -1 if it overlaps one
 * too much to count as background, or else 0. */
static Value *objectness_of(Import *import, const Head *head, const Truths *truths,
                            Value *anchors) {
    const Index cell = index_of(head->cells);
    const Index any = {{cell.at[0], expr_counter(truths->shape.dims[1])}};
    Side box[2];
    Side truth[2];
    for (int axis = 0; axis < 2; axis++) {
        box[axis] = predicted_side(head, anchors, cell, expr_integer(import->module, axis));
        truth[axis] = true_side(truths, any, axis);
    }
    const Expr *limit = expr_like(box[0].size, attribute_real(import, "ignore_thresh", 0.7));
    const Expr *near = expr_and(is_real(truths, any), expr_less(limit, overlap_of(box, truth)));
    const Index i = index_of(truths->shape);
    const Nest nests[] = {
        nest_map(head->cells, expr_select(expr_reduce(FUNCTION_OR, any.at[1], near),
                                          expr_like(limit, -1), expr_like(limit, 0))),
        {.extents = truths->shape,
         .rank = 4,
         .index = answering_cell(head, truths, i),
         .value = expr_load(truths->weights, i),
         .guard = is_assigned(truths, i)},
    };
    return ir_loop(limit->element, head->cells, nests, COUNT_OF(nests));
}

static const Expr *cross_entropy(const Expr *logit, const Expr *target) {
    const Expr *tail =
        expr_unary(FUNCTION_EXP, expr_unary(FUNCTION_NEGATE, expr_unary(FUNCTION_ABS, logit)));
    /* Unlike a maximum, this has the right slope at 0. */
    const Expr *positive = expr_times(expr_add(logit, expr_unary(FUNCTION_ABS, logit)), 0.5);
    return expr_add(expr_subtract(positive, expr_multiply(logit, target)),
                    expr_unary(FUNCTION_LOG1P, tail));
}

/* Small boxes weigh more. */
static const Expr *box_loss(const Head *head, const Truths *truths, Value *anchors, Index truth) {
    const Index cell = answering_cell(head, truths, truth);
    const Expr *loss = expr_number(anchors->module, anchors->element, 0);
    const Expr *area = expr_like(loss, 1);
    for (int axis = 0; axis < 2; axis++) {
        const Expr *entry = expr_integer(anchors->module, axis);
        const Expr *size = true_side(truths, truth, axis).size;
        const Expr *within = expr_subtract(true_place(head, truths, truth, axis),
                                           expr_cast(cell.at[3 - axis], loss->element));
        const Expr *ratio =
            expr_divide(expr_multiply(size, input_extent(head)), LOAD(anchors, cell.at[1], entry));
        const Expr *error =
            expr_subtract(predicted(head, cell, SIZE, entry), expr_unary(FUNCTION_LOG, ratio));
        loss = expr_add(expr_add(loss, cross_entropy(predicted(head, cell, CENTRE, entry), within)),
                        expr_unary(FUNCTION_ABS, error));
        area = expr_multiply(area, size);
    }
    return expr_multiply(loss, expr_subtract(expr_like(area, 2), area));
}

static const Expr *class_loss(Import *import, const Head *head, const Truths *truths, Index truth) {
    Value *labels = input_as(import, "GTLabel", ELEMENT_I64, truths->shape);
    const double smoothing = attribute_bool(import, "use_label_smooth", true)
                                 ? 1 / fmax((double)head->classes->constant, 40)
                                 : 0;
    const Expr *label = expr_counter(head->classes);
    const Expr *logit = predicted(head, answering_cell(head, truths, truth), FIRST_CLASS, label);
    const Expr *target = expr_select(expr_equal(label, expr_load(labels, truth)),
                                     expr_like(logit, 1 - smoothing), expr_like(logit, smoothing));
    return expr_reduce(FUNCTION_ADD, label, cross_entropy(logit, target));
}

static Value *confidence_losses(const Head *head, Value *objectness) {
    const Index cell = index_of(head->cells);
    const Expr *weight = expr_load(objectness, cell);
    const Expr *logit = predicted(head, cell, CONFIDENCE, expr_integer(objectness->module, 0));
    const Expr *zero = expr_like(logit, 0);
    const Expr *absent =
        expr_select(expr_less(expr_like(weight, -0.5), weight), cross_entropy(logit, zero), zero);
    const Expr *present = expr_multiply(cross_entropy(logit, expr_like(logit, 1)), weight);
    return ir_generate(head->cells,
                       expr_select(expr_less(expr_like(weight, 1e-5), weight), present, absent));
}

static Value *sum_per_image(Value *losses) {
    return ir_flatten(ir_reduce(FUNCTION_ADD, losses, axes_between(1, losses->shape.rank)));
}

static void import_yolo_loss(Import *import) {
    Module *module = import->module;
    const Element element = real_input(import, "X", 4)->element;
    const Integers listed = attribute_integers(import, "anchor_mask");
    if (listed.count == 0) {
        import_fail(import, "anchor_mask is empty");
    }
    Value *mask = ir_integers(module, ELEMENT_I64, listed.count, listed.items);
    Value *all_anchors = read_anchors(import, element);
    Value *anchors = ir_gather(all_anchors, 0, mask, "an entry of anchor_mask");
    const Head head = read_head(import, mask->shape.dims[0], false);
    ir_require_equal(head.cells.dims[2], head.cells.dims[3], "the height and the width of X");
    ir_require_at_most(dim_constant(module, 1), head.cells.dims[2],
                       "X needs a height of at least {}, but has {}");
    Value *boxes = ir_cast(boxes_input(import, "GTBox", 3), element);
    Truths truths = {.boxes = ir_assume_dim(boxes, 0, head.cells.dims[0], "the input GTBox")};
    truths.shape = shape_part(truths.boxes->shape, 0, 2);
    truths.weights =
        ir_reshape(vector_input(import, "GTScore", element, shape_count(module, truths.shape), 1),
                   truths.shape);
    truths.slots = assign_slots(&head, &truths, all_anchors, mask);
    Value *objectness = objectness_of(import, &head, &truths, anchors);

    const Index i = index_of(truths.shape);
    const Expr *loss =
        expr_add(box_loss(&head, &truths, anchors, i), class_loss(import, &head, &truths, i));
    loss = expr_select(is_assigned(&truths, i), expr_multiply(loss, expr_load(truths.weights, i)),
                       expr_like(loss, 0));
    output(import, "Loss",
           ir_add(sum_per_image(ir_generate(truths.shape, loss)),
                  sum_per_image(confidence_losses(&head, objectness))));
    output(import, "ObjectnessMask", objectness);
    output(import, "GTMatchMask", ir_cast(truths.slots, ELEMENT_I32));
}

IMPORTERS(yolo) = {
    {"yolo_box", import_yolo_box,
     .limits =
         "A map that is not square is read as Paddle 2 reads it; Paddle 1 took its height for "
         "its width."},
    {"yolov3_loss", import_yolo_loss, .limits = "The map must be square."},
    {0},
};
