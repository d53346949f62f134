/* Hands large products with constant weights to a BLAS, under --blas. Their weights go from panels
 * back to plain rows, which the packing pass then computes. Epilogues stay as they are. */
#include "passes/passes.h"

#include "support/text.h"

/* Below these, packing the operands anew on each call costs a BLAS more than the product does. */
enum { LEAST_ROWS = 32, LEAST_SIDE = 128 };

static bool hand_over(Op *op, void *state) {
    (void)state;
    if (op->definition != &op_call || !string_equals(op_string(op, "kernel"), "gemm") ||
        op_dim(op, "rows")->most < LEAST_ROWS || op_dim(op, "depth")->least < LEAST_SIDE ||
        op_dim(op, "columns")->least < LEAST_SIDE) {
        return false;
    }
    Value *rows = ir_move_axis(op->operands.items[1], 0, 1);
    Op *call = ir_call(op->module, "blas_gemm");
    op_add_argument(call, op->operands.items[0]);
    op_add_argument(call, rows);
    static const char *const extents[] = {"rows", "depth", "columns"};
    for (size_t i = 0; i < COUNT_OF(extents); i++) {
        op_set_dim(call, extents[i], op_dim(op, extents[i]));
    }
    op_add_result(call, ELEMENT_F32, op_result(op)->shape);
    op_add_nest(call, op->nests.items[0]);
    return op_replace(op, op_finish(call));
}

void select_blas(Module *module) {
    module_rewrite(module, hand_over, NULL);
}
