/* Taking checked operands and attributes from an op, and handing them to a kernel. */
#include "frontend/operands.h"

#include "frontend/maths.h"

#include <inttypes.h>

Value *f32_input(Import *import, const char *slot, int rank) {
    input_of_rank(import, slot, rank);
    return ir_cast(real_input(import, slot, rank), ELEMENT_F32);
}

Value *input_as(Import *import, const char *slot, Element element, Shape shape) {
    Value *value = input(import, slot);
    if (value->shape.rank == shape.rank) {
        return ir_cast(ir_assume(value, shape, slot), element);
    }
    const Shape flat = SHAPE(shape_count(import->module, shape));
    return ir_cast(ir_reshape(ir_assume(ir_flatten(value), flat, slot), shape), element);
}

int64_t attribute_at_least(Import *import, const char *name, int64_t otherwise, int64_t least) {
    const int64_t value = attribute_integer(import, name, otherwise);
    if (value < least || value > MAX_EXTENT) {
        import_fail(import, "%s is %" PRId64 ", but must lie from %" PRId64 " to %" PRId64, name,
                    value, least, MAX_EXTENT);
    }
    return value;
}

Activation attribute_activation(Import *import, const char *name, Activation otherwise) {
    static const char *const names[] = {"identity", "sigmoid", "tanh", "relu", "", NULL};
    if (!has_attribute(import, name)) {
        return otherwise;
    }
    const int choice = attribute_choice(import, name, names);
    return choice > ACTIVATION_RELU ? ACTIVATION_IDENTITY : (Activation)choice;
}

Value *activate(Value *x, Activation activation) {
    switch (activation) {
    case ACTIVATION_SIGMOID:
        return ir_unary(FUNCTION_SIGMOID, x);
    case ACTIVATION_TANH:
        return ir_unary(FUNCTION_TANH, x);
    case ACTIVATION_RELU:
        return ir_max(x, ir_like(x, 0));
    default:
        return x;
    }
}

Op *call_with(const char *kernel, Value *const *arguments, int count) {
    Op *call = ir_call(arguments[0]->module, kernel);
    for (int i = 0; i < count; i++) {
        op_add_argument(call, arguments[i]);
    }
    return call;
}
