/* Folds what scales and shifts each channel of a convolution or a matrix product, such as a batch
 * norm, into its weights and one bias. Constants must have been folded. */
#include "passes/passes.h"

/* product + bias, with constant weights. */
typedef struct Layer {
    const Op *product;
    Value *bias; /* or NULL */
} Layer;

static bool is_per_channel(const Value *constant) {
    const Shape shape = constant->shape;
    return value_data(constant) &&
           (shape.rank == 0 || value_count(constant) == shape.dims[shape.rank - 1]);
}

static bool has_constant_weights(const Op *op) {
    return op && (op->definition == &op_conv || op->definition == &op_matmul) &&
           value_data(op->operands.items[1]) && element_is_float(op_result(op)->element);
}

/* As value_sole_producer, for a value whose channels are those of that op's result. */
static const Op *channel_producer(Value *value, const Op *user) {
    const Op *op = value->shape.rank > 0 ? value_sole_producer(value, user) : NULL;
    const Shape *shape = op ? &op_result(op)->shape : NULL;
    return shape && shape->rank > 0 &&
                   shape->dims[shape->rank - 1] == value->shape.dims[value->shape.rank - 1]
               ? op
               : NULL;
}

static bool find_layer(Layer *layer, Value *value, const Op *user) {
    const Op *op = channel_producer(value, user);
    *layer = (Layer){op, NULL};
    if (op && op->definition == &op_elementwise && op->function == FUNCTION_ADD &&
        is_per_channel(op->operands.items[1]) &&
        value_same_type(op->operands.items[0], op_result(op))) {
        *layer = (Layer){channel_producer(op->operands.items[0], user), op->operands.items[1]};
    }
    return has_constant_weights(layer->product);
}

/* A copy of the product with each output channel's weights multiplied or divided. */
static Value *scale_product(const Op *product, Function function, Value *factors) {
    Value *weights = product->operands.items[1];
    Shape shape = SHAPE(value_count(factors));
    while (product->definition == &op_conv && shape.rank < weights->shape.rank) {
        shape = shape_append(shape, dim_constant(product->module, 1));
    }
    Op *scaled = op_create_like(product);
    op_add_argument(scaled, product->operands.items[0]);
    op_add_argument(scaled, ir_binary(function, weights, ir_reshape(factors, shape)));
    op_add_result(scaled, op_result(product)->element, op_result(product)->shape);
    return op_finish(scaled);
}

static Value *fold_into_layer(const Op *op) {
    const Function function = op->function;
    const bool scales = function == FUNCTION_MULTIPLY || function == FUNCTION_DIVIDE;
    if (!scales && function != FUNCTION_ADD && function != FUNCTION_SUBTRACT) {
        return NULL;
    }
    const bool commutes = function == FUNCTION_MULTIPLY || function == FUNCTION_ADD;
    const int place = commutes && is_per_channel(op->operands.items[0]) ? 0 : 1;
    Value *input = op->operands.items[1 - place];
    Layer layer;
    if (!is_per_channel(op->operands.items[place]) || !value_same_type(input, op_result(op)) ||
        !find_layer(&layer, input, op)) {
        return NULL;
    }
    module_add_origin(op->module, value_before_reshapes(input)->op);
    module_add_origin(op->module, layer.product);
    Value *constant = ir_flatten(op->operands.items[place]);
    Value *product =
        scales ? scale_product(layer.product, function, constant) : op_result(layer.product);
    Value *bias = layer.bias ? ir_binary(function, ir_flatten(layer.bias), constant)
                  : scales   ? NULL
                  : function == FUNCTION_SUBTRACT ? ir_unary(FUNCTION_NEGATE, constant)
                                                  : constant;
    const Shape shape = product->shape;
    if (bias) {
        product = ir_add(product, ir_broadcast(bias, SHAPE(shape.dims[shape.rank - 1])));
    }
    return ir_reshape(product, input->shape);
}

static bool fold_op(Op *op, void *state) {
    (void)state;
    return op->definition == &op_elementwise && op_replace(op, fold_into_layer(op));
}

void fold_affine(Module *module) {
    const int64_t limit = module->fold_limit;
    module->fold_limit = INT64_MAX;
    module_rewrite(module, fold_op, NULL);
    module->fold_limit = limit;
}
