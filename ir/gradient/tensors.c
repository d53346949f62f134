/* The gradients of the core ops that have a better one than their lowering gives. */
#include "ir/gradient/rules.h"

/* A rule for one operand: its share of `cotangent`, which is that of the op's result. */
typedef Value *OperandRule(const Op *op, int k, Value *cotangent);

/* Undoes broadcasting. */
static Value *summed_to(Value *value, Shape shape) {
    unsigned axes = 0;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        axes |= (unsigned)(shape.rank == 0 || dim_is(shape.dims[axis], 1)) << axis;
    }
    return ir_reshape(ir_reduce(FUNCTION_ADD, value, axes), shape);
}

static Value *elementwise_gradient(const Op *op, int k, Value *cotangent) {
    Value *result = op_result(op);
    const Index index = index_of(result->shape);
    /* Not interned, so that it cannot simplify into something with other operands. */
    Expr node = {.module = op->module,
                 .kind = EXPR_APPLY,
                 .element = result->element,
                 .function = op->function,
                 .count = op->operands.count};
    EACH(i, node) {
        node.operands[i] = expr_load_broadcast(op->operands.items[i], index);
    }
    const Expr *applied = COPY_ARRAY(op->module->context, Expr, &node, 1);
    Map stored = {.context = op->module->context};
    map_put_pointer(&stored, applied, expr_load(result, index));
    const Expr *given = expr_load(cotangent, index);
    const Expr *adjoint = scalar_adjoint(applied, k, given);
    if (!adjoint) {
        return NULL;
    }
    Value *full =
        adjoint == given ? cotangent : ir_generate(result->shape, expr_replace(adjoint, &stored));
    return summed_to(full, op->operands.items[k]->shape);
}

/* As in Paddle, every element that equals an extreme gets its whole cotangent. */
static Value *reduce_gradient(const Op *op, int k, Value *cotangent) {
    Value *operand = op->operands.items[k];
    if (op->function == FUNCTION_ADD) {
        return ir_broadcast(cotangent, operand->shape);
    }
    if (op->function != FUNCTION_MULTIPLY) {
        return ir_select(ir_equal(operand, op_result(op)), cotangent, ir_like(operand, 0));
    }
    /* The product of the other elements, with zeros counted rather than divided by. */
    const unsigned axes = op_reduced_axes(op);
    Value *is_zero = ir_equal(operand, ir_like(operand, 0));
    Value *factors = ir_select(is_zero, ir_like(operand, 1), operand);
    Value *zeros = ir_cast(is_zero, ELEMENT_I64);
    Value *others = ir_divide(ir_reduce(FUNCTION_MULTIPLY, factors, axes), factors);
    return ir_select(ir_equal(ir_reduce(FUNCTION_ADD, zeros, axes), zeros),
                     ir_multiply(cotangent, others), ir_like(operand, 0));
}

static Value *reshape_gradient(const Op *op, int k, Value *cotangent) {
    const Shape shape = op->operands.items[k]->shape;
    return op->definition == &op_assume ? ir_retype(cotangent, shape)
                                        : ir_reshape(cotangent, shape);
}

static Value *subview_gradient(const Op *op, int k, Value *cotangent) {
    const Value *operand = op->operands.items[k];
    const Shape whole = SHAPE(value_count(operand));
    Value *flat = ir_flatten(cotangent);
    const Expr *own = index_of(flat->shape).at[0];
    const Index place = {{expr_add(own, expr_dim(op_dim(op, "offset")))}};
    const Expr *sum = expr_add(expr_self(op->module, flat->element, 1, place), LOAD(flat, own));
    const Nest nests[] = {nest_map(whole, expr_like(sum, 0)), {flat->shape, 1, place, sum, NULL}};
    return ir_reshape(ir_loop(flat->element, whole, nests, COUNT_OF(nests)), operand->shape);
}

static Value *transpose_gradient(const Op *op, int k, Value *cotangent) {
    (void)k;
    return ir_transpose(cotangent, permutation_inverse(op_permutation(op)).axes);
}

