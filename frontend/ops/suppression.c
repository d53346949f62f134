/* Every form of non-maximum suppression. */
#include <float.h>

#include "frontend/boxes.h"
#include "frontend/maths.h"
#include "frontend/operands.h"

typedef enum Version { WITH_SENTINEL, WITH_INDEX, WITH_COUNTS } Version;

static pdrt_nms_shape read_rule(Import *import, int64_t background) {
    return (pdrt_nms_shape){
        .background = attribute_integer(import, "background_label", background),
        .candidates = attribute_integer(import, "nms_top_k", -1),
        .kept = attribute_integer(import, "keep_top_k", -1),
        .order = PDRT_NMS_BY_CLASS_AND_SCORE,
        .margin = !attribute_bool(import, "normalized", true),
        .score_threshold = attribute_real(import, "score_threshold", 0),
        .overlap_threshold = attribute_real(import, "nms_threshold", 0.3),
        .eta = attribute_real(import, "nms_eta", 1),
    };
}

/* Boxes, or polygons of 4, 8, 12 or 16 vertices. */
static Value *outlines_input(Import *import) {
    input_of_rank(import, "BBoxes", 3);
    Value *outlines = real_input(import, "BBoxes", 3);
    const Dim *width = outlines->shape.dims[2];
    const Dim *four = dim_constant(import->module, 4);
    const Dim *allowed =
        dim_max(four, dim_times(dim_over(dim_min(width, dim_times(four, 8)), 8), 8));
    ir_require_equal(width, allowed, "the coordinates of a box and the 4, 8, 16, 24 or 32 allowed");
    return outlines;
}

/* Where the whole batch has no detections, the result is [[-1]], as one sequence. */
static void output_with_sentinel(Import *import, Value *table, Value *offsets) {
    const Dim *one = dim_constant(import->module, 1);
    const Dim *any = dim_min(table->shape.dims[0], one);
    const Expr *found = expr_equal(expr_dim(any), expr_dim(one));

    const Dim *width = dim_plus(dim_multiply(any, dim_plus(table->shape.dims[1], -1)), 1);
    const Shape shape = SHAPE(dim_max(table->shape.dims[0], one), width);
    const Expr *cell = expr_load_if(found, table, index_of(shape));
    Value *result = ir_generate(shape, expr_select(found, cell, expr_like(cell, -1)));

    const Dim *images = dim_add(dim_multiply(any, offsets_count(offsets)), dim_subtract(one, any));
    const Shape level = SHAPE(dim_plus(dim_max(images, one), 1));
    const Index i = index_of(level);
    offsets = ir_generate(level, expr_select(found, expr_load_if(found, offsets, i), i.at[0]));
    output_with_lod(import, "Out", 0, result, lod_of(offsets));
}

static void output_indexed(Import *import, Value *table, Value *indices, Lod lod) {
    output_with_lod(import, "Out", 0, table, lod);
    output_with_lod(import, "Index", 0, ir_unsqueeze(ir_cast(indices, ELEMENT_I32), 1), lod);
}

static void import_multiclass_nms(Import *import) {
    pdrt_nms_shape rule = read_rule(import, 0);
    const bool per_class = real_input(import, "Scores", 2)->shape.rank == 2;
    Value *scores = input_of_rank(import, "Scores", per_class ? 2 : 3);
    Value *boxes = per_class ? boxes_input(import, "BBoxes", 3) : outlines_input(import);
    Value *offsets = per_class ? image_offsets(import, "BBoxes", "RoisNum", 0) : NULL;
    rule.order = per_class ? PDRT_NMS_BY_CLASS_AND_ROW : rule.order;
    const Detections found = suppress_boxes(boxes, scores, offsets, rule);
    Value *table = detection_table(found, boxes, per_class);
    if (import->variant == WITH_SENTINEL) {
        output_with_sentinel(import, table, found.offsets);
        return;
    }
    Value *indices = found.rows;
    if (per_class) {
        Value *classes = ir_dim(ELEMENT_I64, boxes->shape.dims[1]);
        indices = ir_add(ir_multiply(indices, classes), found.labels);
    }
    output_indexed(import, table, indices,
                   import->variant == WITH_COUNTS ? lod_beside_counts(import, found.offsets)
                                                  : lod_of(found.offsets));
    output(import, "NmsRoisNum", image_counts(found.offsets));
}

