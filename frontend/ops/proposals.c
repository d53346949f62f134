/* Proposals: boxes that are decoded from anchors, thinned out, and routed between the levels of a
 * feature pyramid. */
#include <float.h>
#include <math.h>

#include "frontend/boxes.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"

enum { WITH_IMAGE_INFO, WITH_IMAGE_SHAPE };
enum { MOST_LEVELS = 64 };

/* The positions of each row's best `most` scores, or of all if that is negative. */
static Value *best_positions(Value *scores, int64_t most) {
    const int last = scores->shape.rank - 1;
    const Dim *count = scores->shape.dims[last];
    const Dim *limit = most < 0 || most > MAX_EXTENT ? count : dim_constant(count->module, most);
    return rank_along(scores, last, dim_min(count, limit), true);
}

/* NMS passes over a score of minus infinity. */
static const Expr *score_if(const Expr *condition, const Expr *score) {
    return expr_select(condition, score, expr_like(score, -INFINITY));
}

static pdrt_nms_shape plain_rule(double margin, double overlap_threshold, double eta,
                                 int64_t kept) {
    return (pdrt_nms_shape){.background = -1,
                            .candidates = -1,
                            .kept = kept,
                            .margin = margin,
                            .score_threshold = -FLT_MAX,
                            .overlap_threshold = overlap_threshold,
                            .eta = eta};
}

/* [images, best, 4]. `best` has positions in [height, width, anchors]. */
static Value *decode_proposals(Import *import, Value *scores, Value *best, Value *sizes,
                               double margin) {
    const Element element = scores->element;
    const Dim *four = dim_constant(import->module, 4);
    const Shape rows = SHAPE(shape_count(import->module, shape_part(scores->shape, 1, 4)), four);
    Value *anchors = input_as(import, "Anchors", element, rows);
    Value *variances = input_as(import, "Variances", element, rows);
    const Shape channels = shape_with(scores->shape, 1, dim_times(scores->shape.dims[1], 4));
    Value *deltas = ir_assume(ir_cast(input_of_rank(import, "BboxDeltas", 4), element), channels,
                              "the input BboxDeltas");
    deltas = ir_reshape(ir_move_axis(deltas, 1, 3), shape_insert(rows, 0, channels.dims[0]));

    const Corners corners = corners_of(import->module, best->shape);
    const Index anchor = {{expr_load(best, corners.box)}};
    const Index delta = index_insert(anchor, 0, corners.box.at[0]);
    const Expr *shift = expr_multiply(box_entry(variances, anchor, 0, corners.axis),
                                      box_entry(deltas, delta, 0, corners.axis));
    const Expr *growth = expr_multiply(box_entry(variances, anchor, 2, corners.axis),
                                       box_entry(deltas, delta, 2, corners.axis));
    const Side side = side_adjusted(box_side(anchors, anchor, corners.axis, margin), shift,
                                    expr_min(growth, expr_like(growth, log(1000.0 / 16))));
    const Expr *size = image_size(sizes, corners.box.at[0], corners.axis);
    return generate_boxes(corners, clip_to_image(corner_at(corners, side, margin), size, margin));
}

/* The first version measures a box as it was before the image was resized. */
static const Expr *is_large_enough(Import *import, Value *boxes, Index box, Value *sizes,
                                   double margin) {
    const double least = fmax(attribute_real(import, "min_size", 0), 1);
    const Expr *passes = expr_number(import->module, ELEMENT_BOOL, 1);
    for (int axis = 0; axis < 2; axis++) {
        const Expr *size = box_side(boxes, box, expr_integer(import->module, axis), 0).size;
        if (import->variant == WITH_IMAGE_INFO) {
            size = expr_divide(size, LOAD(sizes, box.at[0], expr_integer(import->module, 2)));
        }
        passes = expr_and(passes, expr_less_equal(expr_like(size, least), expr_plus(size, margin)));
    }
    return passes;
}

