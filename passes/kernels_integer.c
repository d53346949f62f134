/* Chooses the kernels of integer ops, and arranges the filters as each kernel reads them. */
#include "passes/kernels.h"

#include "kernels/cpu/int_conv2d.h"
#include "kernels/cpu/int_depthwise.h"
#include "passes/integer_layers.h"
#include "support/text.h"

#include <string.h>

static Value *constant_like(const Value *model, Element element, Shape shape, const void *data) {
    return value_is_weight(model) ? ir_weight(model->module, model->name, element, shape, data)
                                  : ir_constant(model->module, element, shape, data);
}

/* [filters, kernel..., 1] -> [taps, filters] */
static Value *taps_by_channel(Value *filter) {
    const Dim *filters = filter->shape.dims[0];
    const Dim *taps = dim_over(value_count(filter), filters->constant);
    return ir_transpose(ir_reshape(filter, SHAPE(filters, taps)), (int[]){1, 0});
}

/* `joined` adjacent groups are taken as one, with zeros between them. */
static Value *pack_panels(const Value *filter, int64_t groups, int64_t joined) {
    const int8_t *weights = value_data(filter);
    const int64_t filters = filter->shape.dims[0]->constant;
    const int64_t channels = filter->shape.dims[filter->shape.rank - 1]->constant;
    const int64_t depth = value_count(filter)->constant / filters;
    const int64_t columns = filters / groups * joined;
    const int64_t extents[] = {groups / joined, (columns + PDRT_INT_PANEL - 1) / PDRT_INT_PANEL,
                               (depth * joined + 3) / 4, PDRT_INT_PANEL, 4};
    const Shape shape = shape_fixed(filter->module, COUNT_OF(extents), extents);
    const size_t bytes = (size_t)shape_count(filter->module, shape)->constant;
    uint8_t *panels = memset(NEW_ARRAY(filter->module->context, uint8_t, bytes), 128, bytes);
    for (int64_t own = 0; own < filters; own++) {
        const int64_t column = own % columns;
        const int64_t panel = own / columns * extents[1] + column / PDRT_INT_PANEL;
        int64_t k = column / (filters / groups) * channels;
        for (int64_t tap = 0; tap < depth / channels; tap++, k += (joined - 1) * channels) {
            for (int64_t channel = 0; channel < channels; channel++, k++) {
                const int64_t quad = (panel * extents[2] + k / 4) * PDRT_INT_PANEL;
                panels[(quad + column % PDRT_INT_PANEL) * 4 + k % 4] = (uint8_t)(*weights++ + 128);
            }
        }
    }
    return constant_like(filter, ELEMENT_U8, shape, panels);
}

static Value *centred_bias(const IntConvOperands *conv) {
    const int8_t *weights = value_data(conv->filter);
    const int32_t zero = ((const int32_t *)value_data(conv->levels))[LEVEL_INPUT_ZERO];
    const int64_t filters = conv->filter->shape.dims[0]->constant;
    const int64_t depth = value_count(conv->filter)->constant / filters;
    int32_t *bias =
        COPY_ARRAY(conv->bias->module->context, int32_t, value_data(conv->bias), filters);
    for (int64_t filter = 0; filter < filters; filter++) {
        int64_t sum = 0;
        for (int64_t k = 0; k < depth; k++) {
            sum += *weights++;
        }
        bias[filter] = (int32_t)(bias[filter] + ((int64_t)PDRT_INT_CENTRE(zero) - zero) * sum);
    }
    return constant_like(conv->bias, ELEMENT_I32, conv->bias->shape, bias);
}

static Op *start_conv(Plane plane, const IntConvOperands *conv, int64_t groups) {
    enum { MOST_REPEATS = 8 };
    Context *context = conv->input->module->context;
    const char *form = conv->scales ? "_real" : "";
    const Shape filter = conv->filter->shape;
    const int64_t filters = filter.dims[0]->constant;
    if (groups > 1 && dim_is(filter.dims[filter.rank - 1], 1) && filters / groups <= MOST_REPEATS &&
        value_count(conv->filter)->constant / filters <= PDRT_INT_DEPTHWISE_MOST_TAPS) {
        plane.input = repeat_channels(plane.input, filter.dims[0], groups);
        Op *call =
            start_window_call(string_printf(context, "int_depthwise%s", form), &plane, plane.input);
        op_add_argument(call, taps_by_channel(conv->filter));
        op_add_argument(call, conv->bias);
        return call;
    }
    const int64_t joined = groups_in_panel(filters, groups);
    Op *call = start_window_call(string_printf(context, "int_conv2d%s", form), &plane, plane.input);
    op_add_argument(call, pack_panels(conv->filter, groups, joined));
    op_add_argument(call, centred_bias(conv));
    op_set_integer(call, "filters", filters);
    op_set_integer(call, "groups", groups / joined);
    return call;
}

