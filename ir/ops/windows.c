/* Convolution and pooling, channels last. */
#include "ir/ops/windows.h"

#include <float.h>

Window op_window(const Op *op) {
    const Shape shape = op_result(op)->shape;
    Window window = {.rank = shape.rank - 2};
    op_expect(op,
              window.rank >= 1 && window.rank <= MAX_WINDOW_RANK &&
                  op->operands.items[0]->shape.rank == shape.rank,
              "a batch, one to three axes of positions, and channels");
    for (int axis = 0; axis < window.rank; axis++) {
        window.output[axis] = shape.dims[axis + 1];
        window.kernel[axis] = op_dim_list(op, "kernel", window.rank)[axis];
        window.stride[axis] = op_dim_list(op, "stride", window.rank)[axis];
        window.dilation[axis] = op_dim_list(op, "dilation", window.rank)[axis];
        window.padding[axis] = op_dim_list(op, "padding", window.rank)[axis];
        op_expect(op, window.stride[axis]->most > 0 && window.dilation[axis]->most > 0,
                  "strides and dilations above 0");
    }
    return window;
}

Op *window_op_create(const OpDefinition *definition, Value *input, const Window *window,
                     const Dim *channels) {
    Op *op = op_create(input->module, definition);
    op_add_argument(op, input);
    op_set_dims(op, "kernel", window->rank, window->kernel);
    op_set_dims(op, "stride", window->rank, window->stride);
    op_set_dims(op, "dilation", window->rank, window->dilation);
    op_set_dims(op, "padding", window->rank, window->padding);
    Shape shape = shape_part(input->shape, 0, 1);
    for (int axis = 0; axis < window->rank; axis++) {
        shape = shape_append(shape, window->output[axis]);
    }
    op_add_result(op, input->element, shape_append(shape, channels));
    return op;
}

static const Dim *channels_of(const Value *input, const Window *window) {
    if (input->shape.rank != window->rank + 2) {
        module_fail(input->module, "the input must have rank %d, but is %s", window->rank + 2,
                    value_type_string(input));
    }
    return input->shape.dims[window->rank + 1];
}

Taps taps_of(const Op *op) {
    const Window window = op_window(op);
    Taps taps = {.rank = window.rank,
                 .index = index_of(op_result(op)->shape),
                 .inside = expr_number(op->module, ELEMENT_BOOL, 1)};
    for (int axis = 0; axis < window.rank; axis++) {
        const Expr **position = &taps.index.at[axis + 1];
        taps.counters[axis] = expr_counter(window.kernel[axis]);
        *position = expr_add(expr_multiply(*position, expr_dim(window.stride[axis])),
                             expr_multiply(taps.counters[axis], expr_dim(window.dilation[axis])));
        *position = expr_subtract(*position, expr_dim(window.padding[axis]));
        taps.inside = expr_and(taps.inside,
                               expr_within(*position, op->operands.items[0]->shape.dims[axis + 1]));
    }
    return taps;
}

const Expr *reduce_taps(Function function, const Taps *taps, const Expr *body) {
    for (int axis = taps->rank - 1; axis >= 0; axis--) {
        body = expr_reduce(function, taps->counters[axis], body);
    }
    return body;
}

const Expr *count_taps(const Op *op, const Taps *taps, Element element) {
    const Value *input = op->operands.items[0];
    const Dim *const *margins = op_dim_list(op, "counted_margins", 2 * taps->rank);
    const Expr *count = expr_number(op->module, element, 1);
    for (int axis = 0; axis < taps->rank; axis++) {
        const Dim *extent = dim_add(dim_add(margins[axis], input->shape.dims[axis + 1]),
                                    margins[taps->rank + axis]);
        const Expr *counts =
            expr_within(expr_add(taps->index.at[axis + 1], expr_dim(margins[axis])), extent);
        count = expr_multiply(
            count, expr_reduce(FUNCTION_ADD, taps->counters[axis], expr_cast(counts, element)));
    }
    return count;
}

static void conv_rule(Op *op) {
    const Value *input = op->operands.items[0];
    const Value *filter = op->operands.items[1];
    const Window window = op_window(op);
    const int64_t groups = op_integer(op, "groups");
    op_expect(op, filter->shape.rank == input->shape.rank && filter->element == input->element,
              "a filter of the input's rank and element type");
    op_expect(op,
              groups > 0 && dim_times(filter->shape.dims[1], groups) == channels_of(input, &window),
              "as many channels in the input as in the filter's groups");
    for (int axis = 0; axis < window.rank; axis++) {
        op_expect(op, window.kernel[axis] == filter->shape.dims[axis + 2], "the filter's kernel");
    }
    const Shape shape = shape_with(op_result(op)->shape, 0, input->shape.dims[0]);
    op_infer_result(op, input->element, shape_with(shape, window.rank + 1, filter->shape.dims[0]));
}

