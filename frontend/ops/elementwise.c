/* Ops that combine tensors element by element: arithmetic, comparisons, logic and selection. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/slopes.h"

#include <math.h>
#include <stdlib.h>

typedef struct Operands {
    Value *x;
    Value *y;
} Operands;

static bool could_be_equal(Shape left, Shape right) {
    for (int axis = 0; axis < left.rank; axis++) {
        if (dim_is_constant(left.dims[axis]) && dim_is_constant(right.dims[axis]) &&
            left.dims[axis] != right.dims[axis]) {
            return false;
        }
    }
    return true;
}

/* Shapes `smaller` so that its first axis meets the `axis` attribute of `larger`. */
static Value *align_with(Import *import, Value *smaller, const Value *larger) {
    int rank = larger->shape.rank;
    Shape shape = smaller->shape;
    int64_t stated = attribute_integer(import, "axis", -1);
    if (stated == -1 || shape.rank == 0 ||
        (shape.rank == rank && could_be_equal(shape, larger->shape))) {
        return smaller;
    }
    int64_t axis = stated < 0 ? rank - shape.rank + 1 + stated : stated;
    while (shape.rank > 0 && axis > rank - shape.rank && dim_is(shape.dims[shape.rank - 1], 1)) {
        shape.rank--;
    }
    if (axis < 0 || axis > rank - shape.rank) {
        import_fail(import, "%s does not fit in %s at axis %lld", value_type_string(smaller),
                    value_type_string(larger), (long long)stated);
    }
    while (shape.rank < rank - axis) {
        shape = shape_append(shape, dim_constant(import->module, 1));
    }
    return ir_reshape(smaller, shape);
}

static Operands aligned_operands(Import *import) {
    Value *x = input(import, "X");
    Value *y = input(import, "Y");
    if (x->shape.rank < y->shape.rank) {
        return (Operands){align_with(import, x, y), y};
    }
    return (Operands){x, align_with(import, y, x)};
}

static void import_binary(Import *import) {
    Operands operands = aligned_operands(import);
    output(import, "Out", ir_binary((Function)import->variant, operands.x, operands.y));
}

static void import_swapped(Import *import) {
    Operands operands = aligned_operands(import);
    output(import, "Out", ir_binary((Function)import->variant, operands.y, operands.x));
}

static void import_floor_divide(Import *import) {
    Operands operands = aligned_operands(import);
    bool truncates = saved_before(import, 2, 6) && !element_is_float(operands.x->element);
    Function function = truncates ? FUNCTION_DIVIDE : FUNCTION_FLOOR_DIVIDE;
    output(import, "Out", ir_binary(function, operands.x, operands.y));
}

static void import_modulo(Import *import) {
    Operands operands = aligned_operands(import);
    Value *x = operands.x;
    Value *y = operands.y;
    /* In Paddle 1, the remainder of integers has the sign of the dividend. */
    bool truncates = saved_before(import, 2, 0) && !element_is_float(x->element);
    output(import, "Out",
           truncates ? ir_subtract(x, ir_multiply(ir_divide(x, y), y))
                     : ir_binary(FUNCTION_MODULO, x, y));
}

/* A tie or a NaN gives Y. Since Paddle 3, a NaN in X stays too. */
static void import_extremum(Import *import) {
    Operands operands = aligned_operands(import);
    Value *result = ir_binary((Function)import->variant, operands.y, operands.x);
    if (element_is_float(operands.x->element) && !saved_before(import, 3, 0)) {
        result = ir_select(ir_equal(operands.x, operands.x), result, operands.x);
    }
    if (needs_gradient(import, result)) {
        /* A tie gives Y the gradient, or since Paddle 3 each operand half. */
        Value *to_y = ir_binary((Function)import->variant, operands.x, operands.y);
        result = ir_with_gradient_of(
            result, saved_before(import, 3, 0) ? to_y : ir_times(ir_add(to_y, result), 0.5));
    }
    output(import, "Out", result);
}

static void import_elementwise_pow(Import *import) {
    Operands operands = aligned_operands(import);
    double exponent = 0;
    if (stated_number(operands.y, &exponent) && operands.y->element == operands.x->element &&
        operands.y->shape.rank <= operands.x->shape.rank) {
        output(import, "Out", power_of(operands.x, exponent));
    } else {
        output(import, "Out", ir_binary(FUNCTION_POWER, operands.x, operands.y));
    }
}

