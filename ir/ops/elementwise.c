/* Elementwise ops and reductions. Each is one op for every scalar function. */
#include "ir/ops.h"
#include "support/text.h"

#include <assert.h>
#include <math.h>

/* Operands have the result's rank or none, and each extent is the result's or 1. */
static void elementwise_rule(Op *op) {
    op_expect(op, op->argument_count == function_table[op->function].arity,
              "as many operands as the function has");
    Shape shape = {0};
    Element elements[3];
    EACH(k, op->operands) {
        const Value *operand = op->operands.items[k];
        elements[k] = operand->element;
        shape = shape.rank == 0 ? operand->shape : shape;
        op_expect(op, operand->shape.rank == 0 || operand->shape.rank == shape.rank, "one rank");
        for (int axis = 0; axis < operand->shape.rank; axis++) {
            const Dim *dim = operand->shape.dims[axis];
            shape.dims[axis] = dim_is(shape.dims[axis], 1) ? dim : shape.dims[axis];
            op_expect(op, dim == shape.dims[axis] || dim_is(dim, 1), "shapes that broadcast");
        }
    }
    if (op->function == FUNCTION_CAST) {
        op_expect(op, op->results.count == 1, "a result type");
        op_infer_result(op, op_result(op)->element, shape);
    } else {
        op_infer_result(op, function_result(op->module->context, op->function, elements), shape);
    }
}

static Value *lower_elementwise(const Op *op) {
    const Value *result = op_result(op);
    const Expr *operands[3] = {0};
    EACH(k, op->operands) {
        operands[k] = expr_load_broadcast(op->operands.items[k], index_of(result->shape));
    }
    return ir_generate(result->shape, op->function == FUNCTION_CAST
                                          ? expr_cast(operands[0], result->element)
                                          : expr_apply(op->function, operands));
}

const OpDefinition op_elementwise = {"elementwise",    ANY_COUNT,        1, 0, 0,
                                     elementwise_rule, lower_elementwise};

/* An extent that is 1 unless it is 0, as that of x[-1:] is, also broadcasts. */
static bool gives_way(const Dim *dim, const Dim *other) {
    return dim_is(dim, 1) || (dim->most == 1 && other->most > 1);
}

static Value *repeat_first(Value *operand, int axis, const Dim *extent) {
    Module *module = operand->module;
    ir_require_at_most(dim_min(extent, dim_constant(module, 1)), operand->shape.dims[axis],
                       "an axis to broadcast needs {} element, but has {}");
    const Shape shape = shape_with(operand->shape, axis, extent);
    return ir_generate(
        shape, expr_load(operand, index_with(index_of(shape), axis, expr_integer(module, 0))));
}

void ir_unify(Value **operands, int count, int kept_axes) {
    Module *module = operands[0]->module;
    const Dim *one = dim_constant(module, 1);
    Shape common = {0};
    for (int k = 0; k < count; k++) {
        while (common.rank < operands[k]->shape.rank) {
            common = shape_append(common, one);
        }
    }
    for (int k = 0; k < count; k++) {
        const Shape shape = operands[k]->shape;
        for (int axis = 0; axis < shape.rank - kept_axes; axis++) {
            const Dim **dim = &common.dims[axis + common.rank - shape.rank];
            if (gives_way(*dim, shape.dims[axis])) {
                *dim = shape.dims[axis];
            } else if (!gives_way(shape.dims[axis], *dim) && *dim != shape.dims[axis]) {
                *dim = ir_require_equal(*dim, shape.dims[axis],
                                        string_printf(module->context,
                                                      "the operands' extents along axis %d",
                                                      axis + common.rank - shape.rank));
            }
        }
    }
    for (int k = 0; k < count; k++) {
        Shape shape = operands[k]->shape;
        for (int axis = 0; axis < shape.rank - kept_axes; axis++) {
            const Dim *extent = common.dims[axis + common.rank - shape.rank];
            if (dim_is(shape.dims[axis], 1)) {
                continue;
            }
            if (gives_way(shape.dims[axis], extent)) {
                operands[k] = repeat_first(operands[k], axis, extent);
            }
            shape.dims[axis] = extent;
        }
        operands[k] = ir_retype(operands[k], shape);
        while (shape.rank > 0 && shape.rank < common.rank) {
            shape = shape_insert(shape, 0, one);
        }
        operands[k] = ir_reshape(operands[k], shape);
    }
}