static Value *lower_conv(const Op *op) {
    Value *filter = op->operands.items[1];
    Taps taps = taps_of(op);
    const Expr *channel = expr_counter(filter->shape.dims[1]);
    Index weight = {{taps.index.at[taps.rank + 1], channel}};
    for (int axis = 0; axis < taps.rank; axis++) {
        weight.at[axis + 2] = taps.counters[axis];
    }
    const Dim *group_filters = dim_over(filter->shape.dims[0], op_integer(op, "groups"));
    const Expr *group = expr_floor_divide(weight.at[0], expr_dim(group_filters));
    taps.index.at[taps.rank + 1] =
        expr_add(expr_multiply(group, expr_dim(filter->shape.dims[1])), channel);
    const Expr *product = expr_multiply(
        expr_load_if(taps.inside, op->operands.items[0], taps.index), expr_load(filter, weight));
    return ir_generate(
        op_result(op)->shape,
        reduce_taps(FUNCTION_ADD, &taps, expr_reduce(FUNCTION_ADD, channel, product)));
}

const OpDefinition op_conv = {"conv", 2, 1, 0, OP_DECLARES_RESULT, conv_rule, lower_conv};

Value *ir_conv(Value *input, Value *filter, const Window *window, int64_t groups) {
    const Dim *channels = channels_of(input, window);
    if (filter->shape.rank != input->shape.rank || groups < 1) {
        module_fail(input->module, "%s in %jd groups is no filter for %s",
                    value_type_string(filter), (intmax_t)groups, value_type_string(input));
    }
    Shape kernel = filter->shape;
    for (int axis = 0; axis < window->rank; axis++) {
        kernel.dims[axis + 2] = window->kernel[axis];
    }
    filter = ir_assume(ir_cast(filter, input->element), kernel, "the filter");
    const Dim *filters = kernel.dims[0];
    ir_require_equal(filters, dim_times(dim_over(filters, groups), groups),
                     "the number of filters and a multiple of the groups");
    const Dim *expected = dim_times(kernel.dims[1], groups);
    ir_require_equal(channels, expected, "the channels of the input and of the filter");
    input = ir_retype(input, shape_with(input->shape, window->rank + 1, expected));
    Op *op = window_op_create(&op_conv, input, window, filters);
    op_add_argument(op, filter);
    op_set_integer(op, "groups", groups);
    return op_finish(op);
}

/* It averages if it has the attribute `counted_margins`. */
static void pool_rule(Op *op) {
    const Value *input = op->operands.items[0];
    const Window window = op_window(op);
    const bool averages = op_find_attribute(op, "counted_margins");
    op_expect(op, element_is_float(input->element) || (input->element == ELEMENT_I8 && !averages),
              "reals");
    if (averages) {
        op_dim_list(op, "counted_margins", 2 * window.rank);
    }
    const Shape shape = shape_with(op_result(op)->shape, 0, input->shape.dims[0]);
    op_infer_result(op, input->element,
                    shape_with(shape, window.rank + 1, channels_of(input, &window)));
}

static Value *lower_pool(const Op *op) {
    Value *input = op->operands.items[0];
    const Shape shape = op_result(op)->shape;
    const Taps taps = taps_of(op);
    const Expr *tap = expr_load_if(taps.inside, input, taps.index);
    if (!op_find_attribute(op, "counted_margins")) {
        const Expr *lowest = expr_like(tap, input->element == ELEMENT_I8    ? INT8_MIN
                                            : input->element == ELEMENT_F32 ? -FLT_MAX
                                                                            : -DBL_MAX);
        const Expr *largest =
            reduce_taps(FUNCTION_MAX, &taps, expr_select(taps.inside, tap, lowest));
        return ir_generate(shape, expr_max(largest, lowest));
    }
    const Expr *count = count_taps(op, &taps, input->element);
    return ir_generate(shape, expr_divide(reduce_taps(FUNCTION_ADD, &taps, tap), count));
}

const OpDefinition op_pool = {"pool", 1, 1, 0, OP_DECLARES_RESULT, pool_rule, lower_pool};

Value *ir_max_pool(Value *input, const Window *window) {
    return op_finish(window_op_create(&op_pool, input, window, channels_of(input, window)));
}

Value *ir_average_pool(Value *input, const Window *window, const Dim *const *counted_margins) {
    Op *op = window_op_create(&op_pool, input, window, channels_of(input, window));
    op_set_dims(op, "counted_margins", 2 * window->rank, counted_margins);
    return op_finish(op);
}
