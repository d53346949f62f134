/* The gradients of a convolution. It is restated as a product of its filter with the patches that
 * it sees, and that is differentiated. With a stride of 1, the input's gradient is itself a
 * convolution, which needs no patches. */
#include "ir/gradient/rules.h"

typedef struct Convolution {
    Window window;
    Shape kernel;
    Shape positions; /* of the output, with the batch */
    const Dim *groups;
    const Dim *channels; /* in a group, as are the filters */
    const Dim *filters;
} Convolution;

static Convolution convolution_of(const Op *op) {
    const Shape filter = op->operands.items[1]->shape;
    const Dim *groups = op_dim(op, "groups");
    return (Convolution){.window = op_window(op),
                         .kernel = shape_part(filter, 2, filter.rank),
                         .positions = shape_part(op_result(op)->shape, 0, filter.rank - 1),
                         .groups = groups,
                         .channels = filter.dims[1],
                         .filters = dim_floor_divide(filter.dims[0], groups)};
}

/* `position` is an index of the output. */
static const Expr *load_tap(Value *input, const Window *window, Index position,
                            const Expr *const *taps, const Expr *channel) {
    const Expr *inside = expr_number(input->module, ELEMENT_BOOL, 1);
    for (int axis = 0; axis < window->rank; axis++) {
        const Expr **at = &position.at[axis + 1];
        *at = expr_add(expr_multiply(*at, expr_dim(window->stride[axis])),
                       expr_multiply(taps[axis], expr_dim(window->dilation[axis])));
        *at = expr_subtract(*at, expr_dim(window->padding[axis]));
        inside = expr_and(inside, expr_within(*at, input->shape.dims[axis + 1]));
    }
    return expr_load_if(inside, input, index_with(position, window->rank + 1, channel));
}

static Value *as_product(const Convolution *convolution, Value *input, Value *filter) {
    Module *module = input->module;
    const int rank = convolution->window.rank;
    const Dim *taps = shape_count(module, convolution->kernel);
    const Dim *depth = dim_multiply(taps, convolution->channels);
    const Shape shape = shape_append(
        shape_join(shape_append(convolution->positions, convolution->groups), convolution->kernel),
        convolution->channels);
    const Index index = index_of(shape);
    const Expr *channel =
        expr_add(expr_multiply(index.at[rank + 1], expr_dim(convolution->channels)),
                 index.at[shape.rank - 1]);
    Value *patches = ir_generate(
        shape, load_tap(input, &convolution->window, index, index.at + rank + 2, channel));
    patches = ir_reshape(
        patches, SHAPE(shape_count(module, convolution->positions), convolution->groups, depth));
    filter = ir_reshape(
        filter, SHAPE(convolution->groups, convolution->filters, convolution->channels, taps));
    filter = ir_reshape(ir_transpose(filter, (int[]){0, 3, 2, 1}),
                        SHAPE(convolution->groups, depth, convolution->filters));
    return ir_move_axis(ir_matmul(ir_move_axis(patches, 1, 0), filter), 0, 1);
}

/* One filter for each channel would make products of a single column. */
static Value *as_sum_of_taps(const Convolution *convolution, Value *input, Value *filter) {
    const int rank = convolution->window.rank;
    const Shape shape = shape_append(convolution->positions, convolution->groups);
    const Index index = index_of(shape);
    Index taps = {0};
    for (int axis = 0; axis < rank; axis++) {
        taps.at[axis] = expr_counter(convolution->kernel.dims[axis]);
    }
    filter = ir_move_axis(ir_reshape(filter, shape_remove(filter->shape, 1)), 0, rank);
    const Expr *sum =
        expr_multiply(load_tap(input, &convolution->window, index, taps.at, index.at[rank + 1]),
                      expr_load(filter, index_with(taps, rank, index.at[rank + 1])));
    for (int axis = rank - 1; axis >= 0; axis--) {
        sum = expr_reduce(FUNCTION_ADD, taps.at[axis], sum);
    }
    return ir_generate(shape, sum);
}

/* The cotangent convolved with the mirrored filter, or NULL if that is not the input's gradient. */
static Value *convolve_back(const Op *op, const Convolution *convolution, Value *cotangent) {
    Value *filter = op->operands.items[1];
    Window window = convolution->window;
    for (int axis = 0; axis < window.rank; axis++) {
        const Dim *reach = dim_multiply(dim_plus(window.kernel[axis], -1), window.dilation[axis]);
        window.padding[axis] = dim_subtract(reach, window.padding[axis]);
        window.output[axis] = op->operands.items[0]->shape.dims[axis + 1];
        if (!dim_is(window.stride[axis], 1) || window.padding[axis]->least < 0) {
            return NULL;
        }
    }
    const Dim *taps = shape_count(op->module, convolution->kernel);
    filter = ir_reshape(
        filter, SHAPE(convolution->groups, convolution->filters, convolution->channels, taps));
    filter = ir_slice(ir_move_axis(filter, 2, 1), 3, dim_plus(taps, -1), taps, -1);
    const Shape matrices =
        SHAPE(dim_multiply(convolution->groups, convolution->channels), convolution->filters);
    return ir_conv(cotangent, ir_reshape(filter, shape_join(matrices, convolution->kernel)),
                   &window, op_integer(op, "groups"));
}

void differentiate_conv(Gradients *gradients, const Op *op) {
    const Convolution convolution = convolution_of(op);
    Value *input = op->operands.items[0];
    Value *share = is_active(gradients, input)
                       ? convolve_back(op, &convolution, cotangent_of(gradients, op_result(op)))
                       : NULL;
    if (share) {
        gradients_add(gradients, input, share);
        input = ir_barrier(input, true);
    }
    const int first = op->module->block->ops.count;
    input = ir_barrier(input, false);
    Value *filter = ir_barrier(op->operands.items[1], false);
    Value *result = dim_is(convolution.channels, 1) && dim_is(convolution.filters, 1)
                        ? as_sum_of_taps(&convolution, input, filter)
                        : as_product(&convolution, input, filter);
    differentiate_equivalent(gradients, op, first, ir_reshape(result, op_result(op)->shape));
}
