/* Ops that match two texts word by word.
 *
 * They pass on a stack of matrices for each pair of sequences, [channels, words of the first, words
 * of the second], flattened into one sequence of a column. */
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"

/* The extents of each pair's matrices, and where its stack lies. */
typedef struct Stacks {
    Value *heights;
    Value *widths;
    Value *offsets;
} Stacks;

static Stacks stacks_of(int64_t channels, Value *heights, Value *widths) {
    Module *module = heights->module;
    widths = ir_assume(widths, heights->shape, "the list of second sequences");
    Value *areas = ir_multiply(heights, widths);
    ir_check_range(areas, dim_constant(module, 0), dim_constant(module, MAX_EXTENT / channels + 1),
                   "the size of a matrix");
    return (Stacks){heights, widths, offsets_from_lengths(ir_times(areas, (double)channels))};
}

static Value *input_lengths(Import *import, const char *slot) {
    return offsets_lengths(input_offsets(import, slot));
}

/* The stacks in X, whose extents ROW and COLUMN give. */
static Stacks input_stacks(Import *import, int64_t channels, Value **elements) {
    const Stacks stacks =
        stacks_of(channels, input_lengths(import, "ROW"), input_lengths(import, "COLUMN"));
    ir_check(ir_equal(stacks.offsets, input_offsets(import, "X")),
             "each sequence of X must have an element for each channel, row and column");
    Value *x = input(import, "X");
    *elements = input_as(import, "X", x->element, SHAPE(x->shape.dims[0]));
    return stacks;
}

/* An element of the stacks, as expressions of axis 0 of `shape`. */
typedef struct Cell {
    Shape shape;
    const Expr *pair;
    const Expr *channel;
    const Expr *row;
    const Expr *column;
} Cell;

static Cell cell_of(Stacks stacks) {
    const Dim *total = offsets_total(stacks.offsets, NULL);
    const Place place = place_of_rows(stacks.offsets, total);
    const Expr *height = LOAD(stacks.heights, place.sequence);
    const Expr *width = LOAD(stacks.widths, place.sequence);
    const Expr *line = expr_floor_divide(place.position, width);
    return (Cell){SHAPE(total), place.sequence, expr_floor_divide(line, height),
                  expr_modulo(line, height), expr_modulo(place.position, width)};
}

/* Where a row of one of the matrices starts. */
static const Expr *row_start(Stacks stacks, const Expr *pair, const Expr *channel,
                             const Expr *row) {
    const Expr *line = expr_add(expr_multiply(channel, LOAD(stacks.heights, pair)), row);
    return expr_add(LOAD(stacks.offsets, pair), expr_multiply(line, LOAD(stacks.widths, pair)));
}

static void output_stacks(Import *import, Stacks stacks, Cell cell, const Expr *value) {
    output_with_lod(import, "Out", 0, ir_unsqueeze(ir_generate(cell.shape, value), 1),
                    lod_of(stacks.offsets));
}

static void import_match_matrix_tensor(Import *import) {
    const int64_t channels = attribute_count(import, "dim_t", 1);
    Value *x = input_of_rank(import, "X", 2);
    Value *y = ir_cast(input_of_rank(import, "Y", 2), x->element);
    const Dim *depth = y->shape.dims[1];
    Value *projected = ir_matmul(
        x, input_as(import, "W", x->element, SHAPE(x->shape.dims[1], dim_times(depth, channels))));
    const Stacks stacks =
        stacks_of(channels, input_lengths(import, "X"), input_lengths(import, "Y"));
    const Cell cell = cell_of(stacks);
    const Expr *k = expr_counter(depth);
    const Expr *left =
        LOAD(projected, expr_add(LOAD(input_offsets(import, "X"), cell.pair), cell.row),
             expr_add(expr_multiply(cell.channel, expr_dim(depth)), k));
    const Expr *right =
        LOAD(y, expr_add(LOAD(input_offsets(import, "Y"), cell.pair), cell.column), k);
    output_stacks(import, stacks, cell, expr_reduce(FUNCTION_ADD, k, expr_multiply(left, right)));
    output(import, "Tmp", ir_unsqueeze(ir_flatten(projected), 1));
}

static Value *strided_extents(Value *extents, int64_t stride) {
    return ir_divide(ir_plus(extents, (double)(stride - 1)), ir_like(extents, (double)stride));
}

