/* The ops that Paddle's optimiser makes of several others. They are taken apart again, so that the
 * passes see the same graph whether or not a model was optimised before it was saved. */
#include "frontend/layers.h"

#include <math.h>

static void import_fc(Import *import) {
    enum { PADDING = 4 };
    Value *x = real_input(import, "Input", 2);
    Value *weights = input_of_rank(import, "W", 2);
    if (attribute_bool(import, "padding_weights", false)) {
        const Dim *none = dim_constant(import->module, 0);
        const Dim *crop = dim_constant(import->module, -PADDING);
        weights = ir_pad(weights, (const Dim *[]){none, none}, (const Dim *[]){crop, crop},
                         ir_like(weights, 0));
    }
    Value *y = flattened_product(x, attribute_row_axes(import, "in_num_col_dims", x), weights, 1);
    output(import, "Out", with_activation(import, with_bias(import, y, "Bias"), "activation_type"));
}

/* The tensors of a slot that has one for each of those in the slot `model`. */
static Values paired_inputs(Import *import, const char *slot, const char *model) {
    Values values = inputs(import, slot);
    if (values.count == 0 || values.count != inputs(import, model).count) {
        import_fail(import, "%s and %s must list as many tensors, and at least one", slot, model);
    }
    return values;
}

static void import_repeated_fc_relu(Import *import) {
    Value *x = real_input(import, "X", 2);
    Values biases = paired_inputs(import, "Bias", "W");
    Values weights = inputs(import, "W");
    EACH(layer, weights) {
        x = ir_add(ir_matmul(x, weights.items[layer]), ir_flatten(biases.items[layer]));
        x = ir_clamp(x, 0, INFINITY);
    }
    output(import, "Out", x);
}

/* The second-order term of a factorisation machine. */
static void import_squared_mat_sub(Import *import) {
    Value *x = real_input(import, "X", 2);
    Value *y = real_input(import, "Y", 2);
    Value *excess = ir_subtract(square_of(ir_matmul(x, y)), ir_matmul(square_of(x), square_of(y)));
    output(import, "Out", ir_times(excess, attribute_real(import, "scalar", 1)));
}

static void import_skip_layernorm(Import *import) {
    Value *sum = ir_add(real_input(import, "X", 1), input(import, "Y"));
    output(import, "Out", layer_normalized(import, sum, sum->shape.rank - 1, "Bias"));
}

static void import_fc_layernorm(Import *import) {
    Value *x = real_input(import, "X", 2);
    int rows = attribute_row_axes(import, "x_num_col_dims", x);
    x = with_bias(import, flattened_product(x, rows, input_of_rank(import, "W", 2), 1), "Bias0");
    x = ir_add(with_activation(import, x, "activation_type"), input(import, "Y"));
    int axis = attribute_axis(import, "begin_norm_axis", 1, x->shape.rank);
    output(import, "Out", layer_normalized(import, x, axis, "Bias1"));
}

/* Each tensor of ids is [batch, length], with or without a last axis of 1. */
static void import_embedding_layernorm(Import *import) {
    Values ids = paired_inputs(import, "Ids", "Embs");
    Values tables = inputs(import, "Embs");
    Value *sum = NULL;
    EACH(index, ids) {
        Value *rows = ids.items[index];
        if (rows->shape.rank < 2 || tables.items[index]->shape.rank != 2) {
            import_fail(import, "Ids and Embs must hold matrices");
        }
        rows = ir_cast(ir_reshape(rows, shape_part(rows->shape, 0, 2)), ELEMENT_I64);
        Value *vectors = ir_gather(tables.items[index], 0, rows, "an id");
        sum = sum ? ir_add(sum, vectors) : vectors;
    }
    output(import, "Out", layer_normalized(import, sum, 2, "Bias"));
}

/* The queries, keys or values, as [batch, heads, length, head width]. W is [depth, 3, width]. */
static Value *projected_heads(Import *import, Value *x, int part) {
    Module *module = import->module;
    const Dim *three = dim_constant(module, 3);
    const Dim *width = dim_over(value_count(input(import, "Bias")), 3);
    Value *weights = ir_reshape(input(import, "W"), SHAPE(x->shape.dims[2], three, width));
    Value *biases = ir_reshape(input(import, "Bias"), SHAPE(three, width));
    const Dim *start = dim_constant(module, part);
    const Dim *one = dim_constant(module, 1);
    Value *y = ir_add(ir_matmul(x, merge_axes(ir_slice(weights, 1, start, one, 1), 1, 3)),
                      ir_flatten(ir_slice(biases, 0, start, one, 1)));
    int64_t heads = attribute_count(import, "head_number", 1);
    Shape split = SHAPE(dim_constant(module, heads), dim_over(width, heads));
    return ir_move_axis(ir_reshape(y, shape_join(shape_part(y->shape, 0, 2), split)), 2, 1);
}

