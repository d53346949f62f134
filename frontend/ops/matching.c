/* Matching priors with the ground truth, and the targets and losses that follow from it. */
#include <math.h>

#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"

static const Expr *is_matched(const Expr *match) {
    return expr_less(expr_like(match, -1), match);
}

static void import_bipartite_match(Import *import) {
    enum { BIPARTITE, PER_PREDICTION };
    static const char *const types[] = {"bipartite", "per_prediction", NULL};
    Value *narrow = f32_input(import, "DistMat", 2);
    Value *offsets = input_lod(import, "DistMat", 0).levels > 0
                         ? input_offsets(import, "DistMat")
                         : offsets_uniform(dim_constant(import->module, 1), narrow->shape.dims[0]);
    const Shape shape = SHAPE(offsets_count(offsets), narrow->shape.dims[1]);
    Op *call = CALL("bipartite_match", narrow, offsets);
    op_add_result(call, ELEMENT_I64, shape);
    op_set_dim(call, "images", shape.dims[0]);
    op_set_dim(call, "columns", shape.dims[1]);
    op_set_integer(call, "fills", attribute_choice(import, "match_type", types) == PER_PREDICTION);
    op_set_real(call, "threshold", attribute_real(import, "dist_threshold", 0.5));
    Value *matches = op_finish(call);

    const Index i = index_of(shape);
    const Expr *match = expr_load(matches, i);
    const Index cell = index_with(i, 0, expr_add(LOAD(offsets, i.at[0]), match));
    output(import, "ColToRowMatchIndices", ir_cast(matches, ELEMENT_I32));
    output(import, "ColToRowMatchDist",
           ir_generate(shape, expr_load_if(is_matched(match), input(import, "DistMat"), cell)));
}

/* Whether NegIndices lists each of [images, priors]. */
static Value *listed_negatives(Import *import, Shape shape) {
    Module *module = import->module;
    Value *none = ir_generate(shape, expr_number(module, ELEMENT_BOOL, 0));
    if (!has_input(import, "NegIndices")) {
        return none;
    }
    Value *offsets = input_offsets(import, "NegIndices");
    const Shape rows = SHAPE(input_of_least_rank(import, "NegIndices", 1)->shape.dims[0]);
    Value *priors = ir_reshape(input_indices(import, "NegIndices"), rows);
    ir_require_equal(offsets_count(offsets), shape.dims[0],
                     "the images of NegIndices and MatchIndices");
    ir_check_range(priors, dim_constant(module, 0), shape.dims[1], "a negative example");
    const Index i = index_of(rows);
    const Index place = {{place_of_rows(offsets, rows.dims[0]).sequence, expr_load(priors, i)}};
    return overwrite(none, (Nest){.extents = rows,
                                  .rank = 2,
                                  .index = place,
                                  .value = expr_number(module, ELEMENT_BOOL, 1)});
}

static void import_target_assign(Import *import) {
    Module *module = import->module;
    Value *x = input_of_rank(import, "X", 3);
    Value *offsets = input_offsets(import, "X");
    input_of_rank(import, "MatchIndices", 2);
    Value *matches = ir_assume_dim(input_indices(import, "MatchIndices"), 0, offsets_count(offsets),
                                   "the input MatchIndices");
    ir_require_at_most(dim_constant(module, 1), x->shape.dims[1],
                       "X needs at least {} target for each row, but has {}");
    const Shape shape = shape_append(matches->shape, x->shape.dims[2]);
    const Index i = index_of(shape);
    const Expr *match = expr_load(matches, i);
    const Expr *first = LOAD(offsets, i.at[0]);
    const Expr *exists = expr_less(match, expr_subtract(expr_dim(x->shape.dims[0]), first));
    ir_check(ir_generate(matches->shape, exists), "a match must name a row of X");

    const Expr *is_negative = expr_load(listed_negatives(import, matches->shape), i);
    const Expr *takes = expr_and(is_matched(match), expr_unary(FUNCTION_NOT, is_negative));
    const Index source = {
        {expr_add(first, match), expr_modulo(i.at[1], expr_dim(x->shape.dims[1])), i.at[2]}};
    const Expr *filler =
        expr_number(module, x->element, (double)attribute_integer(import, "mismatch_value", 0));
    output(import, "Out",
           ir_generate(shape, expr_select(takes, expr_load_if(takes, x, source), filler)));
    const Expr *weight = expr_cast(expr_or(is_matched(match), is_negative), ELEMENT_F32);
    output(import, "OutWeight", ir_unsqueeze(ir_generate(matches->shape, weight), 2));
}

