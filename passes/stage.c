/* Orders a training step so that it can change its variables in place, and still fail cleanly.
 *
 * An op that computes a variable's next value from its present one moves below the commit, where
 * the planner lets it overwrite the variable. So does all that follows from it, provided that none
 * of that can fail. Any other next value is computed before the commit, and copied by its store.
 * Everything must have been lowered. */
#include "passes/passes.h"

typedef struct Stager {
    Module *module;
    Map destinations; /* by value: the variable that it is stored to */
    Map stored;       /* the variables that have a store */
    Map is_needed_early;
} Stager;

static bool cannot_fail(const Op *op) {
    return op->definition == &op_loop || op->definition->traits & OP_IS_VIEW ||
           op_updated_count(op) > 0;
}

static bool has_any(const Map *set, Values values) {
    EACH(k, values) {
        if (map_get_pointer(set, values.items[k])) {
            return true;
        }
    }
    return false;
}

static void add_all(Map *set, Values values) {
    EACH(k, values) {
        map_put_pointer(set, values.items[k], set);
    }
}

static void need_early(Stager *stager, const Op *op) {
    add_all(&stager->is_needed_early, op->operands);
    EACH(b, op->blocks) {
        const Block *block = op->blocks.items[b];
        add_all(&stager->is_needed_early, block->results);
        EACH(k, block->ops) {
            need_early(stager, block->ops.items[k]);
        }
    }
}

static bool may_wait(const Stager *stager, const Op *op) {
    return cannot_fail(op) && !has_any(&stager->is_needed_early, op->results);
}

static bool updates_variable(const Stager *stager, const Op *op) {
    EACH(r, op->results) {
        const Value *variable = map_get_pointer(&stager->destinations, op->results.items[r]);
        for (int k = 0; variable && k < op->operands.count; k++) {
            if (value_storage(op->operands.items[k]) == variable) {
                return true;
            }
        }
    }
    return false;
}

/* A value that outlives the stores must not be the old contents of a variable. */
static void detach(const Stager *stager, Value **value) {
    if (map_get_pointer(&stager->stored, value_storage(*value))) {
        const char *name = (*value)->name;
        *value = ir_generate((*value)->shape, expr_load(*value, index_of((*value)->shape)));
        (*value)->name = name;
    }
}

static void detach_survivors(const Stager *stager, Ops ending) {
    EACH(k, ending) {
        if (ending.items[k]->definition == &op_store) {
            detach(stager, &ending.items[k]->operands.items[1]);
        }
    }
    EACH(k, stager->module->outputs) {
        Port *port = &stager->module->outputs.items[k];
        detach(stager, &port->value);
        for (int level = 0; level < port->lod_levels; level++) {
            detach(stager, &port->lod[level]);
        }
    }
}

/* The results of an exchange may be the memory of its operands. */
static void detach_exchanged(const Stager *stager, Block *body) {
    const Ops ops = body->ops;
    body->ops = (Ops){0};
    EACH(k, ops) {
        Op *op = ops.items[k];
        for (int i = 0; op->definition == &op_exchange && i < op->results.count; i++) {
            detach(stager, &op->operands.items[i]);
        }
        PUSH(op->module->context, &body->ops, op);
    }
}

/* Takes the ops that go below the commit out of the body. */
static Ops remove_late_ops(Stager *stager, Block *body) {
    Context *context = stager->module->context;
    for (int k = body->ops.count - 1; k >= 0; k--) {
        if (!may_wait(stager, body->ops.items[k])) {
            need_early(stager, body->ops.items[k]);
        }
    }
    Ops late = {0};
    Map is_late = {.context = context};
    int kept = 0;
    EACH(k, body->ops) {
        Op *op = body->ops.items[k];
        if (may_wait(stager, op) &&
            (has_any(&is_late, op->operands) || updates_variable(stager, op))) {
            add_all(&is_late, op->results);
            PUSH(context, &late, op);
        } else {
            body->ops.items[kept++] = op;
        }
    }
    body->ops.count = kept;
    return late;
}

static void append(Module *module, Ops ops) {
    EACH(k, ops) {
        PUSH(module->context, &module->body->ops, ops.items[k]);
    }
}

void stage_updates(Module *module) {
    Context *context = module->context;
    Block *body = module->body;
    const int position = module_commit_position(module);
    if (position < 0) {
        return;
    }
    Stager stager = {module, {.context = context}, {.context = context}, {.context = context}};
    Op *commit = body->ops.items[position];
    Ops stores = {0};
    int kept = 0;
    EACH(k, body->ops) {
        Op *op = body->ops.items[k];
        if (op->definition == &op_store) {
            Value *variable = op->operands.items[0];
            map_put_pointer(&stager.stored, variable, op);
            map_put_pointer(&stager.destinations, value_before_reshapes(op->operands.items[1]),
                            variable);
            PUSH(context, &stores, op);
        } else if (op != commit) {
            body->ops.items[kept++] = op;
        }
    }
    body->ops.count = kept;
    module_enter(module, body);
    detach_exchanged(&stager, body);
    const Ops late = remove_late_ops(&stager, body);
    detach_survivors(&stager, stores);
    PUSH(context, &body->ops, commit);
    append(module, late);
    append(module, stores);
}
