/* What the importers of numerical ops share: layouts, small formulas and checks. */
#include "frontend/maths.h"

#include "frontend/slopes.h"

#include <math.h>

Value *real_input(Import *import, const char *slot, int least_rank) {
    Value *value = input_of_least_rank(import, slot, least_rank);
    if (!element_is_float(value->element)) {
        import_fail(import, "%s must hold reals, but is %s", slot, value_type_string(value));
    }
    return value;
}

void output_reduced(Import *import, const char *slot, Value *value) {
    output(import, slot, scalar_as_declared(import, slot, value));
}

bool stated_number(const Value *value, double *number) {
    const void *data = value_data(value);
    if (!data || value_is_weight(value) || !dim_is(value_count(value), 1)) {
        return false;
    }
    Scalar scalar = element_read(value->element, data, 0);
    *number = element_is_float(value->element) ? scalar.real : (double)scalar.integer;
    return true;
}

bool channels_are_last(Import *import) {
    enum { FIRST_WITH_CHANNELS_LAST = 6 };
    static const char *const layouts[] = {"NCHW", "NCDHW", "NCL", "NCW", "AnyLayout", "ANYLAYOUT",
                                          "NHWC", "NDHWC", "NLC", "NWC", NULL};
    const char *name = has_attribute(import, "data_layout") ? "data_layout" : "data_format";
    return attribute_choice(import, name, layouts) >= FIRST_WITH_CHANNELS_LAST;
}

int channel_axis(Import *import, int rank) {
    return channels_are_last(import) || rank < 2 ? rank - 1 : 1;
}

Value *to_channels_last(Import *import, Value *value) {
    return channels_are_last(import) ? value : ir_move_axis(value, 1, value->shape.rank - 1);
}

Value *from_channels_last(Import *import, Value *value) {
    return channels_are_last(import) ? value : ir_move_axis(value, value->shape.rank - 1, 1);
}

Value *vector_input(Import *import, const char *slot, Element element, const Dim *count,
                    double filler) {
    Value *value = optional_input(import, slot);
    if (!value) {
        return ir_broadcast(ir_number(import->module, element, filler), SHAPE(count));
    }
    return ir_assume(ir_cast(ir_flatten(value), element), SHAPE(count), slot);
}

Value *at_least_vector(Value *value) {
    return value->shape.rank == 0 ? ir_unsqueeze(value, 0) : value;
}

Value *merge_axes(Value *value, int begin, int end) {
    Shape shape = value->shape;
    const Dim *merged = shape_count(value->module, shape_part(shape, begin, end));
    Shape leading = shape_append(shape_part(shape, 0, begin), merged);
    return ir_reshape(value, shape_join(leading, shape_part(shape, end, shape.rank)));
}

Value *transposed(Value *matrices) {
    return ir_move_axis(matrices, matrices->shape.rank - 1, matrices->shape.rank - 2);
}

Value *reduce_whole(Function function, Value *value) {
    unsigned axes = axes_between(0, value->shape.rank);
    return ir_squeeze(ir_reduce(function, value, axes), axes);
}

Value *euclidean_norm(Value *value, unsigned axes) {
    return ir_unary(FUNCTION_SQRT, flat_at_zero(ir_reduce(FUNCTION_ADD, square_of(value), axes)));
}

Value *sign_of(Value *value) {
    Value *zero = ir_like(value, 0);
    Value *unless_positive = ir_select(ir_less(value, zero), ir_like(value, -1), value);
    return ir_select(ir_less(zero, value), ir_like(value, 1), unless_positive);
}

Value *square_of(Value *value) {
    return ir_multiply(value, value);
}

Value *reciprocal_of(Value *value) {
    return ir_divide(ir_like(value, 1), value);
}

Value *one_minus(Value *value) {
    return ir_subtract(ir_like(value, 1), value);
}

