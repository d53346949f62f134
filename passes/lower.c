/* Rewrites each op that has a lowering as loops. What remains is what the code generator knows:
 * constants, views, checks, loops, kernel calls, control flow and tensor arrays. */
#include "passes/passes.h"

static bool lower_op(Op *op, void *changed) {
    if (!op->definition->lower) {
        return false;
    }
    *(bool *)changed = true;
    return op_replace(op, op->definition->lower(op));
}

void lower_to_loops(Module *module) {
    /* A small loop over dimensions would otherwise fold back into the op that it came from. */
    const int64_t limit = module->fold_limit;
    module->fold_limit = -1;
    for (bool changed = true; changed;) {
        changed = false;
        module_rewrite(module, lower_op, &changed);
    }
    module->fold_limit = limit;
}