/* An image that has no proposal gets one of zeros. */
static void output_proposals(Import *import, Detections found, Value *boxes) {
    Value *counts = offsets_lengths(found.offsets);
    Value *offsets = offsets_from_lengths(ir_max(counts, ir_like(counts, 1)));
    const Dim *rows = offsets_total(offsets, dim_add(found.count, offsets_count(offsets)));
    const Place place = place_of_rows(offsets, rows);
    const Expr *exists = expr_less(place.position, LOAD(counts, place.sequence));
    const Index source = {{expr_add(LOAD(found.offsets, place.sequence), place.position)}};

    const Shape shape = SHAPE(rows, boxes->shape.dims[2]);
    const Index corner = {{expr_load_if(exists, found.rows, source), index_of(shape).at[1]}};
    Value *rois = ir_generate(shape, expr_load_if(exists, merge_axes(boxes, 0, 2), corner));
    Value *scores = ir_generate(SHAPE(rows), expr_load_if(exists, found.scores, source));
    const Lod lod =
        import->variant == WITH_IMAGE_INFO ? lod_of(offsets) : lod_beside_counts(import, offsets);
    output_with_lod(import, "RpnRois", 0, rois, lod);
    output_with_lod(import, "RpnRoiProbs", 0, ir_unsqueeze(ir_cast(scores, rois->element), 1), lod);
    output(import, "RpnRoisNum", image_counts(offsets));
    output(import, "RpnRoisLod",
           ir_slice(offsets, 0, dim_constant(import->module, 1), offsets_count(offsets), 1));
}

/* A matrix with a row of at least so many `columns` for each of the images, or for more. */
static Value *image_table(Import *import, const char *slot, const Value *scores, int columns) {
    Value *table = ir_cast(input_of_rank(import, slot, 2), scores->element);
    ir_require_at_most(scores->shape.dims[0], table->shape.dims[0],
                       "there are {} images, but the sizes of only {}");
    ir_require_at_most(dim_constant(import->module, columns), table->shape.dims[1],
                       "the size of an image needs {} entries, but has {}");
    return table;
}

static void import_generate_proposals(Import *import) {
    input_of_rank(import, "Scores", 4);
    Value *maps = real_input(import, "Scores", 4);
    Value *sizes = import->variant == WITH_IMAGE_INFO ? image_table(import, "ImInfo", maps, 3)
                                                      : image_table(import, "ImShape", maps, 2);
    const double margin = attribute_bool(import, "pixel_offset", true);
    const int64_t before = attribute_integer(import, "pre_nms_topN", 0);
    Value *scores = merge_axes(ir_move_axis(maps, 1, 3), 1, 4);
    Value *best = best_positions(scores, before > 0 ? before : -1);
    Value *boxes = decode_proposals(import, maps, best, sizes, margin);

    const Index i = index_of(best->shape);
    scores = ir_generate(best->shape, score_if(is_large_enough(import, boxes, i, sizes, margin),
                                               expr_load(scores, index_along(best, 1))));
    const double threshold = attribute_real(import, "nms_thresh", 0);
    const int64_t after = attribute_integer(import, "post_nms_topN", 0);
    const pdrt_nms_shape rule =
        threshold > 0 ? plain_rule(margin, threshold, attribute_real(import, "eta", 1),
                                   after > 0 ? after : -1)
                      : plain_rule(margin, FLT_MAX, 1, -1);
    output_proposals(import, suppress_boxes(boxes, ir_unsqueeze(scores, 1), NULL, rule), boxes);
}

/* The best of one level of RetinaNet: boxes [images, best, 4] and scores [images, classes, best].
 */
typedef struct Level {
    Value *boxes;
    Value *scores;
} Level;

