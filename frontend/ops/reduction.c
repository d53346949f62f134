/* Reductions along axes, norms, the places of extrema, and running totals. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/slopes.h"
#include "frontend/sparse.h"

#include <float.h>
#include <math.h>

/* The axes in a list attribute. An empty list, like `reduce_all`, stands for all. */
static unsigned read_axes(Import *import, const char *name, int rank) {
    Integers listed = attribute_integers(import, name);
    if (rank == 0 || listed.count == 0 || attribute_bool(import, "reduce_all", false)) {
        return axes_between(0, rank);
    }
    unsigned axes = 0;
    EACH(index, listed) {
        axes |= 1U << import_axis(import, listed.items[index], rank);
    }
    return axes;
}

/* Sets Out, without the reduced axes unless the attribute `keep` is set. Rows that were reduced
 * lose their LoD. */
static void output_reduction(Import *import, Value *result, unsigned axes, const char *keep) {
    result = attribute_bool(import, keep, false) ? result : ir_squeeze(result, axes);
    if ((axes & 1U) || result->shape.rank == 0) {
        output_reduced(import, "Out", result);
    } else {
        output_with_lod(import, "Out", 0, result, input_lod(import, "X", 0));
    }
}

static Element accumulator_element(Import *import, Element element) {
    if (import->variant == FUNCTION_AND || import->variant == FUNCTION_OR) {
        return ELEMENT_BOOL;
    }
    bool widens = import->variant == FUNCTION_ADD && !saved_before(import, 2, 3) &&
                  (element == ELEMENT_BOOL || element == ELEMENT_I32);
    return attribute_element(import, "out_dtype", widens ? ELEMENT_I64 : element);
}

/* Before Paddle 3, max and min gave the whole gradient to each element of a tie. */
static bool shares_gradient(const Import *import) {
    return (import->variant == FUNCTION_MIN || import->variant == FUNCTION_MAX) &&
           (string_starts_with(import->op->type, "reduce_am") || !saved_before(import, 3, 0));
}

static void import_reduce(Import *import) {
    Value *x = input(import, "X");
    unsigned axes = read_axes(import, "dim", x->shape.rank);
    x = ir_cast(x, accumulator_element(import, x->element));
    Value *result = ir_reduce((Function)import->variant, x, axes);
    if (shares_gradient(import) && needs_gradient(import, result)) {
        result = with_shared_gradient(result, x, axes);
    }
    output_reduction(import, result, axes, "keep_dim");
}

static void import_reduce_mean(Import *import) {
    Value *x = input(import, "X");
    unsigned axes = read_axes(import, "dim", x->shape.rank);
    output_reduction(import, ir_mean(x, axes), axes, "keep_dim");
}

static void import_logsumexp(Import *import) {
    Value *x = real_input(import, "X", 0);
    unsigned axes = read_axes(import, "axis", x->shape.rank);
    Value *largest = ir_reduce(FUNCTION_MAX, x, axes);
    Value *is_finite = ir_less(ir_unary(FUNCTION_ABS, largest), ir_like(x, INFINITY));
    Value *shift = ir_select(is_finite, largest, ir_like(x, 0));
    Value *total = ir_reduce(FUNCTION_ADD, ir_unary(FUNCTION_EXP, ir_subtract(x, shift)), axes);
    output_reduction(import, ir_add(ir_unary(FUNCTION_LOG, total), shift), axes, "keepdim");
}

static void import_variance(Import *import) {
    Value *x = real_input(import, "x", 0);
    unsigned axes = read_axes(import, "axis", x->shape.rank);
    Value *variance = ir_mean(square_of(ir_subtract(x, ir_mean(x, axes))), axes);
    output(import, "out",
           ir_squeeze(variance, attribute_bool(import, "keepdim", false) ? 0 : axes));
}

