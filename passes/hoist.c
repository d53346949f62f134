/* Moves what each turn of a `while` would compute alike to before it. Checks stay inside, since a
 * loop that never runs must not fail, and so does whatever might rely on one of them. */
#include "passes/passes.h"

typedef struct Hoister {
    Map pinned; /* the values and symbols that vary, or that a check in the body vouches for */
    bool meets_pinned;
} Hoister;

static void test_symbol(const Atom *symbol, void *state) {
    Hoister *hoister = state;
    hoister->meets_pinned |= map_get_pointer(&hoister->pinned, symbol->dim) != NULL;
}

static void pin_symbol(const Atom *symbol, void *pinned) {
    map_put_pointer(pinned, symbol->dim, symbol);
}

static void pin_definitions(Map *pinned, Values values, Dims symbols) {
    EACH(k, values) {
        map_put_pointer(pinned, values.items[k], pinned);
    }
    EACH(k, symbols) {
        map_put_pointer(pinned, symbols.items[k], pinned);
    }
}

static bool is_invariant(Hoister *hoister, const Op *op) {
    hoister->meets_pinned = false;
    EACH(k, op->operands) {
        Value *operand = op->operands.items[k];
        hoister->meets_pinned |= map_get_pointer(&hoister->pinned, operand) != NULL;
    }
    op_visit_symbols(op, test_symbol, hoister);
    return !hoister->meets_pinned;
}

static bool hoist_from(Op *loop, void *state) {
    (void)state;
    if (loop->definition != &op_while) {
        return false;
    }
    Block *body = loop->blocks.items[0];
    Hoister hoister = {.pinned = {.context = loop->module->context}};
    pin_definitions(&hoister.pinned, body->arguments, loop->symbols);
    int kept = 0;
    bool may_hoist = true;
    EACH(k, body->ops) {
        Op *op = body->ops.items[k];
        const bool invariant = is_invariant(&hoister, op);
        if (may_hoist && invariant &&
            !(op->definition->traits & (OP_HAS_EFFECT | OP_READS_STATE))) {
            PUSH(loop->module->context, &loop->block->ops, op);
            continue;
        }
        body->ops.items[kept++] = op;
        pin_definitions(&hoister.pinned, op->results, op->symbols);
        if (op->definition == &op_require && invariant) {
            op_visit_symbols(op, pin_symbol, &hoister.pinned);
        }
        /* It may vouch for more than its operand, such as whatever that was computed from. */
        may_hoist &= op->definition != &op_check_range || !invariant;
    }
    body->ops.count = kept;
    return false;
}

void hoist_invariants(Module *module) {
    module_rewrite(module, hoist_from, NULL);
}
