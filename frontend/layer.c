/* Calling the kernel of a recurrent layer. */
#include "frontend/layer.h"

Op *start_layer(const char *kernel, const Layer *layer) {
    Op *call = CALL(kernel, layer->spans.starts, layer->spans.lengths, layer->input, layer->panels,
                    layer->bias);
    for (int k = 0; k < layer->state_count; k++) {
        op_add_argument(call, layer->initial[k]);
    }
    op_set_dim(call, "walk.rows", layer->input->shape.dims[0]);
    op_set_dim(call, "walk.sequences", layer->spans.count);
    op_set_dim(call, "walk.stride", layer->spans.stride);
    op_set_integer(call, "walk.directions", layer->directions);
    op_set_integer(call, "walk.reverse", layer->reverse);
    op_set_dim(call, "size", layer->initial[layer->state_count - 1]->shape.dims[2]);
    return call;
}

LayerResults finish_layer(Op *call, const Layer *layer) {
    LayerResults results = {0};
    for (int k = 0; k < layer->state_count; k++) {
        const Shape state = layer->initial[k]->shape;
        const Dim *width = dim_times(state.dims[2], layer->directions);
        results.history[k] =
            op_add_result(call, ELEMENT_F32, SHAPE(layer->input->shape.dims[0], width));
        results.final[k] = op_add_result(call, ELEMENT_F32, state);
    }
    op_finish(call);
    return results;
}

Value *packed(Value *matrices) {
    return ir_flatten(ir_pack(matrices));
}
