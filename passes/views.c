/* Turns each loop that copies an unbroken run of memory into a view of it. */
#include "passes/passes.h"

static bool replace_copy(Op *op, void *state) {
    (void)state;
    const Expr *load = op_map_value(op);
    if (!load || load->kind != EXPR_LOAD || expr_predicate(load)) {
        return false;
    }
    const Shape shape = op_result(op)->shape;
    const Dim *start =
        expr_as_dim(expr_subtract(index_flatten(op->module, expr_index(load), load->value->shape),
                                  index_flatten(op->module, index_of(shape), shape)));
    return start && start->indices == 0 && op_replace(op, ir_subview(load->value, start, shape));
}

void replace_copies(Module *module) {
    const int64_t limit = module->fold_limit;
    module->fold_limit = -1;
    module_rewrite(module, replace_copy, NULL);
    module->fold_limit = limit;
}
