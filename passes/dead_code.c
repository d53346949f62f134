/* Removes the ops that have no effect and that no output depends on, through a value or a symbol.
 * An `if` or a `while` that stays keeps all of its results. Writes to an array that is never read
 * have no effect. */
#include "passes/passes.h"

/* Marks the arrays that anything but a write uses. */
static void mark_read_arrays(Map *read, const Block *block) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        for (int i = op->definition == &op_array_write; i < op->operands.count; i++) {
            if (op->operands.items[i]->is_array) {
                map_put_pointer(read, op->operands.items[i]->op, op);
            }
        }
        EACH(b, op->blocks) {
            mark_read_arrays(read, op->blocks.items[b]);
        }
    }
    EACH(k, block->results) {
        if (block->results.items[k]->is_array) {
            map_put_pointer(read, block->results.items[k]->op, block);
        }
    }
}

static bool has_effect(const Map *live, const Op *op) {
    if (op->definition == &op_array_write) {
        const Op *creation = value_defined_by(op->operands.items[0], &op_array_create);
        return !creation || creation->attributes.count > 0 || map_get_pointer(live, creation);
    }
    EACH(b, op->blocks) {
        EACH(k, op->blocks.items[b]->ops) {
            if (has_effect(live, op->blocks.items[b]->ops.items[k])) {
                return true;
            }
        }
    }
    return op->definition->traits & OP_HAS_EFFECT;
}

static void mark_symbol(const Atom *symbol, void *live) {
    map_put_pointer(live, symbol->dim, symbol);
}

static void mark_value(Map *live, const Value *value) {
    map_put_pointer(live, value, value);
    for (int axis = 0; axis < value->shape.rank; axis++) {
        dim_visit_symbols(value->shape.dims[axis], mark_symbol, live);
    }
}

static bool is_live(const Map *live, const Op *op) {
    bool is_needed = false;
    EACH(k, op->results) {
        is_needed |= map_get_pointer(live, op->results.items[k]) != NULL;
    }
    EACH(k, op->symbols) {
        is_needed |= map_get_pointer(live, op->symbols.items[k]) != NULL;
    }
    return is_needed || has_effect(live, op);
}

/* Goes backwards, so that each op is met after all of its users. */
static void sweep(Map *live, Block *block) {
    EACH(k, block->results) {
        mark_value(live, block->results.items[k]);
    }
    int first_kept = block->ops.count;
    for (int k = block->ops.count - 1; k >= 0; k--) {
        Op *op = block->ops.items[k];
        if (!is_live(live, op)) {
            continue;
        }
        block->ops.items[--first_kept] = op;
        EACH(i, op->operands) {
            map_put_pointer(live, op->operands.items[i], op);
        }
        op_visit_symbols(op, mark_symbol, live);
        EACH(b, op->blocks) {
            sweep(live, op->blocks.items[b]);
        }
    }
    block->ops.count -= first_kept;
    EACH(k, block->ops) {
        block->ops.items[k] = block->ops.items[first_kept + k];
    }
}

void remove_dead_code(Module *module) {
    Map live = map_borrow(module->context);
    EACH(k, module->outputs) {
        const Port *port = &module->outputs.items[k];
        mark_value(&live, port->value);
        for (int level = 0; level < port->lod_levels; level++) {
            mark_value(&live, port->lod[level]);
        }
    }
    mark_read_arrays(&live, module->body);
    sweep(&live, module->body);
    map_give_back(&live);
}
