/* Ops that order elements: top-k, sorts, distinct values and binary search. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/maths.h"

#include <math.h>

static void output_ranked(Import *import, Value *x, int axis, Value *positions, bool drops_axis) {
    Value *values = take_along(x, axis, positions);
    unsigned dropped = drops_axis || input(import, "X")->shape.rank == 0 ? 1U << axis : 0;
    output_keeping_rows(import, "Out", 0,
                        scalar_as_declared(import, "Out", ir_squeeze(values, dropped)), "X");
    output_keeping_rows(import, "Indices", 0,
                        scalar_as_declared(import, "Out", ir_squeeze(positions, dropped)), "X");
}

static void import_top_k(Import *import) {
    Value *x = at_least_vector(input(import, "X"));
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    Value *positions = rank_along(x, axis, attribute_dim(import, "k", "K", 1),
                                  attribute_bool(import, "largest", true));
    output_ranked(import, x, axis, positions, false);
}

static void import_argsort(Import *import) {
    Value *x = at_least_vector(input(import, "X"));
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    Value *positions =
        rank_along(x, axis, x->shape.dims[axis], attribute_bool(import, "descending", false));
    output_ranked(import, x, axis, positions, false);
}

static void import_kthvalue(Import *import) {
    Value *x = at_least_vector(input(import, "X"));
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    const Dim *k = dim_constant(import->module, attribute_count(import, "k", 1));
    Value *position = ir_slice(rank_along(x, axis, k, false), axis, dim_plus(k, -1),
                               dim_constant(import->module, 1), 1);
    output_ranked(import, x, axis, position, !attribute_bool(import, "keepdim", false));
}

/* Whether each element differs from the one before it along the axis. The first does. */
static Value *changes_along(Value *x, int axis) {
    Index i = index_of(x->shape);
    const Expr *before = expr_max(expr_plus(i.at[axis], -1), expr_integer(x->module, 0));
    const Expr *differs =
        expr_binary(FUNCTION_NOT_EQUAL, expr_load(x, i), expr_load(x, index_with(i, axis, before)));
    return ir_generate(x->shape, expr_or(differs, expr_equal(i.at[axis], before)));
}

/* The least of the commonest values, at its last position. */
static void import_mode(Import *import) {
    Value *x = at_least_vector(input(import, "X"));
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    Value *order = rank_along(x, axis, x->shape.dims[axis], false);
    Value *ranks = vector_along(positions_below(x->shape.dims[axis]), axis, x->shape.rank);
    Value *starts =
        ir_select(changes_along(take_along(x, axis, order), axis), ranks, ir_like(ranks, 0));
    Value *repeats = ir_subtract(ranks, scan_along(FUNCTION_MAX, starts, axis, 0));
    Value *best = rank_along(repeats, axis, dim_constant(import->module, 1), true);
    output_ranked(import, x, axis, take_along(order, axis, best),
                  !attribute_bool(import, "keepdim", false));
}

/* The tensor whose distinct slices along `*axis` are wanted. */
static Value *input_slices(Import *import, int *axis) {
    Integers axes = attribute_integers(import, "axis");
    Value *x =
        axes.count > 0 ? at_least_vector(input(import, "X")) : ir_flatten(input(import, "X"));
    *axis = axes.count > 0 ? import_axis(import, axes.items[0], x->shape.rank) : 0;
    return x;
}

static void import_unique_consecutive(Import *import) {
    int axis = 0;
    Value *x = input_slices(import, &axis);
    const Dim *length = x->shape.dims[axis];
    unsigned others = axes_between(0, x->shape.rank) & ~(1U << axis);
    Value *is_new = ir_flatten(ir_reduce(FUNCTION_OR, changes_along(x, axis), others));
    Value *positions = positions_below(length);
    is_new = ir_binary(FUNCTION_OR, is_new, ir_equal(positions, ir_like(positions, 0)));
    Value *firsts = positions_repeated(is_new);
    Value *groups = ir_plus(scan_along(FUNCTION_ADD, ir_cast(is_new, ELEMENT_I64), 0, 0), -1);
    Value *sizes =
        scatter_slices(ir_broadcast(ir_like(groups, 0), firsts->shape), 0, groups,
                       ir_broadcast(ir_like(groups, 1), groups->shape), COMBINE_ADD, OLD_COUNTS);
    Element element = attribute_element(import, "dtype", ELEMENT_I64);
    output(import, "Out", ir_gather(x, axis, firsts, "a position"));
    output(import, "Index", ir_cast(groups, element));
    output(import, "Counts", ir_cast(sizes, element));
}

