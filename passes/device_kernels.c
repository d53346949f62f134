/* Turns the f32 ops that have CUDA kernels into calls of them, and has the calls that the frontend
 * made use the device's kernel where there is one. What is left to loops, such as a pool, gets a
 * generated kernel. */
#include "passes/device.h"
#include "passes/kernels.h"
#include "support/text.h"

/* With fewer filters in a group, most of a tile of the kernel's would be wasted. */
enum { FEWEST_TILED_FILTERS = 12 };

/* The filter as [kernel..., channels, filters]. */
static Value *filters_last(Value *filter) {
    const int last = filter->shape.rank - 1;
    return ir_move_axis(ir_move_axis(filter, 1, last), 0, last);
}

/* A thread for each element of the result. Neighbours read adjacent weights, and in a depthwise
 * convolution adjacent channels. */
static Value *convolve_directly(const Op *op) {
    Value *input = op->operands.items[0];
    Value *filter = filters_last(op->operands.items[1]);
    const Window window = op_window(op);
    const Shape shape = op_result(op)->shape;
    const Dim *channels = filter->shape.dims[window.rank];
    const Dim *filters = dim_over(shape.dims[window.rank + 1], op_integer(op, "groups"));
    Index pixel = index_of(shape);
    Index weight = {0};
    const Expr *inside = expr_number(op->module, ELEMENT_BOOL, 1);
    for (int axis = 0; axis < window.rank; axis++) {
        const Expr **position = &pixel.at[axis + 1];
        weight.at[axis] = expr_counter(window.kernel[axis]);
        *position = expr_add(expr_multiply(*position, expr_dim(window.stride[axis])),
                             expr_multiply(weight.at[axis], expr_dim(window.dilation[axis])));
        *position = expr_subtract(*position, expr_dim(window.padding[axis]));
        inside = expr_and(inside, expr_within(*position, input->shape.dims[axis + 1]));
    }
    weight.at[window.rank] = expr_counter(channels);
    weight.at[window.rank + 1] = pixel.at[window.rank + 1];
    const Expr *group = expr_floor_divide(pixel.at[window.rank + 1], expr_dim(filters));
    pixel.at[window.rank + 1] =
        expr_add(expr_multiply(group, expr_dim(channels)), weight.at[window.rank]);
    const Expr *sum = expr_multiply(expr_load_if(inside, input, pixel), expr_load(filter, weight));
    for (int axis = window.rank; axis >= 0; axis--) {
        sum = expr_reduce(FUNCTION_ADD, weight.at[axis], sum);
    }
    return ir_generate(shape, sum);
}

static bool is_pointwise(const Op *op) {
    const Window window = op_window(op);
    bool is_product = op_integer(op, "groups") == 1;
    for (int axis = 0; axis < window.rank; axis++) {
        is_product &= dim_is(window.kernel[axis], 1) && dim_is(window.stride[axis], 1) &&
                      dim_is(window.padding[axis], 0) &&
                      window.output[axis] == op->operands.items[0]->shape.dims[axis + 1];
    }
    return is_product;
}

static Value *as_product(const Op *op) {
    Value *input = op->operands.items[0];
    Value *filter = op->operands.items[1];
    const Shape matrix = shape_part(filter->shape, 0, 2);
    const Dim *rows = shape_count(op->module, shape_part(input->shape, 0, input->shape.rank - 1));
    Value *product = ir_matmul(ir_reshape(input, SHAPE(rows, matrix.dims[1])),
                               ir_move_axis(ir_reshape(filter, matrix), 0, 1));
    return ir_reshape(product, op_result(op)->shape);
}

/* One axis of positions counts as the width of a single row. */
static void set_pair(Op *call, const char *name, int rank, const Dim *const *dims, int64_t absent) {
    const Dim *pair[] = {rank == 2 ? dims[0] : dim_constant(call->module, absent), dims[rank - 1]};
    op_set_dims(call, name, 2, pair);
}

static Value *select_device_conv(const Op *op) {
    Value *input = op->operands.items[0];
    const Shape filter = op->operands.items[1]->shape;
    const Window window = op_window(op);
    const int64_t groups = op_integer(op, "groups");
    const Dim *filters = dim_over(filter.dims[0], groups);
    if (is_pointwise(op)) {
        return as_product(op);
    }
    if (window.rank > 2 || (groups > 1 && filters->most < FEWEST_TILED_FILTERS)) {
        return convolve_directly(op);
    }
    Value *weights = filters_last(op->operands.items[1]);
    Op *call = ir_call(op->module, "cuda_conv2d");
    op_add_argument(call, input);
    op_add_argument(call, weights);
    op_set_dim(call, "batch", input->shape.dims[0]);
    set_pair(call, "image", window.rank, input->shape.dims + 1, 1);
    set_pair(call, "output", window.rank, window.output, 1);
    set_pair(call, "kernel_size", window.rank, window.kernel, 1);
    set_pair(call, "stride", window.rank, window.stride, 1);
    set_pair(call, "dilation", window.rank, window.dilation, 1);
    set_pair(call, "padding", window.rank, window.padding, 0);
    op_set_integer(call, "groups", groups);
    op_set_dim(call, "channels", filter.dims[1]);
    op_set_dim(call, "filters", filters);
    return finish_with_epilogue(call, op_result(op)->shape);
}

static bool is_f32(const Op *op) {
    return op->results.count == 1 && op_result(op)->element == ELEMENT_F32;
}

static bool select_convolution(Op *op, void *state) {
    (void)state;
    return op->definition == &op_conv && is_f32(op) && op_replace(op, select_device_conv(op));
}

/* These have the arguments and the shape that the host's kernels have. */
static bool move_call(Op *op, void *state) {
    static const char *const twins[] = {
        "adam",           "gru",        "gru_grad",        "layer_norm",     "lstm",
        "lstm_grad",      "matmul",     "put_rows",        "random_uniform", "roi_align",
        "roi_align_grad", "simple_rnn", "simple_rnn_grad", "softmax"};
    (void)state;
    for (size_t k = 0; op->definition == &op_call && k < COUNT_OF(twins); k++) {
        if (string_equals(op_string(op, "kernel"), twins[k])) {
            op_set_string(op, "kernel", string_printf(op->module->context, "cuda_%s", twins[k]));
        }
    }
    return false;
}

bool call_runs_on_device(const Op *call) {
    return string_starts_with(op_string(call, "kernel"), "cuda_");
}

void select_device_kernels(Module *module) {
    module_rewrite(module, select_convolution, NULL);
    select_kernels(module);
    module_rewrite(module, move_call, NULL);
}
