/* The arithmetic of boxes in the loop form, and the call of the NMS kernel. */
#include "frontend/boxes.h"

#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"

Value *boxes_input(Import *import, const char *slot, int rank) {
    input_of_rank(import, slot, rank);
    return ir_assume_dim(real_input(import, slot, 1), rank - 1, dim_constant(import->module, 4),
                         string_printf(import->context, "the input %s", slot));
}

Value *image_offsets(Import *import, const char *slot, const char *counts_slot, int index) {
    const Values counts = inputs(import, counts_slot);
    if (index >= counts.count) {
        const Lod lod = input_sequences(import, slot, index);
        return lod.offsets[lod.levels - 1];
    }
    const Dim *rows = inputs(import, slot).items[index]->shape.dims[0];
    Value *offsets = offsets_from_lengths(lengths_checked(counts.items[index], NULL, rows));
    ir_require_equal(
        offsets_total(offsets, NULL), rows,
        string_printf(import->context, "the sum of %s and the rows of %s", counts_slot, slot));
    return offsets;
}

Value *image_counts(Value *offsets) {
    return ir_cast(offsets_lengths(offsets), ELEMENT_I32);
}

Lod lod_beside_counts(const Import *import, Value *offsets) {
    return saved_before(import, 2, 4) ? lod_of(offsets) : (Lod){0};
}

const Expr *box_entry(Value *boxes, Index box, int start, const Expr *axis) {
    return expr_load(boxes, index_with(box, boxes->shape.rank - 1, expr_plus(axis, start)));
}

Side box_side(Value *boxes, Index box, const Expr *axis, double margin) {
    const Expr *start = box_entry(boxes, box, 0, axis);
    const Expr *size = expr_plus(expr_subtract(box_entry(boxes, box, 2, axis), start), margin);
    return (Side){expr_add(start, expr_times(size, 0.5)), size};
}

const Expr *box_area(Value *boxes, Index box, double margin, bool clamps) {
    const Expr *width = box_side(boxes, box, expr_integer(boxes->module, 0), 0).size;
    const Expr *height = box_side(boxes, box, expr_integer(boxes->module, 1), 0).size;
    const Expr *area = expr_multiply(expr_plus(width, margin), expr_plus(height, margin));
    const Expr *zero = expr_like(area, 0);
    return clamps ? expr_select(expr_less(expr_min(width, height), zero), zero, area) : area;
}

Side side_adjusted(Side side, const Expr *shift, const Expr *growth) {
    return (Side){expr_add(expr_multiply(shift, side.size), side.centre),
                  expr_multiply(expr_unary(FUNCTION_EXP, growth), side.size)};
}

Corners corners_of(Module *module, Shape boxes) {
    const Dim *two = dim_constant(module, 2);
    const Shape shape = shape_join(boxes, SHAPE(two, two));
    const Index index = index_of(shape);
    return (Corners){shape, index, index.at[boxes.rank], index.at[boxes.rank + 1]};
}

const Expr *corner_at(Corners corners, Side side, double margin) {
    const Expr *half = expr_times(side.size, 0.5);
    return expr_select(expr_equal(corners.end, expr_like(corners.end, 0)),
                       expr_subtract(side.centre, half),
                       expr_plus(expr_add(side.centre, half), -margin));
}

Value *generate_boxes(Corners corners, const Expr *coordinate) {
    const int rank = corners.shape.rank;
    return merge_axes(ir_generate(corners.shape, coordinate), rank - 2, rank);
}

const Expr *clip_to_image(const Expr *coordinate, const Expr *size, double margin) {
    return expr_max(expr_min(coordinate, expr_plus(size, -margin)), expr_like(size, 0));
}

const Expr *image_size(Value *sizes, const Expr *image, const Expr *axis) {
    return LOAD(sizes, image, expr_subtract(expr_like(axis, 1), axis));
}

const Expr *original_size(Value *info, const Expr *image, const Expr *axis) {
    const Expr *factor = LOAD(info, image, expr_like(axis, 2));
    return expr_unary(FUNCTION_ROUND, expr_divide(image_size(info, image, axis), factor));
}

