/* Peels what kernels do in registers off an epilogue, from the kernel's result outwards. */
#include "codegen/epilogue.h"

#include <math.h>

typedef struct Peeler {
    Exprs nodes;
    const Expr *self;
    const Expr *done; /* the node that the kernel computes by itself */
} Peeler;

typedef struct Uses {
    int count;
    const Expr *last;
} Uses;

static Uses uses_of(const Peeler *peeler, const Expr *node) {
    Uses uses = {0};
    EACH(n, peeler->nodes) {
        EACH(k, *peeler->nodes.items[n]) {
            if (peeler->nodes.items[n]->operands[k] == node) {
                uses = (Uses){uses.count + 1, peeler->nodes.items[n]};
            }
        }
    }
    return uses;
}

/* The only node that uses what is done, if it applies `function` to that and something else. */
static const Expr *next_node(const Peeler *peeler, Function function) {
    const Uses uses = uses_of(peeler, peeler->done);
    return uses.count == 1 && uses.last->kind == EXPR_APPLY && uses.last->function == function
               ? uses.last
               : NULL;
}

static const FlatOperand *peel_addend(Peeler *peeler, const FlatNest *flat, const Expr *subscript) {
    const Expr *sum = next_node(peeler, FUNCTION_ADD);
    const Expr *addend = sum ? sum->operands[sum->operands[0] == peeler->done] : NULL;
    for (int k = 0; addend && k < flat->operands.count; k++) {
        if (addend == LOAD(flat->operands.items[k].flat, subscript)) {
            peeler->done = sum;
            return &flat->operands.items[k];
        }
    }
    return NULL;
}

static const Expr *peel_bound(Peeler *peeler, Function function) {
    const Expr *bounded = next_node(peeler, function);
    if (!bounded || bounded->operands[1]->kind != EXPR_CONSTANT ||
        isnan(bounded->operands[1]->constant.real)) {
        return NULL;
    }
    peeler->done = bounded;
    return bounded->operands[1];
}

/* Matches x * clamp(x + 3, 0, 6) * (1 / 6), if nothing else needs x or a step on the way. */
static bool peel_hard_swish(Peeler *peeler) {
    enum { STEPS = 5 };
    const Expr *x = peeler->done;
    const Expr *steps[STEPS] = {expr_plus(x, 3)};
    steps[1] = expr_max(steps[0], expr_like(x, 0));
    steps[2] = expr_min(steps[1], expr_like(x, 6));
    steps[3] = expr_multiply(x, steps[2]);
    steps[4] = expr_times(steps[3], 1.0 / 6);
    for (int k = 0; k + 1 < STEPS; k++) {
        const Uses uses = uses_of(peeler, steps[k]);
        if (uses.count != 1 || uses.last != steps[k + 1]) {
            return false;
        }
    }
    if (uses_of(peeler, x).count != 2) {
        return false;
    }
    peeler->done = steps[STEPS - 1];
    return true;
}

static const Expr *skip_done(const Expr *expr, void *state) {
    const Peeler *peeler = state;
    return expr == peeler->done ? peeler->self : expr;
}

Epilogue epilogue_split(const Nest *nest) {
    Module *module = nest->value->module;
    FlatNest *flat = NEW(module->context, FlatNest);
    *flat = flat_nest_of_epilogue(nest);
    const Index index = index_of(nest->extents);
    const Expr *self = expr_self(module, ELEMENT_F32, 2, index);
    Peeler peeler = {nest_nodes(&flat->nest), self, self};
    Epilogue epilogue = {.bias = peel_addend(&peeler, flat, index.at[1])};
    epilogue.residual = peel_addend(&peeler, flat, index_flatten(module, index, nest->extents));
    epilogue.low = peel_bound(&peeler, FUNCTION_MAX);
    epilogue.high = peel_bound(&peeler, FUNCTION_MIN);
    epilogue.hard_swish = peel_hard_swish(&peeler);
    flat->nest = nest_rewrite(&flat->nest, skip_done, &peeler);
    epilogue.rest = flat->nest.value == self ? NULL : flat;
    return epilogue;
}