static Value *broadcast_gradient(const Op *op, int k, Value *cotangent) {
    return summed_to(cotangent, op->operands.items[k]->shape);
}

static Value *concat_gradient(const Op *op, int k, Value *cotangent) {
    const int axis = (int)op_integer(op, "axis");
    const Dim *start = dim_constant(op->module, 0);
    for (int earlier = 0; earlier < k; earlier++) {
        start = dim_add(start, op->operands.items[earlier]->shape.dims[axis]);
    }
    return ir_slice(cotangent, axis, start, op->operands.items[k]->shape.dims[axis], 1);
}

static Value *gather_gradient(const Op *op, int k, Value *cotangent) {
    const Shape shape = op->operands.items[k]->shape;
    Value *ids = ir_flatten(op->operands.items[1]);
    return ir_scatter_rows(ids, ir_reshape(cotangent, shape_with(shape, 0, ids->shape.dims[0])),
                           shape.dims[0]);
}

static Value *pack_gradient(const Op *op, int k, Value *cotangent) {
    const Shape shape = op->operands.items[k]->shape;
    return ir_unpack(cotangent, shape.dims[shape.rank - 1]);
}

static Value *turned(Value *matrices) {
    return ir_move_axis(matrices, matrices->shape.rank - 1, matrices->shape.rank - 2);
}

static Value *as_rows(Value *value) {
    const int last = value->shape.rank - 1;
    return ir_reshape(value, SHAPE(shape_count(value->module, shape_part(value->shape, 0, last)),
                                   value->shape.dims[last]));
}

static Value *matmul_gradient(const Op *op, int k, Value *cotangent) {
    Value *left = op->operands.items[0];
    Value *right = op->operands.items[1];
    Value *product = k == 0                   ? ir_matmul(cotangent, turned(right))
                     : right->shape.rank == 2 ? ir_matmul(turned(as_rows(left)), as_rows(cotangent))
                                              : ir_matmul(turned(left), cotangent);
    return summed_to(product, op->operands.items[k]->shape);
}

static Value *softmax_gradient(const Op *op, int k, Value *cotangent) {
    (void)k;
    Value *shares = op_result(op);
    Value *mean =
        ir_reduce(FUNCTION_ADD, ir_multiply(cotangent, shares), 1U << (shares->shape.rank - 1));
    return ir_multiply(shares, ir_subtract(cotangent, mean));
}

static OperandRule *rule_of(const Op *op) {
    static const struct {
        const OpDefinition *definition;
        OperandRule *rule;
    } table[] = {{&op_elementwise, elementwise_gradient},
                 {&op_reduce, reduce_gradient},
                 {&op_reshape, reshape_gradient},
                 {&op_assume, reshape_gradient},
                 {&op_subview, subview_gradient},
                 {&op_transpose, transpose_gradient},
                 {&op_broadcast, broadcast_gradient},
                 {&op_concat, concat_gradient},
                 {&op_pack, pack_gradient},
                 {&op_matmul, matmul_gradient},
                 {&op_softmax, softmax_gradient}};
    for (size_t k = 0; k < COUNT_OF(table); k++) {
        if (table[k].definition == op->definition) {
            return table[k].rule;
        }
    }
    return op->definition == &op_gather && op_integer(op, "axis") == 0 ? gather_gradient : NULL;
}

bool differentiate_tensor_op(Gradients *gradients, const Op *op) {
    if (op->definition == &op_conv) {
        differentiate_conv(gradients, op);
        return true;
    }
    OperandRule *rule = rule_of(op);
    for (int k = 0; rule && k < op->operands.count; k++) {
        Value *share = is_active(gradients, op->operands.items[k])
                           ? rule(op, k, cotangent_of(gradients, op_result(op)))
                           : NULL;
        if (share) {
            gradients_add(gradients, op->operands.items[k], share);
        }
    }
    return rule != NULL;
}