static void import_unique(Import *import) {
    Module *module = import->module;
    int axis = 0;
    Value *x = input_slices(import, &axis);
    const Dim *rows = x->shape.dims[axis];
    Op *call = call_on_keys("distinct_rows", ir_move_axis(x, axis, 0));
    Value *groups = op_add_result(call, ELEMENT_I64, SHAPE(rows));
    Value *firsts = op_add_result(call, ELEMENT_I64, SHAPE(rows));
    Value *sizes = op_add_result(call, ELEMENT_I64, SHAPE(rows));
    Value *found = op_add_result(call, ELEMENT_I64, (Shape){0});
    op_set_dim(call, "rows", rows);
    op_set_dim(call, "width", shape_count(module, shape_remove(x->shape, axis)));
    op_set_integer(call, "sorted", attribute_bool(import, "is_sorted", false));
    op_finish(call);

    const Dim *zero = dim_constant(module, 0);
    const Dim *count = ir_bind(found, 0, MAX_EXTENT);
    Element element = attribute_element(import, "dtype", ELEMENT_I32);
    firsts = ir_slice(firsts, 0, zero, count, 1);
    sizes = ir_cast(ir_slice(sizes, 0, zero, count, 1), element);
    output(import, "Out", ir_gather(x, axis, firsts, "a position"));
    output(import, "Index", ir_cast(groups, element));
    output(import, "Indices", ir_cast(firsts, element));
    output(import, "Counts", sizes);
    output(import, "Count", sizes);
}

/* A binary search, unrolled into one step for each bit of the result. */
static void import_searchsorted(Import *import) {
    Value *sorted = input_of_least_rank(import, "SortedSequence", 1);
    Value *values = input(import, "Values");
    int last = sorted->shape.rank - 1;
    const Dim *length = sorted->shape.dims[last];
    if (last > 0) {
        const Dim *count = input_of_rank(import, "Values", last + 1)->shape.dims[last];
        values = ir_assume(values, shape_with(sorted->shape, last, count), "the values");
    }
    Element element = sorted->element > values->element ? sorted->element : values->element;
    Function stops = attribute_bool(import, "right", false) ? FUNCTION_LESS : FUNCTION_LESS_EQUAL;
    Index i = index_of(values->shape);
    const Expr *value = expr_cast(expr_load(values, i), element);
    const Expr *passed = expr_integer(import->module, 0);
    for (int64_t step = (MAX_EXTENT + 1) / 2; step > 0; step /= 2) {
        if (step > length->most) {
            continue;
        }
        const Expr *probe = expr_plus(passed, (double)(step - 1));
        const Expr *exists = expr_less(probe, expr_dim(length));
        const Expr *item = expr_load_if(exists, sorted, index_with(i, last, probe));
        const Expr *passes =
            expr_unary(FUNCTION_NOT, expr_binary(stops, value, expr_cast(item, element)));
        passed = expr_select(expr_and(exists, passes), expr_plus(probe, 1), passed);
    }
    /* Paddle puts both infinities last. */
    if (element_is_float(element)) {
        const Expr *is_infinite =
            expr_equal(expr_unary(FUNCTION_ABS, value), expr_like(value, INFINITY));
        passed = expr_select(is_infinite, expr_dim(length), passed);
    }
    Element result = attribute_bool(import, "out_int32", false) ? ELEMENT_I32 : ELEMENT_I64;
    output(import, "Out", ir_generate(values->shape, expr_cast(passed, result)));
}

static const char tie_limits[] = "Of equal elements the earlier comes first, where Paddle's order "
                                 "may depend on its C++ library.";

IMPORTERS(sorting) = {
    {"argsort", import_argsort, .limits = tie_limits},
    {"kthvalue", import_kthvalue, .limits = tie_limits},
    {"mode", import_mode, .limits = tie_limits},
    {"searchsorted", .import = import_searchsorted},
    {"top_k", import_top_k, .limits = tie_limits},
    {"top_k_v2", import_top_k, .limits = tie_limits},
    {"unique", .import = import_unique},
    {"unique_consecutive", .import = import_unique_consecutive},
    {"unique_with_counts", .import = import_unique},
    {0},
};