static Level decode_level(Import *import, Level level, Value *anchors, double threshold) {
    if (level.scores->shape.rank != 3 || !element_is_float(level.scores->element)) {
        import_fail(import, "scores must be reals of rank 3, but are %s",
                    value_type_string(level.scores));
    }
    const Element element = level.scores->element;
    const Dim *classes = level.scores->shape.dims[2];
    const Shape shape = shape_with(level.scores->shape, 2, dim_constant(import->module, 4));
    Value *deltas = ir_assume(ir_cast(level.boxes, element), shape, "the input BBoxes");
    anchors = ir_reshape(ir_cast(anchors, element), shape_remove(shape, 0));
    Value *info = image_table(import, "ImInfo", level.scores, 3);
    Value *scores = merge_axes(level.scores, 1, 3);
    Value *best = best_positions(scores, attribute_integer(import, "nms_top_k", -1));

    const Corners corners = corners_of(import->module, best->shape);
    const Expr *image = corners.box.at[0];
    const Index anchor = {{expr_floor_divide(expr_load(best, corners.box), expr_dim(classes))}};
    const Index delta = index_insert(anchor, 0, image);
    const Side side = side_adjusted(box_side(anchors, anchor, corners.axis, 1),
                                    box_entry(deltas, delta, 0, corners.axis),
                                    box_entry(deltas, delta, 2, corners.axis));
    const Expr *corner =
        expr_divide(corner_at(corners, side, 1), LOAD(info, image, expr_like(image, 2)));
    corner = clip_to_image(corner, original_size(info, image, corners.axis), 1);

    const Shape spread = shape_insert(best->shape, 1, classes);
    const Index i = index_of(spread);
    const Expr *position = LOAD(best, i.at[0], i.at[2]);
    const Expr *score = LOAD(scores, i.at[0], position);
    const Expr *counts = expr_and(expr_equal(expr_modulo(position, expr_dim(classes)), i.at[1]),
                                  expr_less(expr_like(score, threshold), score));
    return (Level){generate_boxes(corners, corner), ir_generate(spread, score_if(counts, score))};
}

static void import_retinanet_detection_output(Import *import) {
    const Values boxes = inputs(import, "BBoxes");
    const Values scores = inputs(import, "Scores");
    const Values anchors = inputs(import, "Anchors");
    if (scores.count == 0 || boxes.count != scores.count || anchors.count != scores.count) {
        import_fail(import, "BBoxes, Scores and Anchors must each have a tensor for every level");
    }
    EACH(i, scores) {
        const double threshold =
            i + 1 < scores.count ? attribute_real(import, "score_threshold", 0) : 0;
        const Level level = decode_level(import, (Level){boxes.items[i], scores.items[i]},
                                         anchors.items[i], threshold);
        boxes.items[i] = level.boxes;
        scores.items[i] = level.scores;
    }
    Value *all = ir_concat(boxes.items, boxes.count, 1);
    const pdrt_nms_shape rule = plain_rule(1, attribute_real(import, "nms_threshold", 0.3),
                                           attribute_real(import, "nms_eta", 1),
                                           attribute_integer(import, "keep_top_k", -1));
    Detections found = suppress_boxes(all, ir_concat(scores.items, scores.count, 2), NULL, rule);
    found.labels = ir_plus(found.labels, 1);
    output_with_lod(import, "Out", 0, detection_table(found, all, false), lod_of(found.offsets));
}

/* The best proposals of all levels and images together, grouped by image. */
static void import_collect_fpn_proposals(Import *import) {
    Module *module = import->module;
    const Values rois = inputs(import, "MultiLevelRois");
    const Values scores = inputs(import, "MultiLevelScores");
    if (rois.count == 0 || scores.count != rois.count) {
        import_fail(import, "the boxes and the scores must each have a tensor for every level");
    }
    const Dim *images = NULL;
    Values owners = {0};
    EACH(i, rois) {
        Value *level = rois.items[i];
        if (level->shape.rank != 2) {
            import_fail(import, "boxes must have rank 2, but are %s", value_type_string(level));
        }
        Value *offsets = image_offsets(import, "MultiLevelRois", "MultiLevelRoIsNum", i);
        images = ir_require_equal(i > 0 ? images : offsets_count(offsets), offsets_count(offsets),
                                  "the images of two levels");
        scores.items[i] = ir_reshape(scores.items[i], SHAPE(level->shape.dims[0]));
        PUSH(import->context, &owners, offsets_owners(offsets, level->shape.dims[0]));
    }
    Value *best = best_positions(ir_concat(scores.items, scores.count, 0),
                                 attribute_at_least(import, "post_nms_topN", 0, 0));
    const Dim *count = best->shape.dims[0];
    const Index i = index_of(best->shape);
    Value *image = take_rows(ir_concat(owners.items, owners.count, 0), count, expr_load(best, i));
    const Expr *source = LOAD(best, expr_load(rank_along(image, 0, count, false), i));

    const Index owner = {{expr_load(image, i)}};
    const Nest tally[] = {
        nest_map(SHAPE(images), expr_integer(module, 0)),
        {.extents = best->shape,
         .rank = 1,
         .index = owner,
         .value = expr_plus(expr_self(module, ELEMENT_I64, 1, owner), 1)},
    };
    Value *counts = ir_loop(ELEMENT_I64, SHAPE(images), tally, COUNT_OF(tally));
    output_with_lod(import, "FpnRois", 0,
                    take_rows(ir_concat(rois.items, rois.count, 0), count, source),
                    lod_of(offsets_from_lengths(counts)));
    output(import, "RoisNum", ir_cast(counts, ELEMENT_I32));
}

