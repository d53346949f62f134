/* Ops that reduce over the rows of each sequence, and cvm, which click models apply next. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/rows.h"

typedef enum Pooling { AVERAGE, SUM, SQRT, MAX, FIRST, LAST } Pooling;

/* The element that `i` names in a tensor with a row for each sequence. */
static const Expr *reduce_sequence(Function function, Value *x, Value *offsets, Index i) {
    const Expr *row = expr_open_counter(x->module);
    return expr_reduce_between(function, row, LOAD(offsets, i.at[0]), offsets_end(offsets, i.at[0]),
                               expr_load(x, index_with(i, 0, row)));
}

/* An empty sequence gives `filler`. */
static Value *pool_sequences(Pooling pooling, Value *x, Value *offsets, double filler) {
    const Shape shape = shape_with(x->shape, 0, offsets_count(offsets));
    const Index i = index_of(shape);
    const Expr *length = offsets_length(offsets, i.at[0]);
    const Expr *has_rows = expr_less(expr_like(length, 0), length);
    const Expr *pooled = NULL;
    if (pooling == FIRST || pooling == LAST) {
        const Expr *row = pooling == FIRST ? LOAD(offsets, i.at[0])
                                           : expr_plus(offsets_end(offsets, i.at[0]), -1);
        pooled = expr_load_if(has_rows, x, index_with(i, 0, row));
    } else {
        pooled = reduce_sequence(pooling == MAX ? FUNCTION_MAX : FUNCTION_ADD, x, offsets, i);
    }
    if (pooling == AVERAGE || pooling == SQRT) {
        const Expr *divisor = expr_cast(length, x->element);
        pooled =
            expr_divide(pooled, pooling == SQRT ? expr_unary(FUNCTION_SQRT, divisor) : divisor);
    } else if (pooling != MAX && filler == 0) {
        return ir_generate(shape, pooled);
    }
    return ir_generate(shape, expr_select(has_rows, pooled, expr_like(pooled, filler)));
}

/* The first row that holds each maximum, or -1. */
static Value *rows_of_maxima(Value *x, Value *offsets, Value *maxima) {
    const Index i = index_of(maxima->shape);
    const Expr *row = expr_open_counter(x->module);
    const Expr *end = offsets_end(offsets, i.at[0]);
    const Expr *is_less = expr_less(expr_load(x, index_with(i, 0, row)), expr_load(maxima, i));
    const Expr *first = expr_reduce_between(FUNCTION_MIN, row, LOAD(offsets, i.at[0]), end,
                                            expr_select(is_less, end, row));
    first = expr_select(expr_less(first, end), first, expr_like(first, -1));
    return ir_generate(maxima->shape, expr_cast(first, ELEMENT_I32));
}

static Pooling attribute_pooling(Import *import, Pooling otherwise) {
    static const char *const names[] = {"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST", NULL};
    return has_attribute(import, "pooltype") ? (Pooling)attribute_choice(import, "pooltype", names)
                                             : otherwise;
}

static void import_sequence_pool(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    Lod lod = input_sequences(import, "X", 0);
    Value *offsets = lod.offsets[--lod.levels];
    const Pooling pooling = attribute_pooling(import, AVERAGE);
    Value *pooled = pool_sequences(pooling, x, offsets, attribute_real(import, "pad_value", 0));
    output_with_lod(import, "Out", 0, pooled, lod);
    if (pooling == MAX && needs_output(import, "MaxIndex")) {
        output(import, "MaxIndex", rows_of_maxima(x, offsets, pooled));
    }
}

/* The first two columns count shows and clicks. They become logarithms, or are dropped. */
static Value *click_features(Import *import, Value *x) {
    if (x->shape.rank != 2 || !element_is_float(x->element)) {
        import_fail(import, "X must be a matrix of reals, but is %s", value_type_string(x));
    }
    const Dim *one = dim_constant(import->module, 1);
    const Dim *two = dim_constant(import->module, 2);
    ir_require_at_most(two, x->shape.dims[1], "X needs at least {} columns, but has {}");
    Value *rest = ir_slice(x, 1, two, dim_subtract(x->shape.dims[1], two), 1);
    if (!attribute_bool(import, "use_cvm", true)) {
        return rest;
    }
    Value *shows =
        ir_unary(FUNCTION_LOG1P, ir_slice(x, 1, dim_constant(import->module, 0), one, 1));
    Value *clicks = ir_unary(FUNCTION_LOG1P, ir_slice(x, 1, one, one, 1));
    Value *columns[] = {shows, ir_subtract(clicks, shows), rest};
    return ir_concat(columns, COUNT_OF(columns), 1);
}

static void import_cvm(Import *import) {
    output(import, "Y", click_features(import, input(import, "X")));
}

enum { POOLS_ONLY, COUNTS_CLICKS };

static void import_seqpool_concat(Import *import) {
    if (attribute_integer(import, "axis", 1) != 1) {
        import_fail(import, "axis is supported only as 1");
    }
    const Dim *count = offsets_count(input_offsets(import, "X"));
    const Values parts = inputs(import, "X");
    EACH(k, parts) {
        const Lod lod = input_sequences(import, "X", k);
        Value *pooled = pool_sequences(attribute_pooling(import, SUM), parts.items[k],
                                       lod.offsets[lod.levels - 1], 0);
        parts.items[k] = import->variant == COUNTS_CLICKS ? click_features(import, pooled) : pooled;
    }
    output_with_lod(import, "Out", 0, ir_concat(parts.items, parts.count, 1),
                    lod_of(offsets_uniform(count, dim_constant(import->module, 1))));
}

/* A row may have several ids, whose sums lie side by side. */
static void import_embedding_seq_pool(Import *import) {
    attribute_choice(import, "combiner", (const char *const[]){"sum", NULL});
    input_of_least_rank(import, "Ids", 1);
    Value *rows = embedded_ids(import, "W", input_indices(import, "Ids"));
    output(import, "Out",
           pool_sequences(SUM, merge_axes(rows, 1, rows->shape.rank), input_offsets(import, "Ids"),
                          0));
}

static void import_sequence_softmax(Import *import) {
    Value *x = real_input(import, "X", 1);
    Value *offsets = input_offsets(import, "X");
    const Dim *rows = x->shape.dims[0];
    Value *logits = ir_assume(ir_flatten(x), SHAPE(rows), "X, which needs one element in a row,");
    Value *owners = offsets_owners(offsets, rows);
    Value *largest = take_entries(pool_sequences(MAX, logits, offsets, 0), owners);
    Value *weights = ir_unary(FUNCTION_EXP, ir_subtract(logits, largest));
    Value *totals = take_entries(pool_sequences(SUM, weights, offsets, 0), owners);
    output(import, "Out", ir_reshape(ir_divide(weights, totals), x->shape));
}

IMPORTERS(sequence_pooling) = {
    {"cvm", import_cvm, .lod_from = "X"},
    {"fused_embedding_seq_pool", .import = import_embedding_seq_pool},
    {"fusion_seqpool_concat", import_seqpool_concat, .variant = POOLS_ONLY},
    {"fusion_seqpool_cvm_concat", import_seqpool_concat, .variant = COUNTS_CLICKS},
    {"sequence_pool", .import = import_sequence_pool},
    {"sequence_softmax", import_sequence_softmax, .lod_from = "X"},
    {0},
};
