/* Chooses the kernels of integer convolutions in firmware, and arranges their weights. */
#include "passes/firmware.h"

#include <string.h>

/* As in kernels/bare/convolve_int8.h. */
enum { BLOCK_PIXELS = 4, DEPTH_STEP = 16 };

static Value *parameter_like(const Value *model, int64_t count, const void *data) {
    return ir_weight(model->module, model->name, model->element,
                     shape_fixed(model->module, 1, &count), data);
}

static Value *padded_filter(const Value *filter) {
    const int64_t count = value_count(filter)->constant;
    int8_t *weights = NEW_ARRAY(filter->module->context, int8_t, count + DEPTH_STEP);
    memcpy(weights, value_data(filter), (size_t)count);
    return parameter_like(filter, count + DEPTH_STEP, weights);
}

/* The kernel multiplies raw levels, and pads with the input's zero. */
static Value *bias_with_zero(const IntConvOperands *operands, int64_t filters, int64_t depth) {
    const int32_t zero = ((const int32_t *)value_data(operands->levels))[LEVEL_INPUT_ZERO];
    const int8_t *weights = value_data(operands->filter);
    int32_t *bias = NEW_ARRAY(operands->bias->module->context, int32_t, filters);
    for (int64_t filter = 0; filter < filters; filter++) {
        int64_t sum = ((const int32_t *)value_data(operands->bias))[filter];
        for (int64_t k = 0; k < depth; k++) {
            sum -= (int64_t)zero * weights[filter * depth + k];
        }
        bias[filter] = (int32_t)sum;
    }
    return parameter_like(operands->bias, filters, bias);
}

static const Dim *patch_scratch(const Layer *layer, int64_t depth) {
    const Dim *const *output = layer->window.output;
    const Dim *pixels = dim_multiply(layer->extents.dims[0], dim_multiply(output[0], output[1]));
    const int64_t words = (depth + DEPTH_STEP - 1) / DEPTH_STEP * DEPTH_STEP / 4;
    return dim_constant(pixels->module,
                        words * (1 + 2 * (pixels->most < BLOCK_PIXELS ? 1 : BLOCK_PIXELS)));
}

Value *select_firmware_int_conv(const Op *op) {
    const IntConvOperands operands = op_int_conv_operands(op);
    if (op_window(op).rank > 2 || !value_data(operands.filter) || !value_data(operands.bias) ||
        !value_data(operands.levels) || dim_is(value_count(operands.filter), 0)) {
        return NULL;
    }
    Layer layer = layer_of(op, op_integer(op, "groups"));
    const int64_t filters = layer.filters->constant;
    const int64_t depth = value_count(operands.filter)->constant / filters;
    const bool is_depthwise =
        layer.groups > 1 && layer.groups == filters && dim_is(layer.extents.dims[3], filters);
    layer.lookahead = layer.groups > 1 && !is_depthwise ? BLOCK_PIXELS - 1 : 0;
    Value *weights = is_depthwise
                         ? ir_move_axis(operands.filter, 0, operands.filter->shape.rank - 1)
                         : padded_filter(operands.filter);
    Value *bias = is_depthwise ? operands.bias : bias_with_zero(&operands, filters, depth);
    Value *shifts = operands.shifts ? operands.shifts : ir_number(op->module, ELEMENT_I8, 0);
    Op *call = layer_call(is_depthwise ? "depthwise_int8" : "convolve_int8", &layer);
    op_add_argument(call, weights);
    op_add_argument(call, bias);
    op_add_argument(call, operands.levels);
    op_add_argument(call, operands.scales ? operands.scales : operands.multipliers);
    op_add_argument(call, shifts);
    op_add_result(call, layer.result, op_result(op)->shape);
    op_add_result(
        call, ELEMENT_I32,
        SHAPE(is_depthwise ? dim_constant(op->module, 2 * depth) : patch_scratch(&layer, depth)));
    return op_finish(call);
}