/* Counted from the lowest. A box goes up a level each time that its size doubles. */
static Value *levels_of(Import *import, Value *rois, int64_t lowest, int levels) {
    const Shape shape = SHAPE(rois->shape.dims[0]);
    const double margin = attribute_bool(import, "pixel_offset", true);
    const Expr *size = expr_unary(FUNCTION_SQRT, box_area(rois, index_of(shape), margin, true));
    const Expr *unit = expr_like(size, (double)attribute_count(import, "refer_scale", 1));
    const Expr *ratio = expr_plus(expr_divide(size, unit), 1e-6);
    const int64_t below = lowest - attribute_at_least(import, "refer_level", 0, -MAX_EXTENT);
    const Expr *level = expr_integer(import->module, 0);
    for (int step = 1; step < levels; step++) {
        const Expr *bound = expr_like(ratio, exp2((double)(below + step)));
        level = expr_add(level, expr_cast(expr_less_equal(bound, ratio), ELEMENT_I64));
    }
    return ir_generate(shape, level);
}

static void import_distribute_fpn_proposals(Import *import) {
    Value *rois = boxes_input(import, "FpnRois", 2);
    Value *offsets = image_offsets(import, "FpnRois", "RoisNum", 0);
    const int64_t lowest = attribute_at_least(import, "min_level", 0, -MAX_EXTENT);
    const int64_t count = attribute_at_least(import, "max_level", lowest, lowest) - lowest + 1;
    if (count > MOST_LEVELS) {
        import_fail(import, "there are more than %d levels from min_level to max_level",
                    MOST_LEVELS);
    }
    Value *levels = levels_of(import, rois, lowest, (int)count);
    const Index i = index_of(levels->shape);
    const Expr *restored = expr_integer(import->module, 0);
    const Dim *start = dim_constant(import->module, 0);
    for (int level = 0; level < count; level++) {
        const Selection chosen = select_rows(ir_equal(levels, ir_like(levels, level)), offsets);
        output_with_lod(import, "MultiFpnRois", level, kept_rows(chosen, rois),
                        lod_of(chosen.offsets));
        output_with_lod(import, "MultiLevelRoIsNum", level, image_counts(chosen.offsets), (Lod){0});
        restored = expr_select(expr_load(chosen.keeps, i),
                               expr_add(expr_dim(start), expr_load(chosen.before, i)), restored);
        start = dim_add(start, chosen.count);
    }
    output(import, "RestoreIndex",
           ir_unsqueeze(ir_generate(levels->shape, expr_cast(restored, ELEMENT_I32)), 1));
}

static const char proposal_limits[] =
    "Of equal scores the earlier anchor wins, where Paddle's order depends on its C++ library. "
    "Overlaps and the scores given are in float32.";

IMPORTERS(proposals) = {
    {"collect_fpn_proposals", import_collect_fpn_proposals,
     .limits = "An image without boxes stays in the LoD and the counts, where Paddle drops it."},
    {"distribute_fpn_proposals", .import = import_distribute_fpn_proposals},
    {"generate_proposals", import_generate_proposals, WITH_IMAGE_INFO, .limits = proposal_limits},
    {"generate_proposals_v2", import_generate_proposals, WITH_IMAGE_SHAPE,
     .limits = proposal_limits},
    {"retinanet_detection_output", .import = import_retinanet_detection_output},
    {0},
};