/* Whether each loss is among the largest of its row, of which `quotas` says how many to take. */
static Value *among_largest(Value *losses, Value *quotas) {
    Value *order = rank_along(losses, 1, losses->shape.dims[1], true);
    const Index i = index_of(order->shape);
    const Nest nest = {.extents = order->shape,
                       .rank = 2,
                       .index = index_along(order, 1),
                       .value = expr_less(i.at[1], expr_load_broadcast(quotas, i))};
    return ir_loop(ELEMENT_BOOL, order->shape, &nest, 1);
}

static void import_mine_hard_examples(Import *import) {
    enum { MAX_NEGATIVE, HARD_EXAMPLE };
    static const char *const types[] = {"max_negative", "hard_example", NULL};
    Module *module = import->module;
    Value *matches = input_of_rank(import, "MatchIndices", 2);
    const Shape shape = matches->shape;
    const Element element = real_input(import, "ClsLoss", 2)->element;
    Value *losses = input_as(import, "ClsLoss", element, shape);
    Value *unmatched = ir_less(matches, ir_like(matches, 0));
    Value *chosen = NULL;
    if (attribute_choice(import, "mining_type", types) == MAX_NEGATIVE) {
        Value *distances = input_as(import, "MatchDist", element, shape);
        Value *limit = ir_like(distances, attribute_real(import, "neg_dist_threshold", 0.5));
        Value *eligible = ir_binary(FUNCTION_AND, unmatched, ir_less(distances, limit));
        Value *positives =
            ir_reduce(FUNCTION_ADD, ir_cast(ir_unary(FUNCTION_NOT, unmatched), ELEMENT_F32), 2U);
        Value *quotas = ir_times(positives, attribute_real(import, "neg_pos_ratio", 1));
        losses = ir_select(eligible, losses, ir_like(losses, -INFINITY));
        chosen =
            ir_binary(FUNCTION_AND, eligible, among_largest(losses, ir_cast(quotas, ELEMENT_I64)));
    } else {
        if (has_input(import, "LocLoss")) {
            losses = ir_add(losses, input_as(import, "LocLoss", element, shape));
        }
        const double quota = (double)attribute_count(import, "sample_size", 0);
        chosen = among_largest(losses, ir_number(module, ELEMENT_I64, quota));
        matches =
            ir_select(ir_binary(FUNCTION_OR, chosen, unmatched), matches, ir_like(matches, -1));
    }
    const Selection negatives = select_rows(ir_flatten(ir_binary(FUNCTION_AND, chosen, unmatched)),
                                            offsets_uniform(shape.dims[0], shape.dims[1]));
    Value *priors = ir_flatten(ir_generate(shape, expr_cast(index_of(shape).at[1], ELEMENT_I32)));
    output_with_lod(import, "NegIndices", 0, ir_unsqueeze(kept_rows(negatives, priors), 1),
                    lod_of(negatives.offsets));
    output(import, "UpdatedMatchIndices", matches);
}

/* Label 0 is the background, label k is column k - 1, and a row with the label -1 is ignored. */
static void import_sigmoid_focal_loss(Import *import) {
    input_of_rank(import, "X", 2);
    Value *x = real_input(import, "X", 2);
    const Dim *one = dim_constant(import->module, 1);
    Value *labels = input_as(import, "Label", ELEMENT_I64, SHAPE(x->shape.dims[0], one));
    Value *count = input_as(import, "FgNum", x->element, (Shape){0});
    const double alpha = attribute_real(import, "alpha", 0.25);
    Value *is_true = ir_equal(labels, ir_plus(positions_below(x->shape.dims[1]), 1));
    Value *error = ir_select(is_true, ir_times(x, -1), x);
    Value *focus = power_of(ir_unary(FUNCTION_SIGMOID, error), attribute_real(import, "gamma", 2));
    Value *weight = ir_select(ir_equal(labels, ir_like(labels, -1)), ir_like(x, 0),
                              ir_select(is_true, ir_like(x, alpha), ir_like(x, 1 - alpha)));
    output(import, "Out",
           ir_multiply(ir_multiply(focus, softplus_of(error)),
                       ir_divide(weight, ir_clamp(count, 1, INFINITY))));
}

IMPORTERS(matching) = {
    {"bipartite_match", import_bipartite_match, .limits = "float64 is compared in float32."},
    {"mine_hard_examples", .import = import_mine_hard_examples},
    {"sigmoid_focal_loss", import_sigmoid_focal_loss, .lod_from = "X"},
    {"target_assign", .import = import_target_assign},
    {0},
};