static Value *norm_of_order(Value *x, double order, unsigned axes) {
    if (order == 0) {
        return ir_reduce(FUNCTION_ADD, ir_cast(ir_cast(x, ELEMENT_BOOL), x->element), axes);
    }
    if (order == 2) {
        return euclidean_norm(x, axes);
    }
    Value *magnitude = ir_unary(FUNCTION_ABS, x);
    if (isinf(order)) {
        return ir_reduce(order > 0 ? FUNCTION_MAX : FUNCTION_MIN, magnitude, axes);
    }
    return power_of(flat_at_zero(ir_reduce(FUNCTION_ADD, power_of(magnitude, order), axes)),
                    1 / order);
}

static void import_p_norm(Import *import) {
    Value *x = real_input(import, "X", 0);
    unsigned axes = axes_between(0, x->shape.rank);
    if (axes != 0 && !attribute_bool(import, "asvector", false)) {
        axes = 1U << attribute_axis(import, "axis", -1, x->shape.rank);
    }
    Value *norm = norm_of_order(x, attribute_real(import, "porder", 2), axes);
    output_reduction(import, norm, axes, "keepdim");
}

static Value *limit_norm(Import *import, Value *x, Value *norm) {
    Value *limit = ir_like(x, attribute_real(import, "max_norm", 1));
    return ir_multiply(x, ir_select(ir_less(limit, norm), ir_divide(limit, norm), ir_like(x, 1)));
}

/* Shrinks each slice along the axis until its norm is within the limit. */
static void import_renorm(Import *import) {
    Value *x = real_input(import, "X", 1);
    unsigned kept = 1U << attribute_axis(import, "axis", 0, x->shape.rank);
    unsigned axes = axes_between(0, x->shape.rank) & ~kept;
    output(import, "Out",
           limit_norm(import, x, norm_of_order(x, attribute_real(import, "p", 2), axes)));
}

static void import_clip_by_norm(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *rows = input_is_sparse(import, "X", 0) ? sparse_rows(x).rows : NULL;
    Value *norm = euclidean_norm(rows ? rows : x, axes_between(0, x->shape.rank));
    output(import, "Out", limit_norm(import, x, norm));
}

static void import_frobenius_norm(Import *import) {
    Value *x = real_input(import, "X", 0);
    unsigned axes = read_axes(import, "dim", x->shape.rank);
    output_reduction(import, euclidean_norm(x, axes), axes, "keep_dim");
}

static void import_dist(Import *import) {
    Value *difference = ir_subtract(real_input(import, "X", 0), input(import, "Y"));
    unsigned axes = axes_between(0, difference->shape.rank);
    Value *norm = norm_of_order(difference, attribute_real(import, "p", 2), axes);
    output_reduced(import, "Out", ir_squeeze(norm, axes));
}

/* Scales each vector along an axis to unit length. */
static void import_norm(Import *import) {
    Value *x = real_input(import, "X", 1);
    int axis = attribute_axis(import, "axis", 1, x->shape.rank);
    Value *energy = ir_reduce(FUNCTION_ADD, square_of(x), 1U << axis);
    Value *norm = power_of(ir_plus(energy, attribute_real(import, "epsilon", 1e-10)), 0.5);
    output(import, "Out", ir_divide(x, norm));
    output(import, "Norm", norm);
}

static void import_l1_norm(Import *import) {
    Value *magnitudes = ir_unary(FUNCTION_ABS, input(import, "X"));
    output_reduced(import, "Out", reduce_whole(FUNCTION_ADD, magnitudes));
}

static void import_squared_l2_norm(Import *import) {
    output_reduced(import, "Out", reduce_whole(FUNCTION_ADD, square_of(input(import, "X"))));
}

/* An element, or for a NaN one that never wins. */
static const Expr *contender(Function function, Value *x, Index index) {
    const Expr *loser =
        expr_constant(x->module, x->element, function_identity(function, x->element));
    const Expr *item = expr_load(x, index);
    return element_is_float(x->element) ? expr_binary(function, loser, item) : item;
}