/* The extremum that prefers a number to a NaN. */
static void import_number_extremum(Import *import) {
    Operands operands = aligned_operands(import);
    Value *extremum = ir_binary((Function)import->variant, operands.x, operands.y);
    output(import, "Out", ir_select(ir_equal(operands.x, operands.x), extremum, operands.y));
}

static void import_heaviside(Import *import) {
    Operands operands = aligned_operands(import);
    Value *zero = ir_like(operands.x, 0);
    Value *step = ir_cast(ir_less(zero, operands.x), operands.x->element);
    output(import, "Out", ir_select(ir_equal(operands.x, zero), operands.y, step));
}

static Value *distance_between(Value *x, Value *y) {
    return ir_unary(FUNCTION_ABS, ir_subtract(x, y));
}

/* Paddle takes reals that lie very close together to be equal. */
static Value *nearly_equal(Import *import, Value *x, Value *y) {
    Value *equal = ir_equal(x, y);
    if (!element_is_float(x->element) && !element_is_float(y->element)) {
        return equal;
    }
    Value *distance = distance_between(x, y);
    Value *limit = ir_like(distance, saved_before(import, 3, 0) ? 1e-8 : 1e-15);
    return ir_binary(FUNCTION_OR, equal, ir_less(distance, limit));
}

static void import_equality(Import *import) {
    Operands operands = aligned_operands(import);
    Value *equal = nearly_equal(import, operands.x, operands.y);
    output(import, "Out",
           import->variant == FUNCTION_EQUAL ? equal : ir_unary(FUNCTION_NOT, equal));
}

static void import_equal_all(Import *import) {
    Value *x = input(import, "X");
    Value *y = input(import, "Y");
    bool comparable = x->shape.rank == y->shape.rank && could_be_equal(x->shape, y->shape);
    output_reduced(import, "Out",
                   comparable ? reduce_whole(FUNCTION_AND, nearly_equal(import, x, y))
                              : ir_number(import->module, ELEMENT_BOOL, 0));
}

static Value *tolerance(Import *import, const char *name, const char *slot, double otherwise) {
    const SourceAttribute *attribute = source_find_attribute(import->op, name);
    if (attribute && attribute->kind == SOURCE_STRINGS && !has_input(import, slot)) {
        double number = strtod(attribute_string(import, name, "0"), NULL);
        return ir_number(import->module, ELEMENT_F64, number);
    }
    return attribute_scalar(import, name, slot, ELEMENT_F64, otherwise);
}

static void import_closeness(Import *import) {
    Value *x = ir_cast(input(import, "Input"), ELEMENT_F64);
    Value *y = ir_cast(input(import, "Other"), ELEMENT_F64);
    Value *relative = tolerance(import, "rtol", "Rtol", 1e-5);
    Value *allowed = ir_add(tolerance(import, "atol", "Atol", 1e-8),
                            ir_multiply(relative, ir_unary(FUNCTION_ABS, y)));
    Value *close = ir_binary(FUNCTION_OR, ir_equal(x, y),
                             ir_binary(FUNCTION_LESS_EQUAL, distance_between(x, y), allowed));
    if (attribute_bool(import, "equal_nan", false)) {
        Value *either_is_number = ir_binary(FUNCTION_OR, ir_equal(x, x), ir_equal(y, y));
        close = ir_binary(FUNCTION_OR, close, ir_unary(FUNCTION_NOT, either_is_number));
    }
    if (import->variant == FUNCTION_AND) {
        output_reduced(import, "Out", reduce_whole(FUNCTION_AND, close));
    } else {
        output(import, "Out", close);
    }
}

static void import_logical(Import *import) {
    Value *x = ir_cast(input(import, "X"), ELEMENT_BOOL);
    Value *y = ir_cast(input(import, "Y"), ELEMENT_BOOL);
    output(import, "Out", ir_binary((Function)import->variant, x, y));
}

static void import_logical_not(Import *import) {
    output(import, "Out", ir_unary(FUNCTION_NOT, ir_cast(input(import, "X"), ELEMENT_BOOL)));
}

static Value *power_of_two(Value *exponent) {
    return ir_binary(FUNCTION_POWER, ir_like(exponent, 2), exponent);
}

enum { SHIFT_LEFT, SHIFT_RIGHT };

