/* Between boxes and what networks predict about them. */
#include <math.h>

#include "frontend/boxes.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"

/* The variances of [priors, 4]. */
static Value *prior_variances(Import *import, const Value *priors) {
    Value *given = optional_input(import, "PriorBoxVar");
    if (given && given->shape.rank == 2) {
        return ir_assume(ir_cast(given, priors->element), priors->shape, "the input PriorBoxVar");
    }
    const Reals stated = attribute_reals(import, "variance");
    if (stated.count != 0 && stated.count != 4) {
        import_fail(import, "variance must have 4 entries, but has %d", stated.count);
    }
    Value *row =
        given || stated.count == 0
            ? vector_input(import, "PriorBoxVar", priors->element, priors->shape.dims[1], 1)
            : ir_reals(import->module, priors->element, 4, stated.items);
    return ir_broadcast(row, priors->shape);
}

/* [targets, 4] -> [targets, priors, 4]: the shift and the growth from each prior to each target. */
static Value *encode(Value *targets, Value *priors, Value *variances, double margin) {
    const Corners corners =
        corners_of(priors->module, SHAPE(targets->shape.dims[0], priors->shape.dims[0]));
    const Index prior = index_remove(corners.box, 0);
    const Side from = box_side(priors, prior, corners.axis, margin);
    const Side to = box_side(targets, corners.box, corners.axis, 0);
    const Expr *shift = expr_divide(expr_subtract(to.centre, from.centre), from.size);
    const Expr *ratio = expr_divide(expr_plus(to.size, margin), from.size);
    const Expr *growth = expr_unary(FUNCTION_LOG, expr_unary(FUNCTION_ABS, ratio));
    const Expr *code =
        expr_select(expr_equal(corners.end, expr_like(corners.end, 0)), shift, growth);
    return ir_divide(generate_boxes(corners, code), variances);
}

/* Axis `prior_axis` of the codes runs over the priors. */
static Value *decode(Value *codes, Value *priors, int prior_axis, double margin) {
    const Corners corners = corners_of(priors->module, shape_part(codes->shape, 0, 2));
    const Index prior = {{corners.box.at[prior_axis]}};
    const Side side = side_adjusted(box_side(priors, prior, corners.axis, margin),
                                    box_entry(codes, corners.box, 0, corners.axis),
                                    box_entry(codes, corners.box, 2, corners.axis));
    return generate_boxes(corners, corner_at(corners, side, margin));
}

static void import_box_coder(Import *import) {
    enum { ENCODE, DECODE };
    static const char *const types[] = {"encode_center_size", "decode_center_size", NULL};
    const bool encodes = attribute_choice(import, "code_type", types) == ENCODE;
    const double margin = !attribute_bool(import, "box_normalized", true);
    Value *targets = boxes_input(import, "TargetBox", encodes ? 2 : 3);
    Value *priors = ir_cast(boxes_input(import, "PriorBox", 2), targets->element);
    Value *variances = prior_variances(import, priors);
    if (encodes) {
        output(import, "OutputBox", encode(targets, priors, variances, margin));
        return;
    }
    const int shared_axis = attribute_axis(import, "axis", 0, 2);
    targets = ir_assume_dim(targets, 1 - shared_axis, priors->shape.dims[0], "the input TargetBox");
    Value *codes = ir_multiply(ir_unsqueeze(variances, shared_axis), targets);
    Value *boxes = decode(codes, priors, 1 - shared_axis, margin);
    output_with_lod(import, "OutputBox", 0, boxes,
                    input_lod(import, shared_axis == 1 ? "PriorBox" : "TargetBox", 0));
}

