/* Matrix products, softmax and layer norm. Kernels compute them in f32; the forms here define
 * them, and serve the other types and the evaluator. */
#include "ir/ops.h"

/* The right operand is one matrix, or has the rank of the left. */
static void matmul_rule(Op *op) {
    const Value *left = op->operands.items[0];
    const Value *right = op->operands.items[1];
    const int rank = left->shape.rank;
    op_expect(op, rank >= 2 && (right->shape.rank == 2 || right->shape.rank == rank), "matrices");
    op_expect(op, left->element == right->element, "one element type");
    op_expect(op, left->shape.dims[rank - 1] == right->shape.dims[right->shape.rank - 2],
              "as many columns on the left as rows on the right");
    Shape shape = shape_with(left->shape, rank - 1, right->shape.dims[right->shape.rank - 1]);
    for (int axis = 0; axis < right->shape.rank - 2; axis++) {
        const Dim *dim = right->shape.dims[axis];
        shape.dims[axis] = dim_is(shape.dims[axis], 1) ? dim : shape.dims[axis];
        op_expect(op, dim == shape.dims[axis] || dim_is(dim, 1), "batches that broadcast");
    }
    op_infer_result(op, left->element, shape);
}

static Value *lower_matmul(const Op *op) {
    Value *left = op->operands.items[0];
    Value *right = op->operands.items[1];
    const Shape shape = op_result(op)->shape;
    const int last = shape.rank - 1;
    const Index index = index_of(shape);
    const Expr *k = expr_counter(left->shape.dims[last]);
    const Index on_right =
        right->shape.rank == 2 ? (Index){{k, index.at[last]}} : index_with(index, last - 1, k);
    const Expr *product = expr_multiply(expr_load_broadcast(left, index_with(index, last, k)),
                                        expr_load_broadcast(right, on_right));
    return ir_generate(shape, expr_reduce(FUNCTION_ADD, k, product));
}

const OpDefinition op_matmul = {"matmul", 2, 1, 0, 0, matmul_rule, lower_matmul};

Value *ir_matmul(Value *left, Value *right) {
    Module *module = left->module;
    if (left->shape.rank < 2 || right->shape.rank < 2) {
        module_fail(module, "%s and %s are not matrices", value_type_string(left),
                    value_type_string(right));
    }
    const Element element = left->element > right->element ? left->element : right->element;
    const Dim *depth = ir_require_equal(left->shape.dims[left->shape.rank - 1],
                                        right->shape.dims[right->shape.rank - 2],
                                        "the columns of the left matrix and the rows of the right");
    left = ir_retype(ir_cast(left, element), shape_with(left->shape, left->shape.rank - 1, depth));
    right =
        ir_retype(ir_cast(right, element), shape_with(right->shape, right->shape.rank - 2, depth));
    Value *operands[] = {left, right};
    if (right->shape.rank > 2) {
        ir_unify(operands, 2, 2);
    }
    Op *op = op_create(module, &op_matmul);
    op_add_argument(op, operands[0]);
    op_add_argument(op, operands[1]);
    return op_finish(op);
}

static void rows_rule(Op *op) {
    const Value *input = op->operands.items[0];
    op_expect(op, input->shape.rank > 0 && element_is_float(input->element), "rows of reals");
    op_infer_result(op, input->element, input->shape);
}

static Value *lower_softmax(const Op *op) {
    Value *input = op->operands.items[0];
    const unsigned last = 1U << (input->shape.rank - 1);
    Value *shifted = ir_subtract(input, ir_reduce(FUNCTION_MAX, input, last));
    Value *powers = ir_unary(FUNCTION_EXP, ir_max(shifted, ir_like(input, -64)));
    return ir_divide(powers, ir_reduce(FUNCTION_ADD, powers, last));
}

const OpDefinition op_softmax = {"softmax", 1, 1, 0, 0, rows_rule, lower_softmax};

Value *ir_softmax(Value *input) {
    Op *op = op_create(input->module, &op_softmax);
    op_add_argument(op, input);
    return op_finish(op);
}

static void layer_norm_rule(Op *op) {
    rows_rule(op);
    const Value *input = op->operands.items[0];
    const Value row = {.element = input->element,
                       .shape = SHAPE(input->shape.dims[input->shape.rank - 1])};
    op_expect(op,
              value_same_type(op->operands.items[1], &row) &&
                  value_same_type(op->operands.items[2], &row),
              "a scale and a bias for each column");
    op_real(op, "epsilon");
}

static Value *lower_layer_norm(const Op *op) {
    Value *input = op->operands.items[0];
    const unsigned last = 1U << (input->shape.rank - 1);
    Value *centred = ir_subtract(input, ir_mean(input, last));
    Value *variance = ir_mean(ir_multiply(centred, centred), last);
    Value *deviation = ir_unary(FUNCTION_SQRT, ir_plus(variance, op_real(op, "epsilon")));
    return ir_add(ir_multiply(ir_divide(centred, deviation), op->operands.items[1]),
                  op->operands.items[2]);
}

const OpDefinition op_layer_norm = {"layer_norm", 3, 1, 0, 0, layer_norm_rule, lower_layer_norm};

Value *ir_layer_norm(Value *input, Value *scale, Value *bias, double epsilon) {
    Op *op = op_create(input->module, &op_layer_norm);
    op_expect(op, input->shape.rank > 0 && scale->shape.rank == 1, "rows, and a vector of scales");
    const int last = input->shape.rank - 1;
    const Dim *columns = ir_require_equal(input->shape.dims[last], scale->shape.dims[0],
                                          "the lengths of a row and of the scale");
    op_add_argument(op, ir_retype(input, shape_with(input->shape, last, columns)));
    op_add_argument(op, ir_retype(ir_cast(scale, input->element), SHAPE(columns)));
    op_add_argument(op, ir_assume(ir_cast(bias, input->element), SHAPE(columns), "the bias"));
    op_set_real(op, "epsilon", epsilon);
    return op_finish(op);
}
