/* The layers that an op may be alone, or that Paddle's optimiser may have fused with others. */
#include "frontend/layers.h"

#include <math.h>

int attribute_row_axes(Import *import, const char *name, const Value *value) {
    int64_t count = attribute_integer(import, name, 1);
    if (count < 1 || count >= value->shape.rank) {
        import_fail(import, "%s is %lld, which does not split %s into rows and columns", name,
                    (long long)count, value_type_string(value));
    }
    return (int)count;
}

Value *flattened_product(Value *x, int x_rows, Value *y, int y_rows) {
    Shape shape =
        shape_join(shape_part(x->shape, 0, x_rows), shape_part(y->shape, y_rows, y->shape.rank));
    Value *right = merge_axes(merge_axes(y, y_rows, y->shape.rank), 0, y_rows);
    return ir_reshape(ir_matmul(merge_axes(x, x_rows, x->shape.rank), right), shape);
}

Value *with_bias(Import *import, Value *x, const char *slot) {
    if (!has_input(import, slot)) {
        return x;
    }
    return ir_add(x, vector_input(import, slot, x->element, x->shape.dims[x->shape.rank - 1], 0));
}

Value *gelu_of(Value *x) {
    Value *gate = ir_plus(ir_unary(FUNCTION_ERF, ir_times(x, sqrt(0.5))), 1);
    return ir_multiply(ir_times(x, 0.5), gate);
}

Value *silu_of(Value *x) {
    return ir_multiply(x, ir_unary(FUNCTION_SIGMOID, x));
}

Value *with_activation(Import *import, Value *x, const char *name) {
    enum { IDENTITY, RELU, RELU6, SIGMOID, TANH, SWISH, GELU };
    static const char *const names[] = {"identity", "relu",  "relu6", "sigmoid",
                                        "tanh",     "swish", "gelu",  NULL};
    switch (attribute_choice(import, name, names)) {
    case RELU:
        return ir_clamp(x, 0, INFINITY);
    case RELU6:
        return ir_clamp(x, 0, 6);
    case SIGMOID:
        return ir_unary(FUNCTION_SIGMOID, x);
    case TANH:
        return ir_unary(FUNCTION_TANH, x);
    case SWISH:
        return silu_of(x);
    case GELU:
        return gelu_of(x);
    default:
        return x;
    }
}

Value *layer_normalized(Import *import, Value *x, int axis, const char *bias_slot) {
    Value *rows = merge_axes(x, axis, x->shape.rank);
    Value *parameter = optional_input(import, has_input(import, "Scale") ? "Scale" : bias_slot);
    if (parameter) {
        rows =
            ir_assume_dim(rows, axis, value_count(parameter), "the normalised part of the input");
    }
    const Dim *width = rows->shape.dims[axis];
    Value *y = ir_layer_norm(rows, vector_input(import, "Scale", x->element, width, 1),
                             vector_input(import, bias_slot, x->element, width, 0),
                             attribute_real(import, "epsilon", 1e-5));
    return axis == x->shape.rank - 1 ? y : ir_reshape(y, x->shape);
}
