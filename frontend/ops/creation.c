/* Ops that make a tensor from attributes and scalars: fills, ranges and identity matrices. */
#include "frontend/indices.h"
#include "frontend/maths.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { END_EXCLUDED, END_INCLUDED };

/* The `value` attribute is a float, so wider values are also saved as text. */
static Value *fill_value(Import *import, Element element) {
    const char *text = attribute_string(import, "str_value", "");
    if (text[0] == '\0' || has_input(import, "ValueTensor")) {
        return attribute_scalar(import, "value", "ValueTensor", element, 0);
    }
    char *end = NULL;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (*end == '\0' && errno == 0) {
        return ir_cast(ir_scalar(import->module, ELEMENT_I64, (Scalar){integer}), element);
    }
    double real = strtod(text, &end);
    if (*end != '\0') {
        import_fail(import, "str_value must be a number, but it is \"%s\"", text);
    }
    return ir_cast(ir_number(import->module, ELEMENT_F64, real), element);
}

static void import_fill_constant(Import *import) {
    Value *value = fill_value(import, attribute_element(import, "dtype", ELEMENT_F32));
    Shape shape = attribute_shape(import, "shape", "ShapeTensor ShapeTensorList");
    output(import, "Out", ir_broadcast(value, shape));
}

static void import_fill_batch(Import *import) {
    Value *value = fill_value(import, attribute_element(import, "dtype", ELEMENT_F32));
    output(import, "Out", ir_broadcast(value, attribute_batch_shape(import)));
}

static void import_fill_like(Import *import) {
    Value *x = input(import, "X");
    Value *value = fill_value(import, attribute_element(import, "dtype", x->element));
    output(import, "Out", ir_broadcast(value, x->shape));
}

static void import_assign_value(Import *import) {
    output(import, "Out",
           attribute_tensor(import, attribute_element(import, "dtype", ELEMENT_F32)));
}

static Value *scalar_input(Import *import, const char *slot) {
    return ir_reshape(input(import, slot), (Shape){0});
}

static bool is_copy(const Value *value) {
    const Op *applied = value_defined_by(value, &op_elementwise);
    return (applied && applied->function == FUNCTION_CAST) ||
           value_defined_by(value, &op_reshape) || value_defined_by(value, &op_broadcast);
}

/* The dimension that a tensor of one element is known to hold, or NULL. An extent that was cast to
 * a real is taken to fit, so that a grid of `arange(width, dtype="float32")` has that width. */
static const Dim *known_dim(const Value *scalar) {
    while (element_is_float(scalar->element) && is_copy(scalar)) {
        scalar = scalar->op->operands.items[0];
    }
    double number = 0;
    if (stated_number(scalar, &number)) {
        bool is_small_integer = fabs(number) <= MAX_EXTENT && number == floor(number);
        return is_small_integer ? dim_constant(scalar->module, (int64_t)number) : NULL;
    }
    return scalar->known && !element_is_float(scalar->element) ? scalar->known[0] : NULL;
}

static Value *divide_down(Value *dividend, Value *divisor) {
    return element_is_float(dividend->element)
               ? ir_unary(FUNCTION_FLOOR, ir_divide(dividend, divisor))
               : ir_binary(FUNCTION_FLOOR_DIVIDE, dividend, divisor);
}

static const Dim *range_length(const Import *import, Value *start, Value *end, Value *step) {
    Module *module = start->module;
    ir_check(ir_binary(FUNCTION_NOT_EQUAL, step, ir_like(step, 0)), "the step must not be 0");
    const Dim *first = known_dim(start);
    const Dim *last = known_dim(end);
    const Dim *stride = known_dim(step);
    if (import->variant == END_EXCLUDED && first && last && stride && stride->least > 0) {
        return dim_max(dim_ceil_divide(dim_subtract(last, first), stride), dim_constant(module, 0));
    }
    Value *length = import->variant == END_INCLUDED
                        ? ir_plus(divide_down(ir_subtract(end, start), step), 1)
                        : ir_times(divide_down(ir_subtract(start, end), step), -1);
    ir_check(ir_less(length, ir_like(length, (double)MAX_EXTENT)), "the range is too long");
    return ir_bind(length, 0, MAX_EXTENT);
}