static void import_multihead_attention(Import *import) {
    enum { QUERIES, KEYS, VALUES };
    Value *x = input_of_rank(import, "Input", 3);
    Value *queries =
        ir_times(projected_heads(import, x, QUERIES), attribute_real(import, "alpha", 1));
    Value *scores = ir_matmul(queries, transposed(projected_heads(import, x, KEYS)));
    if (has_input(import, "BiasQK")) {
        scores = ir_add(scores, input_of_rank(import, "BiasQK", 4));
    }
    Value *heads = ir_matmul(ir_softmax(scores), projected_heads(import, x, VALUES));
    output(import, "Out", merge_axes(ir_move_axis(heads, 1, 2), 2, 4));
}

static void import_masked_softmax(Import *import) {
    output(import, "Out", ir_softmax(ir_add(real_input(import, "X", 1), input(import, "Mask"))));
}

/* Hides from each row of square matrices the columns after its own. */
static Value *causally_masked(Value *scores) {
    const int last = scores->shape.rank - 1;
    ir_require_equal(scores->shape.dims[last - 1], scores->shape.dims[last],
                     "the numbers of queries and keys under a causal mask");
    const Index i = index_of(scores->shape);
    const Expr *score = expr_load(scores, i);
    return ir_generate(scores->shape, expr_select(expr_less(i.at[last - 1], i.at[last]),
                                                  expr_like(score, -INFINITY), score));
}

static void import_causal_softmax(Import *import) {
    output(import, "Out", ir_softmax(causally_masked(real_input(import, "X", 2))));
}

/* [batch, length, groups * heads, width] as [batch, groups, heads, length, width]. */
static Value *grouped_heads(Import *import, const char *slot, const Dim *groups) {
    Value *x = ir_move_axis(input_of_rank(import, slot, 4), 2, 1);
    const Shape heads = SHAPE(x->shape.dims[0], groups, dim_floor_divide(x->shape.dims[1], groups));
    return ir_reshape(x, shape_join(heads, shape_part(x->shape, 2, 4)));
}

/* Each head of the keys and values serves a group of the queries' heads. */
static void import_flash_attention(Import *import) {
    if (attribute_real(import, "dropout", 0) != 0 && !attribute_bool(import, "is_test", false)) {
        import_fail(import, "dropout is supported only in test mode");
    }
    const Dim *groups = input_of_rank(import, "k", 4)->shape.dims[2];
    Value *queries = grouped_heads(import, "q", groups);
    const double width = (double)dim_fixed(queries->shape.dims[4], "the width of a head");
    Value *grouped = ir_matmul(ir_times(queries, 1 / sqrt(width)),
                               transposed(grouped_heads(import, "k", groups)));
    Value *scores = merge_axes(grouped, 1, 3);
    if (has_input(import, "attn_mask")) {
        Value *mask = real_input(import, "attn_mask", 0);
        scores = ir_add(scores, expand_to(import, mask, scores->shape));
    }
    scores = attribute_bool(import, "causal", false) ? causally_masked(scores) : scores;
    Value *heads = ir_matmul(ir_reshape(ir_softmax(scores), grouped->shape),
                             grouped_heads(import, "v", groups));
    output(import, "out", ir_move_axis(merge_axes(heads, 1, 3), 1, 2));
}

/* The heads of a detector, each transposed and flattened to a matrix, then joined. */
static void import_transpose_flatten_concat(Import *import) {
    int rank = input(import, "X")->shape.rank;
    Integers listed = attribute_integers(import, "trans_axis");
    Values parts = inputs(import, "X");
    int order[MAX_RANK] = {0};
    for (int axis = 0; axis < rank && axis < listed.count; axis++) {
        order[axis] = import_axis(import, listed.items[axis], rank);
    }
    int rows = attribute_axis(import, "flatten_axis", 1, rank + 1);
    EACH(index, parts) {
        if (parts.items[index]->shape.rank != rank || listed.count != rank) {
            import_fail(import, "trans_axis must list the axes of each tensor in X");
        }
        Value *part = ir_transpose(parts.items[index], order);
        parts.items[index] = merge_axes(merge_axes(part, rows, rank), 0, rows);
    }
    output(import, "Out",
           ir_concat(parts.items, parts.count, attribute_axis(import, "concat_axis", 1, 2)));
}

IMPORTERS(fused) = {
    {"fc", import_fc, .lod_from = "Input"},
    {"fusion_repeated_fc_relu", import_repeated_fc_relu, .lod_from = "X"},
    {"fusion_squared_mat_sub", import_squared_mat_sub, .lod_from = NULL},
    {"skip_layernorm", import_skip_layernorm, .lod_from = "X"},
    {"fused_fc_elementwise_layernorm", import_fc_layernorm, .lod_from = "X"},
    {"fused_embedding_eltwise_layernorm", import_embedding_layernorm, .lod_from = NULL},
    {"multihead_matmul", import_multihead_attention, .lod_from = "Input"},
    {"fused_softmax_mask", import_masked_softmax, .lod_from = "X"},
    {"fused_softmax_mask_upper_triangle", import_causal_softmax, .lod_from = "X"},
    {"flash_attn", import_flash_attention,
     .limits = "Dropout needs test mode. Under causal, there are as many keys as queries."},
    {"fusion_transpose_flatten_concat", import_transpose_flatten_concat, .lod_from = NULL},
    {0},
};
