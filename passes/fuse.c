/* Fuses loops with one another and with kernels, so that what lies between is never stored.
 * Everything must have been lowered. */
#include "passes/fuse.h"

static bool fuse_op(Op *op, void *changed) {
    if (op->definition != &op_loop) {
        return false;
    }
    Value *fused = inline_producers(op);
    fused = fused ? fused : join_epilogue(op);
    *(bool *)changed |= fused != NULL;
    return op_replace(op, fused);
}

/* A value with two users has one once they are fused, which the next round sees. */
void fuse_loops(Module *module) {
    const int64_t limit = module->fold_limit;
    module->fold_limit = -1;
    for (bool changed = true; changed;) {
        changed = false;
        module_rewrite(module, fuse_op, &changed);
        remove_dead_code(module);
    }
    module->fold_limit = limit;
}