Value *ir_apply(Function function, Value *const *operands) {
    const int arity = function_table[function].arity;
    assert(arity <= 3);
    Value *unified[3] = {operands[0]};
    Element element = operands[arity - 1]->element;
    if (arity > 1 && operands[arity - 2]->element > element) {
        element = operands[arity - 2]->element;
    }
    for (int k = 0; k < arity; k++) {
        unified[k] = ir_cast(operands[k], arity == 3 && k == 0 ? ELEMENT_BOOL : element);
    }
    ir_unify(unified, arity, 0);
    Op *op = op_create(operands[0]->module, &op_elementwise);
    op->function = function;
    for (int k = 0; k < arity; k++) {
        op_add_argument(op, unified[k]);
    }
    return op_finish(op);
}

Value *ir_unary(Function function, Value *operand) {
    assert(function_table[function].arity == 1);
    return ir_apply(function, (Value *[3]){operand});
}

Value *ir_binary(Function function, Value *left, Value *right) {
    assert(function_table[function].arity == 2);
    return ir_apply(function, (Value *[3]){left, right});
}

Value *ir_select(Value *condition, Value *if_true, Value *if_false) {
    return ir_apply(FUNCTION_SELECT, (Value *[]){condition, if_true, if_false});
}

Value *ir_cast(Value *operand, Element element) {
    if (operand->element == element && !operand->is_array) {
        return operand;
    }
    Op *op = op_create(operand->module, &op_elementwise);
    op->function = FUNCTION_CAST;
    op_add_argument(op, operand);
    op_add_result(op, element, operand->shape);
    return op_finish(op);
}

Value *ir_plus(Value *operand, double addend) {
    return addend == 0 ? operand : ir_add(operand, ir_like(operand, addend));
}

Value *ir_times(Value *operand, double factor) {
    return factor == 1 ? operand : ir_multiply(operand, ir_like(operand, factor));
}

Value *ir_clamp(Value *operand, double low, double high) {
    operand = low == -INFINITY ? operand : ir_max(operand, ir_like(operand, low));
    return high == INFINITY ? operand : ir_min(operand, ir_like(operand, high));
}

unsigned op_reduced_axes(const Op *op) {
    const Attribute *attribute = op_find_attribute(op, "axes");
    op_expect(op, attribute && attribute->kind == ATTRIBUTE_DIMS, "an attribute axes");
    assert(attribute);
    unsigned axes = 0;
    EACH(k, attribute->dims) {
        const int64_t axis = dim_fixed(attribute->dims.items[k], "an axis");
        op_expect(op, axis >= 0 && axis < op->operands.items[0]->shape.rank, "axes of the operand");
        axes |= 1U << axis;
    }
    return axes;
}

static void reduce_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    op_expect(op, function_reduces(op->function), "an associative function");
    const unsigned axes = op_reduced_axes(op);
    Shape shape = operand->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = axes >> axis & 1U ? dim_constant(op->module, 1) : shape.dims[axis];
    }
    const Element elements[] = {operand->element, operand->element};
    op_infer_result(op, function_result(op->module->context, op->function, elements), shape);
}

static Value *lower_reduce(const Op *op) {
    Value *operand = op->operands.items[0];
    const unsigned axes = op_reduced_axes(op);
    const Shape shape = op_result(op)->shape;
    Index index = index_of(shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        index.at[axis] =
            axes >> axis & 1U ? expr_counter(operand->shape.dims[axis]) : index.at[axis];
    }
    const Expr *total = expr_load(operand, index);
    assert(shape.rank >= 0);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        total = axes >> axis & 1U ? expr_reduce(op->function, index.at[axis], total) : total;
    }
    return ir_generate(shape, total);
}

const OpDefinition op_reduce = {"reduce", 1, 1, 0, 0, reduce_rule, lower_reduce};

Value *ir_reduce(Function function, Value *operand, unsigned axes) {
    int64_t list[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        if (axes >> axis & 1U && !dim_is(operand->shape.dims[axis], 1)) {
            list[count++] = axis;
        }
    }
    if (count == 0) {
        return operand;
    }
    Op *op = op_create(operand->module, &op_reduce);
    op->function = function;
    op_add_argument(op, operand);
    op_set_integers(op, "axes", count, list);
    return op_finish(op);
}

Value *ir_mean(Value *operand, unsigned axes) {
    const Dim *count = dim_constant(operand->module, 1);
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        count = axes >> axis & 1U ? dim_multiply(count, operand->shape.dims[axis]) : count;
    }
    Value *sum = ir_reduce(FUNCTION_ADD, operand, axes);
    return dim_is(count, 1) ? sum : ir_divide(sum, ir_dim(operand->element, count));
}
