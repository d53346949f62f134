/* Peels the bias, the residual and the clamp off an epilogue, from the kernel's result outwards. */
#include "codegen/epilogue.h"

#include <math.h>

typedef struct Peeler {
    Exprs nodes;
    const Expr *self;
    const Expr *done; /* the node that the kernel computes by itself */
} Peeler;

/* The only node that uses what is done, if it applies `function` to that and something else. */
static const Expr *next_node(const Peeler *peeler, Function function) {
    const Expr *user = NULL;
    int uses = 0;
    EACH(n, peeler->nodes) {
        EACH(k, *peeler->nodes.items[n]) {
            if (peeler->nodes.items[n]->operands[k] == peeler->done) {
                user = peeler->nodes.items[n];
                uses++;
            }
        }
    }
    return uses == 1 && user->kind == EXPR_APPLY && user->function == function ? user : NULL;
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
    flat->nest = nest_rewrite(&flat->nest, skip_done, &peeler);
    epilogue.rest = flat->nest.value == self ? NULL : flat;
    return epilogue;
}