static void import_matrix_nms(Import *import) {
    pdrt_nms_shape rule = read_rule(import, 0);
    rule.method =
        attribute_bool(import, "use_gaussian", false) ? PDRT_NMS_GAUSSIAN : PDRT_NMS_LINEAR;
    rule.order = PDRT_NMS_BY_SCORE;
    rule.decayed_threshold = attribute_real(import, "post_threshold", 0);
    rule.sigma = attribute_real(import, "gaussian_sigma", 2);
    Value *boxes = boxes_input(import, "BBoxes", 3);
    const Detections found = suppress_boxes(boxes, f32_input(import, "Scores", 3), NULL, rule);
    output_indexed(import, detection_table(found, boxes, false), found.rows,
                   lod_beside_counts(import, found.offsets));
    output(import, "RoisNum", image_counts(found.offsets));
}

static void import_locality_aware_nms(Import *import) {
    const pdrt_nms_shape rule = read_rule(import, -1);
    Value *boxes = outlines_input(import);
    const Dim *const *dims = boxes->shape.dims;
    Value *scores =
        ir_assume(f32_input(import, "Scores", 3),
                  SHAPE(dims[0], dim_constant(import->module, 1), dims[1]), "the scores");
    Op *call = CALL("merge_neighbours", ir_cast(boxes, ELEMENT_F32), scores);
    Value *merged = op_add_result(call, ELEMENT_F32, boxes->shape);
    scores = op_add_result(call, ELEMENT_F32, scores->shape);
    op_set_dim(call, "images", dims[0]);
    op_set_dim(call, "rows", dims[1]);
    op_set_dim(call, "coordinates", dims[2]);
    op_set_real(call, "margin", rule.margin);
    op_set_real(call, "overlap_threshold", rule.overlap_threshold);
    op_finish(call);
    const Detections found = suppress_boxes(merged, scores, NULL, rule);
    Value *table = ir_cast(detection_table(found, merged, false), boxes->element);
    output_with_sentinel(import, table, found.offsets);
}

/* The boxes come sorted, so equal scores keep their order. Here a box without area overlaps
 * nothing, so it is replaced by one that lies apart from all. */
static void import_nms(Import *import) {
    Module *module = import->module;
    Value *boxes = ir_cast(boxes_input(import, "Boxes", 2), ELEMENT_F32);
    const Dim *count = boxes->shape.dims[0];
    const Corners corners = corners_of(module, SHAPE(count));
    const Expr *zero = expr_number(module, ELEMENT_F32, 0);
    const Expr *has_area = expr_less(zero, box_area(boxes, corners.box, 0, true));
    const Expr *entry = expr_add(expr_times(corners.end, 2), corners.axis);
    const Expr *nowhere = corner_at(corners, (Side){zero, expr_like(zero, -FLT_MAX)}, 0);
    boxes = generate_boxes(corners,
                           expr_select(has_area, box_entry(boxes, corners.box, 0, entry), nowhere));
    const Dim *one = dim_constant(module, 1);
    const pdrt_nms_shape rule = {.background = -1,
                                 .candidates = -1,
                                 .kept = -1,
                                 .score_threshold = -1,
                                 .overlap_threshold = attribute_real(import, "iou_threshold", 1),
                                 .eta = 1};
    Value *scores = ir_generate(SHAPE(one, one, count), zero);
    output(import, "KeepBoxesIdxs",
           suppress_boxes(ir_unsqueeze(boxes, 0), scores, NULL, rule).rows);
}

static const char polygon_limits[] = IN_FLOAT32 " A polygon must not cross itself.";

IMPORTERS(suppression) = {
    {"locality_aware_nms", import_locality_aware_nms,
     .limits = IN_FLOAT32 " There is one class. A polygon must not cross itself."},
    {"matrix_nms", import_matrix_nms, .limits = IN_FLOAT32},
    {"multiclass_nms", import_multiclass_nms, WITH_SENTINEL, .limits = polygon_limits},
    {"multiclass_nms2", import_multiclass_nms, WITH_INDEX, .limits = polygon_limits},
    {"multiclass_nms3", import_multiclass_nms, WITH_COUNTS, .limits = polygon_limits},
    {"nms", import_nms, .limits = IN_FLOAT32},
    {0},
};
