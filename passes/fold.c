/* Computes at build time whatever follows from constants alone: the terms of batch norms, tables
 * of anchors and positions, and packed weights. A result far larger than what it is made from is
 * left to run time, where it takes no room in the binary. So is whatever remains once the pass
 * has spent its allowance, which bounds the time and the memory that a small file can cost. */
#include "ir/fold.h"
#include "passes/passes.h"

enum { MOST_REPEATED_ELEMENTS = 1 << 12, MOST_GENERATED_ELEMENTS = 1 << 20 };
enum { BASE_ALLOWANCE = 128 << 20, ALLOWANCE_PER_WEIGHT_BYTE = 64 };

/* Whether every element is the same, or `op` merely repeats its operand. */
static bool only_repeats(const Op *op) {
    return op->definition == &op_broadcast ||
           (op->nests.count == 1 && op->nests.items[0].value->indices == 0);
}

static bool fold_op(Op *op, void *last_effort) {
    int64_t limit = only_repeats(op) ? MOST_REPEATED_ELEMENTS : MOST_GENERATED_ELEMENTS;
    EACH(k, op->operands) {
        if (!value_data(op->operands.items[k])) {
            return false;
        }
        /* Packing widens a single column to a panel. */
        limit += (only_repeats(op) ? 1 : PANEL_WIDTH) * value_count(op->operands.items[k])->most;
    }
    const int64_t usual_limit = op->module->fold_limit;
    const int64_t affordable =
        (*(const int64_t *)last_effort - op->module->fold_effort) / (int64_t)sizeof(Scalar);
    op->module->fold_limit = limit < affordable ? limit : affordable;
    Value *folded = op_fold(op);
    op->module->fold_limit = usual_limit;
    return folded && value_data(folded) && op_replace(op, folded);
}

static int64_t weight_bytes(const Block *block) {
    int64_t bytes = 0;
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        if (op->data && value_is_weight(op_result(op))) {
            bytes += value_bytes(op_result(op))->constant;
        }
        EACH(b, op->blocks) {
            bytes += weight_bytes(op->blocks.items[b]);
        }
    }
    return bytes;
}

void fold_constants(Module *module) {
    if (module->fold_allowance == 0) {
        module->fold_allowance =
            BASE_ALLOWANCE + ALLOWANCE_PER_WEIGHT_BYTE * weight_bytes(module->body);
    }
    int64_t last_effort = module->fold_effort + module->fold_allowance;
    module_rewrite(module, fold_op, &last_effort);
}
