/* The ops of quantised networks. Their lowerings define the bits that every kernel must give. */
#include "ir/ops/windows.h"

static bool is_vector(const Value *value, Element element, const Dim *length) {
    return value->element == element && shape_equals(value->shape, SHAPE(length));
}

static void expect_integers(const Op *op, int operand, int count, const char *expectation) {
    op_expect(op,
              is_vector(op->operands.items[operand], ELEMENT_I32, dim_constant(op->module, count)),
              expectation);
}

static const Expr *entry(Value *vector, int index, Element element) {
    return expr_cast(LOAD(vector, expr_integer(vector->module, index)), element);
}

static const Expr *power_of_two(const Expr *exponent) {
    return expr_binary(FUNCTION_POWER, expr_like(exponent, 2), exponent);
}

/* `low` is followed by the upper bound. It comes first in the maximum, and so replaces a NaN. */
static const Expr *clamp_to_levels(const Expr *value, Value *levels, int low) {
    value = expr_max(entry(levels, low, value->element), value);
    return expr_cast(expr_min(value, entry(levels, low + 1, value->element)), ELEMENT_I8);
}

static const Expr *requantize(const Expr *sum, const Expr *multiplier, const Expr *shift,
                              Value *levels) {
    const Expr *half = power_of_two(expr_plus(expr_cast(shift, ELEMENT_I64), 31));
    const Expr *product =
        expr_multiply(expr_cast(sum, ELEMENT_I64), expr_cast(multiplier, ELEMENT_I64));
    const Expr *steps = expr_floor_divide(expr_add(product, half), expr_times(half, 2));
    return clamp_to_levels(expr_add(steps, entry(levels, LEVEL_OUTPUT_ZERO, ELEMENT_I64)), levels,
                           LEVEL_LOW);
}

IntGrid op_grid(const Op *op) {
    return (IntGrid){op->operands.items[1], op->operands.items[2]};
}

static void conversion_rule(Op *op) {
    const bool quantizes = op->definition == &op_quantize;
    const Value *input = op->operands.items[0];
    const Value *scale = op_grid(op).scale;
    op_expect(op, input->element == (quantizes ? ELEMENT_F32 : ELEMENT_I8),
              quantizes ? "a tensor of f32" : "a tensor of i8");
    op_expect(op, scale->element == ELEMENT_F32 && scale->shape.rank == 0, "one f32 scale");
    expect_integers(op, 2, GRID_LEVELS, "a zero and two bounds, as i32");
    op_infer_result(op, quantizes ? ELEMENT_I8 : ELEMENT_F32, input->shape);
}

/* The reciprocal of a constant scale is taken here, whatever the module's limit on folding. */
static Value *reciprocal(Value *scale) {
    Module *module = scale->module;
    const int64_t limit = module->fold_limit;
    module->fold_limit = 1;
    Value *inverse = ir_divide(ir_like(scale, 1), scale);
    module->fold_limit = limit;
    return inverse;
}

static Value *lower_quantize(const Op *op) {
    Value *input = op->operands.items[0];
    const IntGrid grid = op_grid(op);
    const Expr *steps = expr_multiply(expr_load(input, index_of(input->shape)),
                                      expr_load(reciprocal(grid.scale), (Index){0}));
    const Expr *level =
        expr_add(expr_unary(FUNCTION_RINT, steps), entry(grid.levels, GRID_ZERO, ELEMENT_F32));
    return ir_generate(input->shape, clamp_to_levels(level, grid.levels, GRID_LOW));
}

static Value *lower_dequantize(const Op *op) {
    Value *input = op->operands.items[0];
    const IntGrid grid = op_grid(op);
    const Expr *steps =
        expr_subtract(expr_cast(expr_load(input, index_of(input->shape)), ELEMENT_F32),
                      entry(grid.levels, GRID_ZERO, ELEMENT_F32));
    return ir_generate(input->shape, expr_multiply(steps, expr_load(grid.scale, (Index){0})));
}

const OpDefinition op_quantize = {"quantize", 3, 1, 0, 0, conversion_rule, lower_quantize};
const OpDefinition op_dequantize = {"dequantize", 3, 1, 0, 0, conversion_rule, lower_dequantize};

static Value *apply(const OpDefinition *definition, Value *first, Value *second, Value *third) {
    Op *op = op_create(first->module, definition);
    op_add_argument(op, first);
    op_add_argument(op, second);
    op_add_argument(op, third);
    return op_finish(op);
}