/* A count that is negative or too large shifts every bit out. */
static void import_shift(Import *import) {
    Element element = input(import, "x")->element;
    Value *x = input_indices(import, "x");
    Value *count = input_indices(import, "y");
    Value *bits = ir_like(count, 8 * (double)element_size(element));
    count = ir_select(ir_less(count, ir_like(count, 0)), bits, ir_min(count, bits));
    if (import->variant == SHIFT_LEFT) {
        output(import, "out", ir_cast(ir_multiply(x, power_of_two(count)), element));
        return;
    }
    /* In two steps, since an i64 holds no divisor beyond 2^62. */
    Value *half = ir_divide(count, ir_like(count, 2));
    x = ir_binary(FUNCTION_FLOOR_DIVIDE, x, power_of_two(half));
    x = ir_binary(FUNCTION_FLOOR_DIVIDE, x, power_of_two(ir_subtract(count, half)));
    if (!attribute_bool(import, "is_arithmetic", true)) {
        x = ir_binary(FUNCTION_AND, x, ir_plus(power_of_two(ir_subtract(bits, count)), -1));
    }
    output(import, "out", ir_cast(x, element));
}

static void import_atan2(Import *import) {
    Value *y = input(import, "X1");
    y = element_is_float(y->element) ? y : ir_cast(y, ELEMENT_F64);
    output(import, "Out", ir_binary(FUNCTION_ATAN2, y, input(import, "X2")));
}

static void import_copysign(Import *import) {
    Value *y = ir_cast(input(import, "y"), ELEMENT_F64);
    Value *size = ir_unary(FUNCTION_ABS, input(import, "x"));
    /* Only its reciprocal tells that a zero is negative. */
    Value *is_negative = ir_less(ir_min(y, reciprocal_of(y)), ir_like(y, 0));
    output(import, "out", ir_select(is_negative, ir_unary(FUNCTION_NEGATE, size), size));
}

static void import_lerp(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *step = ir_multiply(input(import, "Weight"), ir_subtract(input(import, "Y"), x));
    output(import, "Out", ir_add(x, step));
}

/* From Paddle 1.5 to 1.7, this was the name of where_index. */
static void import_where(Import *import) {
    Value *condition = ir_cast(input(import, "Condition"), ELEMENT_BOOL);
    if (!has_input(import, "X")) {
        output(import, "Out", nonzero_coordinates(condition));
        return;
    }
    output(import, "Out", ir_select(condition, input(import, "X"), input(import, "Y")));
}

static void import_sum(Import *import) {
    Value *total = input(import, "X");
    Values terms = inputs(import, "X");
    for (int index = 1; index < terms.count; index++) {
        total = ir_add(total, terms.items[index]);
    }
    output(import, "Out", total);
}

static void import_cast(Import *import) {
    Value *x = input(import, "X");
    output(import, "Out", ir_cast(x, attribute_element(import, "out_dtype", x->element)));
}

static Value *add_bias(Import *import, Value *x) {
    return ir_plus(x, attribute_real(import, "bias", 0));
}

static void import_scale(Import *import) {
    Value *x = input(import, "X");
    Value *scale = attribute_scalar(import, "scale", "ScaleTensor", x->element, 1);
    bool bias_is_last = attribute_bool(import, "bias_after_scale", true);
    double factor = 0;
    x = bias_is_last ? x : add_bias(import, x);
    x = stated_number(scale, &factor) ? ir_times(x, factor) : ir_multiply(x, scale);
    output(import, "Out", bias_is_last ? add_bias(import, x) : x);
}

static void import_pow(Import *import) {
    Value *x = input(import, "X");
    Value *factor = attribute_scalar(import, "factor", "FactorTensor", x->element, 1);
    double exponent = 0;
    output(import, "Out",
           stated_number(factor, &exponent) ? power_of(x, exponent)
                                            : ir_binary(FUNCTION_POWER, x, factor));
}

/* Integers meet a bound as f64, where one that their type cannot hold does not wrap. */
static Value *clip_bound(Import *import, const char *name, const char *slot, Element element,
                         double otherwise) {
    if (element_is_float(element)) {
        return attribute_scalar(import, name, slot, element, otherwise);
    }
    double limit = element == ELEMENT_I64 ? 0x1.fffffffffffffp62 : INT32_MAX;
    Value *bound = attribute_scalar(import, name, slot, ELEMENT_F64, otherwise);
    return ir_cast(ir_clamp(bound, -limit - 1, limit),
                   element == ELEMENT_I64 ? ELEMENT_I64 : ELEMENT_I32);
}

