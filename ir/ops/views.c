/* Views: ops whose result is their operand's memory under another shape. */
#include "ir/ops.h"
#include "support/text.h"

static void view_rule(Op *op) {
    op_infer_result(op, op->operands.items[0]->element, op_result(op)->shape);
}

static bool may_be_equal(const Dim *left, const Dim *right) {
    return left->least <= right->most && right->least <= left->most;
}

static void reshape_rule(Op *op) {
    op_expect(op, may_be_equal(value_count(op->operands.items[0]), value_count(op_result(op))),
              "a result of as many elements");
    view_rule(op);
}

/* Unlike a reshape, it keeps each axis: only the expressions for their extents differ. */
static void assume_rule(Op *op) {
    const Shape from = op->operands.items[0]->shape;
    const Shape to = op_result(op)->shape;
    op_expect(op, from.rank == to.rank, "a result of the same rank");
    for (int axis = 0; axis < from.rank; axis++) {
        op_expect(op, may_be_equal(from.dims[axis], to.dims[axis]), "a result of the same extents");
    }
    view_rule(op);
}

static void subview_rule(Op *op) {
    op_dim(op, "offset");
    view_rule(op);
}

enum { VIEW = OP_IS_VIEW | OP_DECLARES_RESULT };

const OpDefinition op_reshape = {"reshape", 1, 1, 0, VIEW, reshape_rule, NULL};
const OpDefinition op_assume = {"assume", 1, 1, 0, VIEW, assume_rule, NULL};
const OpDefinition op_subview = {"subview", 1, 1, 0, VIEW, subview_rule, NULL};

/* A view of a view of the same kind is taken of the first operand. */
static Value *view(const OpDefinition *definition, Value *operand, Shape shape) {
    if (shape_equals(operand->shape, shape) && !operand->is_array) {
        return operand;
    }
    if (value_defined_by(operand, definition)) {
        return view(definition, operand->op->operands.items[0], shape);
    }
    Op *op = op_create(operand->module, definition);
    op_add_argument(op, operand);
    op_add_result(op, operand->element, shape);
    return op_finish(op);
}

Value *ir_reshape(Value *operand, Shape shape) {
    Module *module = operand->module;
    if (value_count(operand) != shape_count(module, shape)) {
        ir_require_equal(value_count(operand), shape_count(module, shape),
                         "the numbers of elements before and after a reshape");
    }
    return view(&op_reshape, operand, shape);
}

Value *ir_retype(Value *operand, Shape shape) {
    return view(&op_assume, operand, shape);
}

Value *ir_assume(Value *operand, Shape shape, const char *what) {
    Module *module = operand->module;
    bool may_suit = operand->shape.rank == shape.rank;
    for (int axis = 0; may_suit && axis < shape.rank; axis++) {
        may_suit = may_be_equal(operand->shape.dims[axis], shape.dims[axis]);
    }
    if (!may_suit) {
        module_fail(module, "%s must have the shape %s, but has %s", what,
                    shape_string(module, shape), shape_string(module, operand->shape));
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        if (operand->shape.dims[axis] != shape.dims[axis]) {
            ir_require_equal(operand->shape.dims[axis], shape.dims[axis],
                             string_printf(module->context,
                                           "the actual and expected extents of %s along axis %d",
                                           what, axis));
        }
    }
    return ir_retype(operand, shape);
}

Value *ir_assume_dim(Value *operand, int axis, const Dim *dim, const char *what) {
    if (axis < 0 || axis >= operand->shape.rank) {
        module_fail(operand->module, "%s has rank %d, so no axis %d", what, operand->shape.rank,
                    axis);
    }
    return ir_assume(operand, shape_with(operand->shape, axis, dim), what);
}

Value *ir_squeeze(Value *operand, unsigned axes) {
    Shape assumed = operand->shape;
    Shape squeezed = {0};
    for (int axis = 0; axis < assumed.rank; axis++) {
        if (axes >> axis & 1U) {
            assumed.dims[axis] = dim_constant(operand->module, 1);
        } else {
            squeezed = shape_append(squeezed, assumed.dims[axis]);
        }
    }
    return ir_reshape(ir_assume(operand, assumed, "the squeezed tensor"), squeezed);
}

Value *ir_unsqueeze(Value *operand, int axis) {
    return ir_reshape(operand,
                      shape_insert(operand->shape, axis, dim_constant(operand->module, 1)));
}

Value *ir_flatten(Value *operand) {
    return ir_reshape(operand, SHAPE(value_count(operand)));
}

Value *ir_subview(Value *operand, const Dim *offset, Shape shape) {
    if (dim_is(offset, 0) && value_count(operand) == shape_count(operand->module, shape)) {
        return ir_reshape(operand, shape);
    }
    Op *op = op_create(operand->module, &op_subview);
    op_add_argument(op, operand);
    op_set_dim(op, "offset", offset);
    op_add_result(op, operand->element, shape);
    return op_finish(op);
}