/* locate_extremum for a few classes, written out so that it takes one pass and no loop. */
static Value *locate_among_few(Function function, Value *x, int axis) {
    Module *module = x->module;
    Shape shape = shape_with(x->shape, axis, dim_constant(module, 1));
    Index i = index_of(shape);
    const Expr *best = contender(function, x, i);
    const Expr *place = expr_number(module, ELEMENT_I32, 0);
    for (int64_t k = 1; k < x->shape.dims[axis]->constant; k++) {
        const Expr *item = expr_load(x, index_with(i, axis, expr_integer(module, k)));
        const Expr *wins = function == FUNCTION_MAX ? expr_less(best, item) : expr_less(item, best);
        place = expr_select(wins, expr_like(place, (double)k), place);
        best = expr_binary(function, best, item);
    }
    return ir_generate(shape, expr_cast(place, ELEMENT_I64));
}

/* The first position along `axis` of the extremum. NaNs are passed over. */
static Value *locate_extremum(Function function, Value *x, int axis) {
    enum { FEW = 32 };
    const Dim *extent = x->shape.dims[axis];
    if (element_is_float(x->element) && dim_is_constant(extent) && extent->constant > 0 &&
        extent->constant <= FEW) {
        return locate_among_few(function, x, axis);
    }
    Value *best = ir_reduce(
        function, ir_generate(x->shape, contender(function, x, index_of(x->shape))), 1U << axis);
    ir_require_at_most(dim_min(value_count(best), dim_constant(x->module, 1)), extent,
                       "the axis must have at least {} element, but has {}");
    Index i = index_of(best->shape);
    const Expr *position = expr_counter(extent);
    const Expr *matches =
        expr_equal(contender(function, x, index_with(i, axis, position)), expr_load(best, i));
    const Expr *candidate = expr_select(matches, position, expr_dim(dim_plus(extent, -1)));
    return ir_generate(best->shape, expr_reduce(FUNCTION_MIN, position, candidate));
}

static void import_extremum_with_index(Import *import) {
    Value *x = input(import, "x");
    bool flattens = attribute_bool(import, "flatten", false) || x->shape.rank == 0;
    int axis = flattens ? 0 : attribute_axis(import, "dim", 0, x->shape.rank);
    unsigned dropped =
        attribute_bool(import, "keepdim", false) && x->shape.rank > 0 ? 0 : 1U << axis;
    Function function = (Function)import->variant;
    x = flattens ? ir_flatten(x) : x;
    output(import, "values", ir_squeeze(ir_reduce(function, x, 1U << axis), dropped));
    output(import, "indices", ir_squeeze(locate_extremum(function, x, axis), dropped));
}

static void import_arg_extremum(Import *import) {
    Value *x = input(import, "X");
    bool flattens = attribute_bool(import, "flatten", false) || x->shape.rank == 0;
    int axis = flattens ? 0 : attribute_axis(import, "axis", 0, x->shape.rank);
    Value *places = locate_extremum((Function)import->variant, flattens ? ir_flatten(x) : x, axis);
    places = ir_cast(places, attribute_element(import, "dtype", ELEMENT_I64));
    if (!attribute_bool(import, "keepdims", false) || x->shape.rank == 0) {
        places = ir_squeeze(places, 1U << axis);
    } else if (flattens && !saved_before(import, 2, 5)) {
        places = vector_along(places, 0, x->shape.rank);
    }
    /* These ops gave tensors of rank 0 long before any other did. */
    output(import, "Out",
           declared_output_rank(import, "Out") == 1 ? at_least_vector(places) : places);
}

