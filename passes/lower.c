/* Rewrites each op that has a lowering as loops. What remains is what the code generator knows:
 * constants, views, checks, loops, kernel calls, control flow and tensor arrays. A reduction of a
 * few items is written out, so that the loop around it can vectorise. */
#include "ir/flat_nest.h"
#include "passes/passes.h"

enum { MOST_UNROLLED_NODES = 48 };

typedef struct Turn {
    const Atom *counter;
    const Dim *number;
} Turn;

static const Dim *counter_at(const Atom *atom, void *state) {
    const Turn *turn = state;
    return atom == turn->counter ? turn->number : NULL;
}

static const Expr *item_at(const Expr *expr, void *turn) {
    return expr->kind == EXPR_DIM ? expr_dim(dim_substitute(expr->dim, counter_at, turn)) : expr;
}

static const Expr *unroll(const Expr *expr, void *changed) {
    if (expr->kind != EXPR_REDUCE || expr->operands[2]->has_reduce) {
        return expr;
    }
    const Dim *begin = expr_as_dim(expr->operands[0]);
    const Dim *end = expr_as_dim(expr->operands[1]);
    if (!begin || !end || !dim_is(begin, 0) || !dim_is_constant(end) || end->constant < 1 ||
        end->constant > MOST_UNROLLED ||
        nest_nodes(&(Nest){.value = expr}).count > MOST_UNROLLED_NODES) {
        return expr;
    }
    const bool keeps_nan = element_is_float(expr->element) &&
                           (expr->function == FUNCTION_MIN || expr->function == FUNCTION_MAX);
    const Expr *total = NULL;
    for (int64_t k = 0; k < end->constant; k++) {
        Turn turn = {dim_as_atom(expr->dim), dim_constant(expr->module, k)};
        const Expr *item = expr_rewrite(expr->operands[2], item_at, &turn);
        total = total ? expr_binary(expr->function, total, item) : item;
        total = keeps_nan && k > 0 ? expr_select(expr_equal(item, item), total, item) : total;
    }
    *(bool *)changed = true;
    return total;
}

static Value *unroll_reductions(const Op *loop) {
    bool changed = false;
    Nests nests = {0};
    EACH(k, loop->nests) {
        const Nest *nest = &loop->nests.items[k];
        PUSH(loop->module->context, &nests,
             nest->value->has_reduce ? nest_rewrite(nest, unroll, &changed) : *nest);
    }
    const Value *result = op_result(loop);
    return changed ? ir_loop(result->element, result->shape, nests.items, nests.count) : NULL;
}

static bool unroll_op(Op *op, void *state) {
    (void)state;
    return op->definition == &op_loop && op_replace(op, unroll_reductions(op));
}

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
    module_rewrite(module, unroll_op, NULL);
    module->fold_limit = limit;
}