Value *softplus_of(Value *value) {
    Value *decay = ir_unary(FUNCTION_EXP, ir_unary(FUNCTION_NEGATE, ir_unary(FUNCTION_ABS, value)));
    return with_slope(ir_add(ir_clamp(value, 0, INFINITY), ir_unary(FUNCTION_LOG1P, decay)), value,
                      ir_unary(FUNCTION_SIGMOID, value));
}

Value *power_of(Value *base, double exponent) {
    if (exponent == 1) {
        return base;
    }
    if (exponent == 2) {
        return square_of(base);
    }
    if (exponent == 3) {
        return ir_multiply(square_of(base), base);
    }
    if (fabs(exponent) == 0.5 && element_is_float(base->element)) {
        Value *root = ir_unary(FUNCTION_SQRT, base);
        return exponent > 0 ? root : reciprocal_of(root);
    }
    return ir_binary(FUNCTION_POWER, base, ir_like(base, exponent));
}

Value *softmax_along(Value *logits, int axis) {
    int last = logits->shape.rank - 1;
    return ir_move_axis(ir_softmax(ir_move_axis(logits, axis, last)), last, axis);
}

Value *log_softmax_along(Value *logits, int axis) {
    Value *largest = ir_reduce(FUNCTION_MAX, logits, 1U << axis);
    /* The bound must not stop the gradient, or an example that is far off would never be learned.
     */
    Value *shifted =
        ir_with_gradient_of(ir_clamp(ir_subtract(logits, largest), -64, INFINITY), logits);
    Value *total = ir_reduce(FUNCTION_ADD, ir_unary(FUNCTION_EXP, shifted), 1U << axis);
    return ir_subtract(shifted, ir_unary(FUNCTION_LOG, total));
}

/* The position along `axis` that comes `offset` steps after that of the nest's index. */
static Index scan_index(Shape extents, int axis, int offset, const Dim *reversed_extent) {
    Index index = index_of(extents);
    index.at[axis] = expr_plus(index.at[axis], offset);
    if (reversed_extent) {
        index.at[axis] = expr_subtract(expr_dim(dim_plus(reversed_extent, -1)), index.at[axis]);
    }
    return index;
}

/* How far log(exp(left) + exp(right)) lies above the larger of the two. */
static const Expr *excess_of_sum(const Expr *left, const Expr *right) {
    const Expr *gap = expr_subtract(expr_min(left, right), expr_max(left, right));
    gap = expr_select(expr_equal(left, right), expr_like(gap, 0), gap); /* equal infinities */
    return expr_unary(FUNCTION_LOG1P, expr_unary(FUNCTION_EXP, gap));
}

Value *scan_along(Function function, Value *x, int axis, unsigned flags) {
    bool is_exclusive = flags & SCAN_EXCLUSIVE;
    Module *module = x->module;
    int rank = x->shape.rank;
    const Dim *extent = x->shape.dims[axis];
    const Dim *reversed = flags & SCAN_REVERSED ? extent : NULL;
    const Dim *head = dim_min(extent, dim_constant(module, 1));
    Nest first = {.extents = shape_with(x->shape, axis, head), .rank = rank};
    first.index = scan_index(first.extents, axis, 0, reversed);
    first.value = is_exclusive
                      ? expr_constant(module, x->element, function_identity(function, x->element))
                      : expr_load(x, first.index);
    Nest rest = {.extents = shape_with(x->shape, axis, dim_subtract(extent, head)), .rank = rank};
    rest.index = scan_index(rest.extents, axis, 1, reversed);
    Index previous = scan_index(rest.extents, axis, 0, reversed);
    const Expr *total = expr_self(module, x->element, rank, previous);
    const Expr *term = expr_load(x, is_exclusive ? previous : rest.index);
    rest.value = expr_binary(function, total, term);
    if (flags & SCAN_OF_LOGARITHMS) {
        rest.value = expr_add(rest.value, excess_of_sum(total, term));
    }
    return ir_loop(x->element, x->shape, (const Nest[]){first, rest}, 2);
}
