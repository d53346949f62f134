/* Makes one bidirectional layer of two recurrent layers that read the same rows in opposite
 * directions and whose results are joined, as Paddle 1 spells it. One product then projects the
 * input of both, each direction can have a thread, and the join costs nothing. */
#include "passes/passes.h"
#include "support/text.h"

/* The arguments of a layer's kernel. Those after its input have a part for each direction. */
enum { STARTS, LENGTHS, INPUT };

/* rows x weights + bias */
typedef struct Projection {
    const Op *product;
    Value *bias; /* or NULL */
} Projection;

static const Op *producer(Value *value, const Op *user) {
    return value_sole_producer(value, user) == value->op ? value->op : NULL;
}

/* The layer that makes `history`, if it has one direction and nothing else is asked of it. */
static const Op *find_layer(Value *history, const Op *user) {
    const Op *call = producer(history, user);
    if (!call || call->definition != &op_call || !op_find_attribute(call, "walk.directions") ||
        op_integer(call, "walk.directions") != 1 || call->operands.count <= INPUT) {
        return NULL;
    }
    EACH(k, call->results) {
        const Value *result = call->results.items[k];
        if ((k > 0 && result->uses > 0) || result->element != ELEMENT_F32 ||
            result->shape.rank < 2) {
            return NULL;
        }
    }
    return call;
}

static bool same_attribute(const Attribute *left, const Attribute *right) {
    return right && left->kind == right->kind && !left->is_list && !right->is_list &&
           (left->kind == ATTRIBUTE_DIMS    ? left->dims.items[0] == right->dims.items[0]
            : left->kind == ATTRIBUTE_REALS ? left->reals.items[0] == right->reals.items[0]
                                            : string_equals(left->string, right->string));
}

static bool differ_in_direction_alone(const Op *first, const Op *second) {
    bool agree = first->operands.count == second->operands.count &&
                 first->results.count == second->results.count &&
                 first->attributes.count == second->attributes.count;
    for (int k = 0; agree && k < first->results.count; k++) {
        agree = value_same_type(first->results.items[k], second->results.items[k]);
    }
    for (int k = 0; agree && k < first->operands.count; k++) {
        agree = k < INPUT ? first->operands.items[k] == second->operands.items[k]
                          : value_same_type(first->operands.items[k], second->operands.items[k]);
    }
    EACH(k, first->attributes) {
        const Attribute *own = &first->attributes.items[k];
        agree &= same_attribute(own, op_find_attribute(second, own->name)) !=
                 string_equals(own->name, "walk.reverse");
    }
    return agree;
}

static bool find_projection(Projection *projection, const Op *layer) {
    Value *input = layer->operands.items[INPUT];
    const Op *op = input->shape.rank == 2 ? producer(input, layer) : NULL;
    *projection = (Projection){op, NULL};
    if (op && op->definition == &op_elementwise && op->function == FUNCTION_ADD) {
        *projection = (Projection){producer(op->operands.items[0], op), op->operands.items[1]};
    }
    op = projection->product;
    const Value *bias = projection->bias;
    return op && op->definition == &op_matmul && value_data(op->operands.items[1]) &&
           value_same_type(op_result(op), input) &&
           (!bias || (value_data(bias) && bias->shape.rank == 2 && dim_is(bias->shape.dims[0], 1) &&
                      bias->shape.dims[1] == input->shape.dims[1]));
}

/* Weights are joined now, whatever their size. */
static Value *join(Value *first, Value *second, int axis) {
    Module *module = first->module;
    const int64_t limit = module->fold_limit;
    module->fold_limit = value_is_weight(first) || value_is_weight(second) ? INT64_MAX : limit;
    Value *joined = ir_concat((Value *[]){first, second}, 2, axis);
    module->fold_limit = limit;
    return joined;
}

/* The input of both layers side by side, or NULL if no one product gives it. */
static Value *project_for_both(const Op *const layers[2]) {
    Projection first;
    Projection second;
    if (!find_projection(&first, layers[0]) || !find_projection(&second, layers[1]) ||
        first.product->operands.items[0] != second.product->operands.items[0] ||
        !first.bias != !second.bias) {
        return NULL;
    }
    Module *module = layers[0]->module;
    const char *origin = module->origin;
    module->origin = layers[0]->operands.items[INPUT]->op->origin;
    Value *weights = join(first.product->operands.items[1], second.product->operands.items[1], 1);
    Value *input = ir_matmul(first.product->operands.items[0], weights);
    if (first.bias) {
        input = ir_add(input, join(first.bias, second.bias, 1));
    }
    input->name = layers[0]->operands.items[INPUT]->name;
    module->origin = origin;
    return input;
}

static Value *pair_layers(const Op *concat) {
    const Op *layers[] = {find_layer(concat->operands.items[0], concat),
                          find_layer(concat->operands.items[1], concat)};
    Value *input = layers[0] && layers[1] && differ_in_direction_alone(layers[0], layers[1])
                       ? project_for_both(layers)
                       : NULL;
    if (!input) {
        return NULL;
    }
    module_add_origin(concat->module, layers[0]);
    Op *both = op_create_like(layers[0]);
    op_set_integer(both, "walk.directions", 2);
    EACH(k, layers[0]->operands) {
        Value *own = layers[0]->operands.items[k];
        op_add_argument(both, k < INPUT    ? own
                              : k == INPUT ? input
                                           : join(own, layers[1]->operands.items[k], 0));
    }
    /* The results are a history and a final value for each state. */
    EACH(k, layers[0]->results) {
        const Shape shape = layers[0]->results.items[k]->shape;
        const int axis = k % 2 == 0 ? 1 : 0;
        op_add_result(both, ELEMENT_F32, shape_with(shape, axis, dim_times(shape.dims[axis], 2)));
    }
    return op_finish(both);
}

static bool pair_op(Op *op, void *state) {
    (void)state;
    return op->definition == &op_concat && op->operands.count == 2 && op_integer(op, "axis") == 1 &&
           op_replace(op, pair_layers(op));
}

void pair_directions(Module *module) {
    module_rewrite(module, pair_op, NULL);
}