static void import_clip(Import *import) {
    Value *x = input(import, "X");
    Value *low = clip_bound(import, "min", "Min", x->element, -INFINITY);
    Value *high = clip_bound(import, "max", "Max", x->element, INFINITY);
    Value *result = ir_cast(ir_min(ir_max(x, low), high), x->element);
    if (needs_gradient(import, result) && !saved_before(import, 3, 0)) {
        result = ir_with_gradient_of(result, ir_min(high, ir_max(low, x))); /* at the bounds too */
    }
    output(import, "Out", result);
}

IMPORTERS(elementwise) = {
    {"elementwise_add", import_binary, FUNCTION_ADD, .lod_from = "X"},
    {"elementwise_sub", import_binary, FUNCTION_SUBTRACT, .lod_from = "X"},
    {"elementwise_mul", import_binary, FUNCTION_MULTIPLY, .lod_from = "X"},
    {"elementwise_div", import_binary, FUNCTION_DIVIDE, .lod_from = "X"},
    {"elementwise_mod", import_modulo, .lod_from = "X"},
    {"elementwise_min", import_extremum, FUNCTION_MIN, .lod_from = "X"},
    {"elementwise_max", import_extremum, FUNCTION_MAX, .lod_from = "X"},
    {"elementwise_fmin", import_number_extremum, FUNCTION_MIN, .lod_from = "X"},
    {"elementwise_fmax", import_number_extremum, FUNCTION_MAX, .lod_from = "X"},
    {"elementwise_floordiv", import_floor_divide, .lod_from = "X"},
    {"elementwise_pow", import_elementwise_pow, .lod_from = "X"},
    {"elementwise_heaviside", import_heaviside, .lod_from = "X"},
    {"grad_add", import_binary, FUNCTION_ADD, .lod_from = "X"},
    {"minus", import_binary, FUNCTION_SUBTRACT, .lod_from = "X"},
    {"less_than", import_binary, FUNCTION_LESS, .lod_from = "X"},
    {"less_equal", import_binary, FUNCTION_LESS_EQUAL, .lod_from = "X"},
    {"greater_than", import_swapped, FUNCTION_LESS, .lod_from = "X"},
    {"greater_equal", import_swapped, FUNCTION_LESS_EQUAL, .lod_from = "X"},
    {"equal", import_equality, FUNCTION_EQUAL, .lod_from = "X"},
    {"not_equal", import_equality, FUNCTION_NOT_EQUAL, .lod_from = "X"},
    {"equal_all", import_equal_all,
     .limits = "Free dimensions that differ at run time are an error, not a false result."},
    {"isclose", import_closeness, .lod_from = "Input"},
    {"allclose", import_closeness, .variant = FUNCTION_AND},
    {"logical_and", import_logical, FUNCTION_AND, .lod_from = "X"},
    {"logical_or", import_logical, FUNCTION_OR, .lod_from = "X"},
    {"logical_xor", import_logical, FUNCTION_XOR, .lod_from = "X"},
    {"logical_not", import_logical_not, .lod_from = "X"},
    {"bitwise_and", import_binary, FUNCTION_AND, .lod_from = "X"},
    {"bitwise_or", import_binary, FUNCTION_OR, .lod_from = "X"},
    {"bitwise_xor", import_binary, FUNCTION_XOR, .lod_from = "X"},
    {"bitwise_left_shift", import_shift, SHIFT_LEFT, .lod_from = "x"},
    {"bitwise_right_shift", import_shift, SHIFT_RIGHT, .lod_from = "x"},
    {"atan2", import_atan2, .lod_from = "X1"},
    {"copysign", import_copysign, .lod_from = "x"},
    {"lerp", import_lerp, .lod_from = "X"},
    {"where", import_where, .lod_from = "X"},
    {"sum", import_sum, .lod_from = "X"},
    {"cast", import_cast, .lod_from = "X"},
    {"scale", import_scale, .lod_from = "X"},
    {"pow", import_pow, .lod_from = "X"},
    {"clip", import_clip, .lod_from = "X"},
    {0},
};
