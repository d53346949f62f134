/* Turns the ops that have kernels into calls of them, with their weights packed. */
#include "passes/kernels.h"

Value *finish_with_epilogue(Op *call, Shape shape) {
    Module *module = call->module;
    const Shape matrix = SHAPE(shape_count(module, shape_part(shape, 0, shape.rank - 1)),
                               shape.dims[shape.rank - 1]);
    op_add_result(call, ELEMENT_F32, shape);
    op_add_nest(call, nest_map(matrix, expr_self(module, ELEMENT_F32, 2, index_of(matrix))));
    return op_finish(call);
}

/* For a kernel that has the op's name, operands and attributes, and works along the last axis. */
static Value *select_by_rows(const Op *op) {
    const Shape shape = op_result(op)->shape;
    Op *call = ir_call(op->module, op->definition->name);
    EACH(k, op->operands) {
        op_add_argument(call, op->operands.items[k]);
    }
    op_set_dim(call, "rows", shape_count(op->module, shape_part(shape, 0, shape.rank - 1)));
    op_set_dim(call, "columns", shape.dims[shape.rank - 1]);
    EACH(k, op->attributes) {
        PUSH(op->module->context, &call->attributes, op->attributes.items[k]);
    }
    op_add_result(call, ELEMENT_F32, shape);
    return op_finish(call);
}

/* Whether a loop over `value` could compute it on the way, and so never store it. */
static bool could_fuse(Value *value) {
    const Op *op = value_before_reshapes(value)->op;
    return op && op_result(op)->uses == 1 &&
           (op->definition == &op_elementwise || op->definition == &op_loop ||
            op->definition == &op_transpose || op->definition->traits & OP_MOVES_DATA);
}

static Value *select_sum(const Op *op) {
    enum { FEWEST_ELEMENTS = 256, SHORTEST = 8 };
    Value *operand = op->operands.items[0];
    const Shape shape = operand->shape;
    const unsigned axes = op_reduced_axes(op);
    if (op->function != FUNCTION_ADD || axes == 0 || shape_estimate(shape) < FEWEST_ELEMENTS) {
        return NULL;
    }
    const int first = __builtin_ctz(axes);
    const int end = first + __builtin_popcount(axes);
    const bool is_map = shape.rank == 4 && axes == 6U; /* the positions of a feature map */
    const Dim *length = shape_count(op->module, shape_part(shape, first, end));
    if (axes >> end != 0 || length->most < SHORTEST || (could_fuse(operand) && !is_map)) {
        return NULL;
    }
    Op *call = ir_call(op->module, "sum");
    op_add_argument(call, operand);
    op_set_dim(call, "outer", shape_count(op->module, shape_part(shape, 0, first)));
    op_set_dim(call, "length", length);
    op_set_dim(call, "inner", shape_count(op->module, shape_part(shape, end, shape.rank)));
    op_add_result(call, ELEMENT_F32, op_result(op)->shape);
    return op_finish(call);
}

static bool is_f32(const Op *op) {
    return op->results.count == 1 && op_result(op)->element == ELEMENT_F32;
}

static bool select_transposed_product(Op *op, void *state) {
    (void)state;
    return op->definition == &op_transpose && is_f32(op) &&
           value_defined_by(op->operands.items[0], &op_matmul) &&
           op->operands.items[0]->uses == 1 && op->operands.items[0]->op->block == op->block &&
           op_replace(op, select_matmul(op));
}

static bool select_kernel(Op *op, void *state) {
    static const struct {
        const OpDefinition *definition;
        Value *(*select)(const Op *op);
    } selectors[] = {{&op_conv, select_conv},          {&op_pool, select_pool},
                     {&op_matmul, select_matmul},      {&op_softmax, select_by_rows},
                     {&op_layer_norm, select_by_rows}, {&op_reduce, select_sum}};
    (void)state;
    /* A device does better to fuse these as loops. */
    if (op->module->target == TARGET_CUDA &&
        (op->definition == &op_pool || op->definition == &op_reduce)) {
        return false;
    }
    for (size_t k = 0; k < COUNT_OF(selectors); k++) {
        if (op->definition == selectors[k].definition && is_f32(op)) {
            return op_replace(op, selectors[k].select(op));
        }
    }
    return op->module->target == TARGET_HOSTED && op_replace(op, select_integer(op));
}

void select_kernels(Module *module) {
    module_rewrite(module, select_transposed_product, NULL);
    remove_dead_code(module);
    module_rewrite(module, select_kernel, NULL);
}