static const Dim *limited(const Dim *count, int64_t limit) {
    return limit < 0 || limit > MAX_EXTENT ? count
                                           : dim_min(count, dim_constant(count->module, limit));
}

static void set_rule(Op *call, const pdrt_nms_shape *rule) {
    op_set_integer(call, "background", rule->background < 0 ? -1 : rule->background);
    op_set_integer(call, "method", rule->method);
    op_set_integer(call, "order", rule->order);
    op_set_real(call, "margin", rule->margin);
    op_set_real(call, "score_threshold", rule->score_threshold);
    if (rule->method == PDRT_NMS_GREEDY) {
        op_set_real(call, "overlap_threshold", rule->overlap_threshold);
        op_set_real(call, "eta", rule->eta);
    } else {
        op_set_real(call, "decayed_threshold", rule->decayed_threshold);
        op_set_real(call, "sigma", rule->sigma);
    }
}

Detections suppress_boxes(Value *boxes, Value *scores, Value *offsets, pdrt_nms_shape rule) {
    const bool boxes_per_class = offsets != NULL;
    const Dim *first = boxes->shape.dims[0];
    const Dim *second = boxes->shape.dims[1];
    const Dim *classes = boxes_per_class ? second : scores->shape.dims[1];
    const Dim *longest = boxes_per_class ? first : second;
    if (boxes_per_class) {
        scores = ir_assume(scores, SHAPE(first, classes), "the scores");
    } else {
        /* Networks make their scores with the classes last, so this undoes a transposition. */
        scores = ir_move_axis(ir_assume(scores, SHAPE(first, classes, second), "the scores"), 1, 2);
        offsets = offsets_uniform(first, second);
    }
    const Dim *images = offsets_count(offsets);
    const Dim *candidates = limited(longest, rule.candidates);
    const Dim *kept = limited(dim_multiply(classes, candidates), rule.kept);

    Op *call = CALL("nms", ir_cast(boxes, ELEMENT_F32), ir_cast(scores, ELEMENT_F32), offsets);
    Value *labels = op_add_result(call, ELEMENT_I64, SHAPE(images, kept));
    Value *rows = op_add_result(call, ELEMENT_I64, SHAPE(images, kept));
    Value *kept_scores = op_add_result(call, ELEMENT_F32, SHAPE(images, kept));
    Value *counts = op_add_result(call, ELEMENT_I64, SHAPE(images));
    op_set_dim(call, "images", images);
    op_set_dim(call, "longest", longest);
    op_set_dim(call, "classes", classes);
    op_set_dim(call, "coordinates", boxes->shape.dims[2]);
    op_set_integer(call, "boxes_per_class", boxes_per_class);
    op_set_dim(call, "candidates", candidates);
    op_set_dim(call, "kept", kept);
    set_rule(call, &rule);
    op_finish(call);

    Detections found = {.offsets = offsets_from_lengths(counts)};
    found.count = offsets_total(found.offsets, dim_multiply(images, kept));
    const Place place = place_of_rows(found.offsets, found.count);
    const Index slot = {{place.sequence, place.position}};
    found.labels = ir_generate(SHAPE(found.count), expr_load(labels, slot));
    found.rows = ir_generate(SHAPE(found.count), expr_load(rows, slot));
    found.scores = ir_generate(SHAPE(found.count), expr_load(kept_scores, slot));
    return found;
}

Value *detection_table(Detections found, Value *boxes, bool boxes_per_class) {
    const Shape shape = SHAPE(found.count, boxes->shape.dims[2]);
    const Index i = index_of(shape);
    const Expr *row = LOAD(found.rows, i.at[0]);
    Value *columns[] = {
        ir_unsqueeze(ir_cast(found.labels, boxes->element), 1),
        ir_unsqueeze(ir_cast(found.scores, boxes->element), 1),
        ir_generate(shape, boxes_per_class ? LOAD(boxes, row, LOAD(found.labels, i.at[0]), i.at[1])
                                           : LOAD(merge_axes(boxes, 0, 2), row, i.at[1])),
    };
    return ir_concat(columns, COUNT_OF(columns), 1);
}