Value *ir_quantize(Value *reals, IntGrid grid) {
    return apply(&op_quantize, reals, grid.scale, grid.levels);
}

Value *ir_dequantize(Value *levels, IntGrid grid) {
    return apply(&op_dequantize, levels, grid.scale, grid.levels);
}

IntConvOperands op_int_conv_operands(const Op *op) {
    Value *const *values = op->operands.items;
    const bool gives_reals = op->argument_count == 5;
    return (IntConvOperands){.input = values[0],
                             .filter = values[1],
                             .bias = values[2],
                             .levels = values[3],
                             .multipliers = gives_reals ? NULL : values[4],
                             .shifts = gives_reals ? NULL : values[5],
                             .scales = gives_reals ? values[4] : NULL};
}

static void int_conv_rule(Op *op) {
    op_expect(op, op->argument_count == 5 || op->argument_count == 6, "5 or 6 operands");
    const IntConvOperands conv = op_int_conv_operands(op);
    const Window window = op_window(op);
    const int last = window.rank + 1;
    const int64_t groups = op_integer(op, "groups");
    const Shape filter = conv.filter->shape;
    op_expect(op,
              conv.input->element == ELEMENT_I8 && conv.filter->element == ELEMENT_I8 &&
                  filter.rank == last + 1 && shape_is_fixed(filter),
              "an i8 input, and an i8 filter of its rank and of fixed size");
    op_expect(op,
              groups > 0 && filter.dims[0]->constant % groups == 0 &&
                  dim_times(filter.dims[last], groups) == conv.input->shape.dims[last],
              "groups that share out the filters and the input's channels");
    for (int axis = 0; axis < window.rank; axis++) {
        op_expect(op, window.kernel[axis] == filter.dims[axis + 1], "the filter's kernel");
    }
    expect_integers(op, 3, CONV_LEVELS, "two zeros and two bounds, as i32");
    op_expect(op, is_vector(conv.bias, ELEMENT_I32, filter.dims[0]), "an i32 bias for each filter");
    op_expect(op,
              conv.scales ? is_vector(conv.scales, ELEMENT_F32, filter.dims[0])
                          : is_vector(conv.multipliers, ELEMENT_I32, filter.dims[0]) &&
                                is_vector(conv.shifts, ELEMENT_I8, filter.dims[0]),
              "an f32 scale, or an i32 multiplier and an i8 shift, for each filter");
    const Shape shape = shape_with(op_result(op)->shape, 0, conv.input->shape.dims[0]);
    op_infer_result(op, conv.scales ? ELEMENT_F32 : ELEMENT_I8,
                    shape_with(shape, last, filter.dims[0]));
}

/* What a tap is above the input's zero. It is 0 in the padding. */
static const Expr *centred_tap(const Taps *taps, Value *input, Value *levels, Element element) {
    const Expr *level = expr_cast(expr_load_if(taps->inside, input, taps->index), element);
    return expr_select(taps->inside, expr_subtract(level, entry(levels, LEVEL_INPUT_ZERO, element)),
                       expr_like(level, 0));
}

static Value *lower_int_conv(const Op *op) {
    const IntConvOperands conv = op_int_conv_operands(op);
    const Dim *const *extents = conv.filter->shape.dims;
    Taps taps = taps_of(op);
    const int last = taps.rank + 1;
    const Expr *filter = taps.index.at[last];
    const Expr *channel = expr_counter(extents[last]);
    Index weight = index_with((Index){{filter}}, last, channel);
    for (int axis = 0; axis < taps.rank; axis++) {
        weight.at[axis + 1] = taps.counters[axis];
    }
    const Expr *group =
        expr_floor_divide(filter, expr_dim(dim_over(extents[0], op_integer(op, "groups"))));
    taps.index.at[last] = expr_add(expr_multiply(group, expr_dim(extents[last])), channel);
    const Expr *product = expr_multiply(centred_tap(&taps, conv.input, conv.levels, ELEMENT_I32),
                                        expr_cast(expr_load(conv.filter, weight), ELEMENT_I32));
    const Expr *sum =
        expr_add(reduce_taps(FUNCTION_ADD, &taps, expr_reduce(FUNCTION_ADD, channel, product)),
                 LOAD(conv.bias, filter));
    return ir_generate(op_result(op)->shape,
                       conv.scales
                           ? expr_multiply(expr_cast(sum, ELEMENT_F32), LOAD(conv.scales, filter))
                           : requantize(sum, LOAD(conv.multipliers, filter),
                                        LOAD(conv.shifts, filter), conv.levels));
}