static void import_var_conv_2d(Import *import) {
    const int64_t extents[] = {
        attribute_count(import, "OutputChannel", 1), attribute_count(import, "InputChannel", 1),
        attribute_count(import, "KernelH", 1), attribute_count(import, "KernelW", 1)};
    const int64_t strides[] = {attribute_count(import, "StrideH", 1),
                               attribute_count(import, "StrideW", 1)};
    Value *x = NULL;
    const Stacks from = input_stacks(import, extents[1], &x);
    const Stacks to = stacks_of(extents[0], strided_extents(from.heights, strides[0]),
                                strided_extents(from.widths, strides[1]));
    Value *filter = input_as(import, "W", x->element, shape_fixed(import->module, 4, extents));
    const Cell cell = cell_of(to);
    const Expr *channel = expr_counter(filter->shape.dims[1]);
    const Expr *taps[2];
    const Expr *at[] = {cell.row, cell.column};
    const Expr *is_real = expr_number(import->module, ELEMENT_BOOL, true);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t margin = extents[2 + axis] / 2;
        taps[axis] = expr_counter(filter->shape.dims[2 + axis]);
        at[axis] = expr_add(expr_times(at[axis], (double)strides[axis]),
                            expr_plus(taps[axis], (double)-margin));
        const Expr *extent = LOAD(axis == 0 ? from.heights : from.widths, cell.pair);
        is_real = expr_and(is_real, expr_and(expr_less_equal(expr_like(extent, 0), at[axis]),
                                             expr_less(at[axis], extent)));
    }
    const Index source = {{expr_add(row_start(from, cell.pair, channel, at[0]), at[1])}};
    const Expr *sum = expr_multiply(expr_load_if(is_real, x, source),
                                    LOAD(filter, cell.channel, channel, taps[0], taps[1]));
    sum = expr_reduce(FUNCTION_ADD, taps[0], expr_reduce(FUNCTION_ADD, taps[1], sum));
    output_stacks(import, to, cell, expr_reduce(FUNCTION_ADD, channel, sum));
}

/* For each element, how many of its row are greater, or equal and earlier. */
static Value *ranks_in_rows(Stacks stacks, Value *x) {
    const Cell cell = cell_of(stacks);
    const Expr *own = index_of(cell.shape).at[0];
    const Expr *first = expr_subtract(own, cell.column);
    const Expr *other = expr_open_counter(x->module);
    const Expr *is_ahead =
        expr_or(expr_less(LOAD(x, own), LOAD(x, other)),
                expr_and(expr_equal(LOAD(x, own), LOAD(x, other)), expr_less(other, own)));
    return ir_generate(cell.shape,
                       expr_reduce_between(FUNCTION_ADD, other, first,
                                           expr_add(first, LOAD(stacks.widths, cell.pair)),
                                           expr_cast(is_ahead, ELEMENT_I64)));
}

static void import_topk_avg_pooling(Import *import) {
    Module *module = import->module;
    const int64_t channels = attribute_count(import, "channel_num", 0);
    const Integers list = attribute_integers(import, "topks");
    Value *counts = ir_integers(module, ELEMENT_I64, list.count, list.items);
    ir_check_range(counts, dim_constant(module, 1), dim_constant(module, MAX_EXTENT),
                   "an item of topks");
    Value *x = NULL;
    const Stacks stacks = input_stacks(import, channels, &x);
    const Shape shape = SHAPE(input(import, "ROW")->shape.dims[0], dim_constant(module, channels),
                              counts->shape.dims[0]);
    const Index i = index_of(shape);
    const Place place = place_of_rows(input_offsets(import, "ROW"), shape.dims[0]);
    const Expr *first = row_start(stacks, place.sequence, i.at[1], place.position);
    const Expr *element = expr_open_counter(module);
    const Expr *count = LOAD(counts, i.at[2]);
    const Expr *is_top = expr_less(LOAD(ranks_in_rows(stacks, x), element), count);
    const Expr *sum = expr_reduce_between(FUNCTION_ADD, element, first,
                                          expr_add(first, LOAD(stacks.widths, place.sequence)),
                                          expr_load_if(is_top, x, (Index){{element}}));
    Value *means = ir_generate(shape, expr_divide(sum, expr_cast(count, x->element)));
    output(import, "Out", merge_axes(means, 1, 3));
}

IMPORTERS(sequence_matching) = {
    {"match_matrix_tensor", .import = import_match_matrix_tensor},
    {"sequence_topk_avg_pooling", import_topk_avg_pooling, .lod_from = "ROW"},
    {"var_conv_2d", .import = import_var_conv_2d},
    {0},
};
