/* Computes at build time whatever follows from constants alone: the terms of batch norms, tables
 * of anchors and positions, and packed weights. A result far larger than what it is made from is
 * left to run time, where it takes no room in the binary. */
#include "ir/fold.h"
#include "passes/passes.h"

enum { MOST_REPEATED_ELEMENTS = 1 << 12, MOST_GENERATED_ELEMENTS = 1 << 20 };

/* Whether every element is the same, or `op` merely repeats its operand. */
static bool only_repeats(const Op *op) {
    return op->definition == &op_broadcast ||
           (op->nests.count == 1 && op->nests.items[0].value->indices == 0);
}

static bool fold_op(Op *op, void *state) {
    (void)state;
    int64_t limit = only_repeats(op) ? MOST_REPEATED_ELEMENTS : MOST_GENERATED_ELEMENTS;
    EACH(k, op->operands) {
        if (!value_data(op->operands.items[k])) {
            return false;
        }
        /* Packing widens a single column to a panel. */
        limit += (only_repeats(op) ? 1 : PANEL_WIDTH) * value_count(op->operands.items[k])->most;
    }
    const int64_t usual_limit = op->module->fold_limit;
    op->module->fold_limit = limit;
    Value *folded = op_fold(op);
    op->module->fold_limit = usual_limit;
    return folded && value_data(folded) && op_replace(op, folded);
}

void fold_constants(Module *module) {
    module_rewrite(module, fold_op, NULL);
}