const OpDefinition op_int_conv = {"int_conv",    ANY_COUNT,     1, 0, OP_DECLARES_RESULT,
                                  int_conv_rule, lower_int_conv};

Value *ir_int_conv(const IntConvOperands *operands, const Window *window, int64_t groups) {
    Op *op =
        window_op_create(&op_int_conv, operands->input, window, operands->filter->shape.dims[0]);
    op_add_argument(op, operands->filter);
    op_add_argument(op, operands->bias);
    op_add_argument(op, operands->levels);
    if (operands->scales) {
        op_add_argument(op, operands->scales);
        op_result(op)->element = ELEMENT_F32;
    } else {
        op_add_argument(op, operands->multipliers);
        op_add_argument(op, operands->shifts);
    }
    op_set_integer(op, "groups", groups);
    return op_finish(op);
}

static void int_add_rule(Op *op) {
    const Value *left = op->operands.items[0];
    op_expect(op, left->element == ELEMENT_I8 && value_same_type(left, op->operands.items[1]),
              "two tensors of i8 with one shape");
    expect_integers(op, 2, ADD_TERMS, "six terms, as i32");
    op_infer_result(op, ELEMENT_I8, left->shape);
}

static Value *lower_int_add(const Op *op) {
    Value *terms = op->operands.items[2];
    const Shape shape = op_result(op)->shape;
    const Expr *sum = entry(terms, ADD_OFFSET, ELEMENT_I32);
    for (int side = ADD_LEFT; side <= ADD_RIGHT; side++) {
        const Expr *level = expr_load(op->operands.items[side], index_of(shape));
        sum = expr_add(
            sum, expr_multiply(expr_cast(level, ELEMENT_I32), entry(terms, side, ELEMENT_I32)));
    }
    const Expr *level = expr_floor_divide(sum, power_of_two(entry(terms, ADD_SHIFT, ELEMENT_I32)));
    return ir_generate(shape, clamp_to_levels(level, terms, ADD_LOW));
}

const OpDefinition op_int_add = {"int_add", 3, 1, 0, 0, int_add_rule, lower_int_add};

Value *ir_int_add(Value *left, Value *right, Value *terms) {
    return apply(&op_int_add, left, right, terms);
}

static void int_average_rule(Op *op) {
    const Value *input = op->operands.items[0];
    const int last = op_window(op).rank + 1;
    op_expect(op, input->element == ELEMENT_I8, "a tensor of i8");
    expect_integers(op, 1, AVERAGE_TERMS, "six terms, as i32");
    op_dim_list(op, "counted_margins", 2 * (last - 1));
    const Shape shape = shape_with(op_result(op)->shape, 0, input->shape.dims[0]);
    op_infer_result(op, ELEMENT_I8, shape_with(shape, last, input->shape.dims[last]));
}

static Value *lower_int_average(const Op *op) {
    Value *terms = op->operands.items[1];
    const Taps taps = taps_of(op);
    const Expr *sum = reduce_taps(FUNCTION_ADD, &taps,
                                  centred_tap(&taps, op->operands.items[0], terms, ELEMENT_I64));
    const Expr *count = expr_max(count_taps(op, &taps, ELEMENT_I64), expr_like(sum, 1));
    const Expr *multiplier = expr_divide(entry(terms, AVERAGE_MULTIPLIER, ELEMENT_I64), count);
    return ir_generate(op_result(op)->shape,
                       requantize(expr_times(sum, AVERAGE_GAIN), multiplier,
                                  entry(terms, AVERAGE_SHIFT, ELEMENT_I64), terms));
}

const OpDefinition op_int_average = {
    "int_average", 2, 1, 0, OP_DECLARES_RESULT, int_average_rule, lower_int_average};

Value *ir_int_average(Value *input, Value *terms, const Window *window,
                      const Dim *const *counted_margins) {
    Op *op = window_op_create(&op_int_average, input, window, input->shape.dims[window->rank + 1]);
    op_add_argument(op, terms);
    op_set_dims(op, "counted_margins", 2 * window->rank, counted_margins);
    return op_finish(op);
}
