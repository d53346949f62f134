/* Chooses the kernels of firmware, which are small, and can write over their own input. What has no
 * kernel is left to loops. */
#include "passes/firmware.h"

#include "passes/kernels.h"

enum { LEAD_UNIT = 8, MOST_TRIED = 1024 };

static Window unit_window(Module *module) {
    const Dim *one = dim_constant(module, 1);
    const Dim *none = dim_constant(module, 0);
    return (Window){2, {one, one}, {one, one}, {one, one}, {one, one}, {none, none}};
}

Layer layer_of(const Op *op, int64_t groups) {
    Value *input = op->operands.items[0];
    const Window window = op_window(op);
    Layer layer = {
        input,  input->shape,           window, op_result(op)->shape.dims[window.rank + 1],
        groups, op_result(op)->element, 0};
    if (window.rank == 1) {
        layer.window = unit_window(op->module);
        layer.window.output[0] = window.output[0];
        layer.window.kernel[0] = window.kernel[0];
        layer.window.stride[0] = window.stride[0];
        layer.window.dilation[0] = window.dilation[0];
        layer.window.padding[0] = window.padding[0];
        layer.extents = shape_insert(input->shape, 2, layer.window.output[1]);
    }
    return layer;
}

typedef struct Trial {
    const Atom *symbol;
    int64_t value;
} Trial;

static void choose_symbol(const Atom *symbol, void *trial) {
    ((Trial *)trial)->symbol = symbol;
}

static const Dim *try_value(const Atom *atom, void *state) {
    const Trial *trial = state;
    return atom == trial->symbol ? dim_constant(atom->dim->module, trial->value) : NULL;
}

/* At least max(dim, 0). The range of a difference, such as the padding ceil(h / 2) - floor(h / 2),
 * is taken from opposite ends of h. The plan would pay for that in rows, so each h is tried. */
static const Dim *upper_bound(const Dim *dim) {
    const Dim *part = dim_max(dim, dim_constant(dim->module, 0));
    Trial trial = {0};
    dim_visit_symbols(part, choose_symbol, &trial);
    if (!trial.symbol || trial.symbol->dim->most > MOST_TRIED || trial.symbol->dim->least < 0) {
        return part;
    }
    int64_t most = 0;
    for (trial.value = trial.symbol->dim->least; trial.value <= trial.symbol->dim->most;
         trial.value++) {
        const int64_t found = dim_substitute(dim, try_value, &trial)->most;
        most = found > most ? found : most;
    }
    return dim_constant(dim->module, most);
}

/* How far the end of an output row can lie past the first input row that it reads. That is linear
 * in the row and in the image, so it is greatest at one end of each. */
static const Dim *lead_of(const Layer *layer) {
    const Window *window = &layer->window;
    const Dim *const *extents = layer->extents.dims;
    const Dim *none = dim_constant(layer->input->module, 0);
    const Dim *input_row = dim_times(dim_multiply(extents[2], extents[3]),
                                     (int64_t)element_size(layer->input->element));
    const Dim *pixel = dim_times(layer->filters, (int64_t)element_size(layer->result));
    const Dim *output_row = dim_multiply(window->output[1], pixel);
    const Dim *per_row = dim_subtract(output_row, dim_multiply(window->stride[0], input_row));
    const Dim *per_image = dim_subtract(dim_multiply(window->output[0], output_row),
                                        dim_multiply(extents[1], input_row));
    const Dim *lead = dim_add(output_row, dim_multiply(upper_bound(window->padding[0]), input_row));
    lead = dim_add(
        lead, dim_multiply(dim_max(dim_plus(window->output[0], -1), none), upper_bound(per_row)));
    lead = dim_add(lead,
                   dim_multiply(dim_max(dim_plus(extents[0], -1), none), dim_max(per_image, none)));
    lead = dim_add(lead, dim_times(pixel, layer->lookahead));
    return dim_times(dim_over(dim_plus(lead, LEAD_UNIT - 1), LEAD_UNIT), LEAD_UNIT);
}

Op *layer_call(const char *kernel, const Layer *layer) {
    Op *call = ir_call(layer->input->module, kernel);
    op_add_argument(call, layer->input);
    op_set_dim(call, "batch", layer->extents.dims[0]);
    op_set_dim(call, "channels", layer->extents.dims[3]);
    op_set_dim(call, "filters", layer->filters);
    op_set_integer(call, "groups", layer->groups);
    op_set_dims(call, "input", 2, layer->extents.dims + 1);
    op_set_dims(call, "output", 2, layer->window.output);
    op_set_dims(call, "taps", 2, layer->window.kernel);
    op_set_dims(call, "stride", 2, layer->window.stride);
    op_set_dims(call, "dilation", 2, layer->window.dilation);
    op_set_dims(call, "padding", 2, layer->window.padding);
    op_set_integers(call, "element_bytes", 2,
                    (int64_t[]){(int64_t)element_size(layer->input->element),
                                (int64_t)element_size(layer->result)});
    op_set_dim(call, "lead", lead_of(layer));
    return call;
}

static Value *select_convolution(const Op *op) {
    if (op_window(op).rank > 2) {
        return NULL;
    }
    const Layer layer = layer_of(op, op_integer(op, "groups"));
    Value *filter = op->operands.items[1];
    const int last = filter->shape.rank - 1;
    Value *weights = ir_move_axis(ir_move_axis(filter, 1, last), 0, last);
    Op *call = layer_call("convolve", &layer);
    op_add_argument(call, weights);
    return finish_with_epilogue(call, op_result(op)->shape);
}

/* A product with one matrix is a pointwise convolution. */
static Value *select_product(const Op *op) {
    Value *left = op->operands.items[0];
    Value *right = op->operands.items[1];
    const Shape matrix = shape_part(right->shape, right->shape.rank - 2, right->shape.rank);
    if (!value_data(right) || value_count(right) != shape_count(op->module, matrix)) {
        return NULL;
    }
    const Dim *rows = shape_count(op->module, shape_part(left->shape, 0, left->shape.rank - 1));
    Layer layer = {left, {0}, unit_window(op->module), matrix.dims[1], 1, ELEMENT_F32, 0};
    const Dim *one = layer.window.output[1];
    layer.extents = SHAPE(one, rows, one, matrix.dims[0]);
    layer.window.output[0] = rows;
    Op *call = layer_call("convolve", &layer);
    op_add_argument(call, right);
    return finish_with_epilogue(call, op_result(op)->shape);
}

static bool select_kernel(Op *op, void *state) {
    (void)state;
    if (op->definition == &op_int_conv) {
        return op_replace(op, select_firmware_int_conv(op));
    }
    if (op->results.count != 1 || op_result(op)->element != ELEMENT_F32) {
        return false;
    }
    return op_replace(op, op->definition == &op_conv     ? select_convolution(op)
                          : op->definition == &op_matmul ? select_product(op)
                                                         : NULL);
}

void select_firmware_kernels(Module *module) {
    module_rewrite(module, select_kernel, NULL);
}