/* Decodes a box for each class, and picks that of the best class other than the first. */
static void import_box_decoder_and_assign(Import *import) {
    Module *module = import->module;
    Value *priors = boxes_input(import, "PriorBox", 2);
    const Dim *count = priors->shape.dims[0];
    const Dim *four = priors->shape.dims[1];
    const Dim *classes = input_of_rank(import, "BoxScore", 2)->shape.dims[1];
    Value *scores = input_as(import, "BoxScore", priors->element, SHAPE(count, classes));
    Value *codes = input_as(import, "TargetBox", priors->element, SHAPE(count, classes, four));
    Value *variances = ir_flatten(ir_cast(input(import, "PriorBoxVar"), priors->element));
    ir_require_at_most(four, variances->shape.dims[0], "there must be {} variances, but are {}");
    codes = ir_multiply(codes, ir_slice(variances, 0, dim_constant(module, 0), four, 1));
    const double most = attribute_real(import, "box_clip", 4.135);
    const double limits[] = {INFINITY, INFINITY, most, most};
    codes = ir_min(codes, ir_reals(module, priors->element, 4, limits));
    Value *boxes = decode(codes, priors, 0, 1);
    output_with_lod(import, "DecodeBox", 0, merge_axes(boxes, 1, 3),
                    input_lod(import, "TargetBox", 0));

    /* The first class stands for the prior itself, with a score of -1. */
    const Expr *zero = expr_integer(module, 0);
    const Index cell = index_of(scores->shape);
    const Expr *score = expr_load(scores, cell);
    scores = ir_generate(scores->shape,
                         expr_select(expr_equal(cell.at[1], zero), expr_like(score, -1), score));
    const Index i = index_of(priors->shape);
    const Expr *best = LOAD(rank_along(scores, 1, dim_constant(module, 1), true), i.at[0], zero);
    const Expr *chosen = expr_select(expr_equal(best, zero), expr_load(priors, i),
                                     expr_load(boxes, index_insert(i, 1, best)));
    output(import, "OutputAssignBox", ir_generate(priors->shape, chosen));
}

static void import_box_clip(Import *import) {
    Value *boxes = real_input(import, "Input", 2);
    boxes_input(import, "Input", boxes->shape.rank);
    Value *offsets = input_offsets(import, "Input");
    Value *info = ir_cast(input_of_rank(import, "ImInfo", 2), boxes->element);
    info = ir_assume_dim(info, 1, dim_constant(import->module, 3), "the input ImInfo");
    ir_require_at_most(offsets_count(offsets), info->shape.dims[0],
                       "the boxes belong to {} images, but ImInfo describes {}");
    const Index i = index_of(boxes->shape);
    const Expr *image = LOAD(offsets_owners(offsets, boxes->shape.dims[0]), i.at[0]);
    const Expr *axis = expr_modulo(i.at[boxes->shape.rank - 1], expr_like(image, 2));
    const Expr *clipped = clip_to_image(expr_load(boxes, i), original_size(info, image, axis), 1);
    output(import, "Output", ir_generate(boxes->shape, clipped));
}

static void import_iou_similarity(Import *import) {
    Value *x = boxes_input(import, "X", 2);
    Value *y = ir_cast(boxes_input(import, "Y", 2), x->element);
    const double margin = !attribute_bool(import, "box_normalized", true);
    const Shape shape = SHAPE(x->shape.dims[0], y->shape.dims[0]);
    const Index row = index_of(shape);
    const Index column = index_remove(row, 0);
    const Expr *shared = expr_number(import->module, x->element, 1);
    for (int index = 0; index < 2; index++) {
        const Expr *axis = expr_integer(import->module, index);
        const Expr *start = expr_max(box_entry(x, row, 0, axis), box_entry(y, column, 0, axis));
        const Expr *end = expr_min(box_entry(x, row, 2, axis), box_entry(y, column, 2, axis));
        const Expr *size = expr_plus(expr_subtract(end, start), margin);
        shared = expr_multiply(shared, expr_max(size, expr_like(size, 0)));
    }
    const Expr *both =
        expr_add(box_area(x, row, margin, false), box_area(y, column, margin, false));
    const Expr *either = expr_plus(expr_subtract(both, shared), 1e-10);
    output(import, "Out", ir_generate(shape, expr_divide(shared, either)));
}

/* EAST's offsets, from a map a quarter of the image's size: even channels hold x, and odd ones y.
 */
static void import_polygon_box_transform(Import *import) {
    input_of_rank(import, "Input", 4);
    Value *x = real_input(import, "Input", 4);
    const Index i = index_of(x->shape);
    const Expr *plane = index_flatten(import->module, i, shape_part(x->shape, 0, 2));
    const Expr *is_x = expr_equal(expr_modulo(plane, expr_like(plane, 2)), expr_like(plane, 0));
    const Expr *pixel = expr_cast(expr_times(expr_select(is_x, i.at[3], i.at[2]), 4), x->element);
    output(import, "Output", ir_generate(x->shape, expr_subtract(pixel, expr_load(x, i))));
}

IMPORTERS(box_coding) = {
    {"box_clip", import_box_clip, .lod_from = "Input"},
    {"box_coder", import_box_coder, .lod_from = "TargetBox"},
    {"box_decoder_and_assign", import_box_decoder_and_assign, .lod_from = "PriorBox"},
    {"iou_similarity", import_iou_similarity, .lod_from = "X"},
    {"polygon_box_transform", .import = import_polygon_box_transform},
    {0},
};