static void import_scan(Import *import) {
    Value *x = input(import, "X");
    bool flattens = attribute_bool(import, "flatten", false);
    if (x->shape.rank == 0 && !flattens && import->variant != FUNCTION_MAX) {
        output(import, "Out", x); /* even if the scan is exclusive */
        return;
    }
    x = flattens ? ir_flatten(x) : x;
    const char *name = import->variant == FUNCTION_MULTIPLY ? "dim" : "axis";
    int axis = flattens ? 0 : attribute_axis(import, name, -1, x->shape.rank);
    unsigned flags = (attribute_bool(import, "exclusive", false) ? SCAN_EXCLUSIVE : 0) |
                     (attribute_bool(import, "reverse", false) ? SCAN_REVERSED : 0) |
                     (import->variant == FUNCTION_MAX ? SCAN_OF_LOGARITHMS : 0);
    Value *totals = scan_along((Function)import->variant, at_least_vector(x), axis, flags);
    if ((flags & SCAN_OF_LOGARITHMS) && (flags & SCAN_EXCLUSIVE)) {
        /* Paddle starts from the least finite number. */
        totals = ir_clamp(totals, x->element == ELEMENT_F64 ? -DBL_MAX : -FLT_MAX, INFINITY);
    }
    output(import, "Out", ir_reshape(totals, x->shape));
}

/* Each running extremum, and the latest position that holds it. */
static void import_running_extremum(Import *import) {
    Value *x = input_of_least_rank(import, "x", 1);
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    Value *extrema = scan_along((Function)import->variant, x, axis, 0);
    Value *positions = vector_along(positions_below(x->shape.dims[axis]), axis, x->shape.rank);
    Value *records = ir_select(ir_equal(x, extrema), positions, ir_like(positions, 0));
    output(import, "out", extrema);
    output(import, "indices",
           ir_cast(scan_along(FUNCTION_MAX, records, axis, 0),
                   attribute_element(import, "dtype", ELEMENT_I64)));
}

static const char nan_limits[] = "A NaN after the first element is passed over.";

IMPORTERS(reduction) = {
    {"reduce_sum", import_reduce, .variant = FUNCTION_ADD},
    {"reduce_prod", import_reduce, .variant = FUNCTION_MULTIPLY},
    {"reduce_min", import_reduce, .variant = FUNCTION_MIN},
    {"reduce_max", import_reduce, .variant = FUNCTION_MAX},
    {"reduce_amin", import_reduce, .variant = FUNCTION_MIN},
    {"reduce_amax", import_reduce, .variant = FUNCTION_MAX},
    {"reduce_all", import_reduce, .variant = FUNCTION_AND},
    {"reduce_any", import_reduce, .variant = FUNCTION_OR},
    {"reduce_mean", import_reduce_mean, .lod_from = NULL},
    {"mean", import_reduce_mean, .lod_from = NULL},
    {"logsumexp", import_logsumexp, .lod_from = NULL},
    {"variance", import_variance, .lod_from = NULL},
    {"p_norm", import_p_norm, .lod_from = NULL},
    {"renorm", import_renorm, .lod_from = "X"},
    {"clip_by_norm", import_clip_by_norm, .lod_from = "X"},
    {"frobenius_norm", import_frobenius_norm, .lod_from = NULL},
    {"dist", import_dist, .lod_from = NULL},
    {"norm", import_norm, .lod_from = NULL},
    {"l1_norm", import_l1_norm, .lod_from = NULL},
    {"squared_l2_norm", import_squared_l2_norm, .lod_from = NULL},
    {"arg_min", import_arg_extremum, .variant = FUNCTION_MIN},
    {"arg_max", import_arg_extremum, .variant = FUNCTION_MAX},
    {"min_with_index", import_extremum_with_index, .variant = FUNCTION_MIN},
    {"max_with_index", import_extremum_with_index, .variant = FUNCTION_MAX},
    {"cumsum", import_scan, FUNCTION_ADD, .lod_from = "X"},
    {"cumprod", import_scan, FUNCTION_MULTIPLY, .lod_from = "X"},
    {"logcumsumexp", import_scan, FUNCTION_MAX, .lod_from = "X"},
    {"cummin", import_running_extremum, FUNCTION_MIN, .limits = nan_limits},
    {"cummax", import_running_extremum, FUNCTION_MAX, .limits = nan_limits},
    {0},
};
