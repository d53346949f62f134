/* Moves each check of sizes up to where its symbols are defined, within its block. A run with
 * unsuitable inputs thus fails before any work, and before memory is reserved by sizes that make
 * no sense. The checks keep their order, as the first to fail tells the cause best. */
#include "passes/passes.h"

typedef struct Placement {
    Map followers; /* of each symbol of the block: the checks that follow its definition */
    Ops *latest;
} Placement;

static void note_symbol(const Atom *symbol, void *state) {
    Placement *placement = state;
    Ops *followers = map_get_pointer(&placement->followers, symbol->dim);
    placement->latest = followers && followers > placement->latest ? followers : placement->latest;
}

static void hoist_in_block(Context *context, Block *block) {
    /* Entry k holds the checks that go before op k. */
    Ops *before = NEW_ARRAY(context, Ops, block->ops.count + 1);
    Placement placement = {.followers = {.context = context}};
    EACH(k, block->ops) {
        Op *op = block->ops.items[k];
        if (op->definition == &op_require) {
            placement.latest = before;
            op_visit_symbols(op, note_symbol, &placement);
            PUSH(context, placement.latest, op);
        }
        EACH(s, op->symbols) {
            map_put_pointer(&placement.followers, op->symbols.items[s], &before[k + 1]);
        }
        EACH(b, op->blocks) {
            hoist_in_block(context, op->blocks.items[b]);
        }
    }
    const Block old = *block;
    block->ops = (Ops){0};
    EACH(k, old.ops) {
        EACH(c, before[k]) {
            PUSH(context, &block->ops, before[k].items[c]);
        }
        if (old.ops.items[k]->definition != &op_require) {
            PUSH(context, &block->ops, old.ops.items[k]);
        }
    }
}

void hoist_checks(Module *module) {
    hoist_in_block(module->context, module->body);
}