static void import_range(Import *import) {
    Value *start = scalar_input(import, "Start");
    Element element = attribute_element(import, "dtype", start->element);
    start = ir_cast(start, element);
    Value *step = ir_cast(scalar_input(import, "Step"), element);
    const Dim *length =
        range_length(import, start, ir_cast(scalar_input(import, "End"), element), step);
    Value *positions = ir_cast(positions_below(length), element);
    output(import, "Out", ir_add(start, ir_multiply(positions, step)));
}

/* Each half is measured from its own end, so that both ends are exact. */
static Value *evenly_spaced(Import *import, Element element) {
    Value *start = ir_cast(ir_cast(scalar_input(import, "Start"), element), ELEMENT_F64);
    Value *stop = ir_cast(ir_cast(scalar_input(import, "Stop"), element), ELEMENT_F64);
    const Dim *count = ir_bind(scalar_input(import, "Num"), 0, MAX_EXTENT);
    const Dim *one = dim_constant(import->module, 1);
    Value *last = ir_dim(ELEMENT_F64, dim_max(dim_plus(count, -1), one));
    Value *step = ir_divide(ir_subtract(stop, start), last);
    Value *positions = ir_cast(positions_below(count), ELEMENT_F64);
    Value *is_early = ir_less(positions, ir_dim(ELEMENT_F64, dim_max(dim_over(count, 2), one)));
    Value *early = ir_add(start, ir_multiply(step, positions));
    Value *late = ir_subtract(stop, ir_multiply(step, ir_subtract(last, positions)));
    return ir_select(is_early, early, late);
}

static void import_spaced(Import *import) {
    Element element = attribute_element(import, "dtype", input(import, "Start")->element);
    Value *out = evenly_spaced(import, element);
    if (has_input(import, "Base")) {
        Value *base = ir_cast(ir_cast(scalar_input(import, "Base"), element), ELEMENT_F64);
        out = ir_binary(FUNCTION_POWER, base, out);
    }
    output(import, "Out", ir_cast(out, element));
}

static void import_eye(Import *import) {
    const Dim *rows = attribute_dim(import, "num_rows", NULL, 0);
    const Dim *columns = attribute_dim(import, "num_columns", NULL, -1);
    Shape shape = SHAPE(rows, dim_is(columns, -1) ? rows : columns);
    Index i = index_of(shape);
    Element element = attribute_element(import, "dtype", ELEMENT_F32);
    output(import, "Out", ir_generate(shape, expr_cast(expr_equal(i.at[0], i.at[1]), element)));
}

static void import_one_hot(Import *import) {
    Value *ids = input_ids(import, "X", import->variant);
    const Dim *depth = attribute_dim(import, "depth", "depth_tensor", -1);
    if (!attribute_bool(import, "allow_out_of_range", false)) {
        ir_check_range(ids, dim_constant(import->module, 0), depth, "an id");
    }
    Value *is_hot = ir_equal(ir_unsqueeze(ids, ids->shape.rank), positions_below(depth));
    output(import, "Out", ir_cast(is_hot, attribute_element(import, "dtype", ELEMENT_F32)));
}

IMPORTERS(creation) = {
    {"assign_value", .import = import_assign_value},
    {"empty", .import = import_fill_constant},
    {"empty_like", .import = import_fill_like},
    {"eye", .import = import_eye},
    {"fill", .import = import_assign_value},
    {"fill_any", import_fill_like, .lod_from = "X"},
    {"fill_any_like", import_fill_like, .lod_from = "X"},
    {"fill_constant", .import = import_fill_constant},
    {"fill_constant_batch_size_like", .import = import_fill_batch},
    {"fill_zeros_like", import_fill_like, .lod_from = "X"},
    {"fill_zeros_like2", import_fill_like, .lod_from = "X"},
    {"linspace", .import = import_spaced},
    {"logspace", .import = import_spaced},
    {"one_hot", import_one_hot, .variant = IDS_IN_COLUMN, .lod_from = "X"},
    {"one_hot_v2", import_one_hot, .variant = IDS_PLAIN, .lod_from = "X"},
    {"range", import_range, .variant = END_EXCLUDED},
    {"range_v2", import_range, .variant = END_INCLUDED},
    {0},
};