static Value *finish_levels(Op *call, const Op *op) {
    op_add_result(call, ELEMENT_I8, op_result(op)->shape);
    return op_finish(call);
}

static Value *select_int_conv(const Op *op) {
    const IntConvOperands conv = op_int_conv_operands(op);
    if (!value_data(conv.filter) || !value_data(conv.bias) || !value_data(conv.levels) ||
        dim_is(value_count(conv.filter), 0)) {
        return NULL;
    }
    Op *call = start_conv(plane_of(op), &conv, op_integer(op, "groups"));
    op_add_argument(call, conv.levels);
    if (conv.scales) {
        op_add_argument(call, conv.scales);
        return finish_with_epilogue(call, op_result(op)->shape);
    }
    op_add_argument(call, conv.multipliers);
    op_add_argument(call, conv.shifts);
    return finish_levels(call, op);
}

static Value *select_int_pool(const Op *op) {
    const Plane plane = plane_of(op);
    const bool averages = op->definition == &op_int_average;
    Op *call = start_window_call(averages ? "int_average2d" : "int_pool2d", &plane, plane.input);
    if (averages) {
        op_add_argument(call, op->operands.items[1]);
        set_counted_margins(call, op);
    }
    return finish_levels(call, op);
}

/* For a kernel that has the op's name and operands, and treats all elements alike. */
static Value *select_by_count(const Op *op) {
    Op *call = ir_call(op->module, op->definition->name);
    EACH(k, op->operands) {
        op_add_argument(call, op->operands.items[k]);
    }
    op_set_dim(call, "count", value_count(op_result(op)));
    return finish_levels(call, op);
}

static bool is_real_layer(const Op *op) {
    return op && op->definition == &op_call &&
           (string_equals(op_string(op, "kernel"), "int_conv2d_real") ||
            string_equals(op_string(op, "kernel"), "int_depthwise_real"));
}

/* Follows `value` up through the elementwise ops that nothing else needs, and says whether it so
 * meets an integer layer that gives reals. `reads` has an entry for each read on the way. */
static bool can_be_epilogue(Value *value, Values *reads) {
    enum { MOST_READS = 64 };
    PUSH(value->module->context, reads, value);
    int count = 0;
    EACH(k, *reads) {
        count += reads->items[k] == value;
    }
    const Op *op = value->op;
    if (!op || count != value->uses || reads->count > MOST_READS) {
        return false;
    }
    if (op->definition != &op_elementwise && value_before_reshapes(value) == value) {
        return is_real_layer(op);
    }
    bool is_found = false;
    for (int k = 0; k < op->argument_count; k++) {
        Value *operand = op->operands.items[k];
        is_found |= value_count(operand) == value_count(value) && can_be_epilogue(operand, reads);
    }
    return is_found;
}

/* As a call, it leaves what comes before it free to join a layer's epilogue. Anywhere else it does
 * better as a loop, which fuses with others. */
static Value *select_quantize(const Op *op) {
    Levels levels;
    if (!grid_read(op_grid(op), &levels) || !can_be_epilogue(op->operands.items[0], &(Values){0})) {
        return NULL;
    }
    return select_by_count(op);
}

Value *chain_quantize(const Op *op) {
    const Op *layer = value_sole_producer(op->operands.items[0], op);
    if (!is_real_layer(layer)) {
        return NULL;
    }
    module_add_origin(op->module, layer);
    Op *chain = op_create_like(layer);
    op_set_string(chain, "kernel",
                  string_printf(op->module->context, "%s_quantize", op_string(layer, "kernel")));
    for (int k = 0; k < layer->argument_count; k++) {
        op_add_argument(chain, layer->operands.items[k]);
    }
    op_add_argument(chain, op_grid(op).scale);
    op_add_argument(chain, op_grid(op).levels);
    op_add_nest(chain, layer->nests.items[0]);
    return finish_levels(chain, op);
}

Value *select_integer(const Op *op) {
    if (op->definition == &op_quantize) {
        return select_quantize(op);
    }
    if (op->definition == &op_int_add) {
        return select_by_count(op);
    }
    const bool pools = op->definition == &op_int_average ||
                       (op->definition == &op_pool && op_result(op)->element == ELEMENT_I8);
    if ((!pools && op->definition != &op_int_conv) || op_window(op).rank > 2) {
        return NULL;
    }
    return pools ? select_int_pool(op) : select_int_conv(op);
}
