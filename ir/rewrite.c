/* Walks a module on behalf of a pass, and keeps its use counts, names and origins in order. */
#include "ir/rewrite.h"

#include "ir/ops.h"
#include "support/text.h"

#include <assert.h>
#include <string.h>

/* An origin lists no more than this, however much is fused. */
enum { LONGEST_ORIGIN = 160 };

static void clear_uses(Values values) {
    EACH(k, values) {
        values.items[k]->uses = 0;
    }
}

static void add_uses(Values values, int change) {
    EACH(k, values) {
        values.items[k]->uses += change;
    }
}

static void count_in_block(Block *block) {
    clear_uses(block->arguments);
    EACH(k, block->ops) {
        Op *op = block->ops.items[k];
        op->block = block;
        add_uses(op->operands, 1);
        EACH(b, op->blocks) {
            op->blocks.items[b]->outer = block;
            count_in_block(op->blocks.items[b]);
        }
        clear_uses(op->results);
    }
    add_uses(block->results, 1);
}

static Values port_values(Module *module, Ports ports) {
    Values values = {0};
    EACH(k, ports) {
        PUSH(module->context, &values, ports.items[k].value);
        for (int level = 0; level < ports.items[k].lod_levels; level++) {
            PUSH(module->context, &values, ports.items[k].lod[level]);
        }
    }
    return values;
}

void module_count_uses(Module *module) {
    clear_uses(port_values(module, module->inputs));
    count_in_block(module->body);
    add_uses(port_values(module, module->outputs), 1);
}

static Value *resolve(Value *value) {
    while (value->replacement) {
        value = value->replacement;
    }
    return value;
}

static bool resolve_all(Values values) {
    bool changed = false;
    EACH(k, values) {
        changed |= values.items[k]->replacement != NULL;
        values.items[k] = resolve(values.items[k]);
    }
    return changed;
}

static const Expr *resolve_load(const Expr *expr, void *state) {
    (void)state;
    return expr->kind == EXPR_LOAD && expr->value->replacement
               ? expr_load_if(expr_predicate(expr), resolve(expr->value), expr_index(expr))
               : expr;
}

static void resolve_operands(Op *op) {
    if (!resolve_all(op->operands) || op->nests.count == 0) {
        return;
    }
    const Nests nests = op->nests;
    add_uses(op->operands, -1);
    op->nests = (Nests){0};
    op->operands.count = op->argument_count;
    EACH(k, nests) {
        op_add_nest(op, nest_rewrite(&nests.items[k], resolve_load, NULL));
    }
    add_uses(op->operands, 1);
}

static bool is_unused(const Op *op) {
    return op && op->results.count == 1 && op_result(op)->uses == 0 && op->blocks.count == 0;
}

/* Takes back the uses of `op`, and of each op that thereby loses its last. */
static void release(Op *op) {
    Ops pending = {0};
    PUSH(op->module->context, &pending, op);
    while (pending.count > 0) {
        const Op *released = pending.items[--pending.count];
        EACH(k, released->operands) {
            Value *operand = released->operands.items[k];
            if (--operand->uses == 0 && is_unused(operand->op)) {
                PUSH(op->module->context, &pending, operand->op);
            }
        }
    }
}

/* Counts the uses of the block's ops from `first` on, which a rewriter has just built. */
static void admit(Block *block, int first) {
    for (int k = block->ops.count - 1; k >= first; k--) {
        Op *op = block->ops.items[k];
        op->block = block;
        add_uses(op->operands, !is_unused(op));
    }
}

static void rewrite_block(Module *module, Block *block, Rewriter *rewrite, void *state) {
    const Block old = *block;
    block->ops = (Ops){0};
    Block *outer = module_enter(module, block);
    EACH(k, old.ops) {
        Op *op = old.ops.items[k];
        resolve_operands(op);
        EACH(b, op->blocks) {
            rewrite_block(module, op->blocks.items[b], rewrite, state);
        }
        const int first = block->ops.count;
        module->origin = op->origin;
        const bool is_dropped = rewrite(op, state);
        admit(block, first);
        if (is_dropped) {
            release(op);
        } else {
            PUSH(module->context, &block->ops, op);
        }
    }
    resolve_all(block->results);
    module_enter(module, outer);
}

void module_rewrite(Module *module, Rewriter *rewrite, void *state) {
    module_count_uses(module);
    rewrite_block(module, module->body, rewrite, state);
    module->origin = NULL;
    EACH(k, module->outputs) {
        Port *port = &module->outputs.items[k];
        port->value = resolve(port->value);
        for (int level = 0; level < port->lod_levels; level++) {
            port->lod[level] = resolve(port->lod[level]);
        }
    }
}

/* The name also goes to what a new view or transposition was taken of, as that does the work. */
static void pass_name_on(const char *name, Value *value) {
    for (; value->op && !value->op->block; value = value->op->operands.items[0]) {
        value->name = name;
        if (!(value->op->definition->traits & OP_IS_VIEW) &&
            value->op->definition != &op_transpose) {
            return;
        }
    }
    value->name = value->name ? value->name : name;
}

void value_replace(Value *value, Value *replacement) {
    assert(value != replacement && value_same_type(value, replacement));
    if (value->name) {
        pass_name_on(value->name, replacement);
    }
    replacement->uses += value->uses;
    value->uses = 0;
    value->replacement = replacement;
}

bool op_replace(Op *op, Value *replacement) {
    if (replacement) {
        value_replace(op_result(op), replacement);
    }
    return replacement != NULL;
}

Op *value_sole_producer(Value *value, const Op *user) {
    for (; value->op && value->uses == 1; value = value->op->operands.items[0]) {
        if (value_before_reshapes(value) == value) {
            return value->op->block == user->block ? value->op : NULL;
        }
    }
    return NULL;
}

Op *op_create_like(const Op *op) {
    Op *copy = op_create(op->module, op->definition);
    copy->function = op->function;
    EACH(k, op->attributes) {
        PUSH(op->module->context, &copy->attributes, op->attributes.items[k]);
    }
    return copy;
}

static bool lists(const char *origin, const char *name, size_t length) {
    for (const char *at = origin; at; at = strstr(at, " + ") ? strstr(at, " + ") + 3 : NULL) {
        if (strncmp(at, name, length) == 0 && (at[length] == '\0' || at[length] == ' ')) {
            return true;
        }
    }
    return false;
}

void module_add_origin(Module *module, const Op *earlier) {
    if (!earlier->origin) {
        return;
    }
    Text text = {.context = module->context};
    text_append(&text, earlier->origin);
    for (const char *name = module->origin; name && text.length < LONGEST_ORIGIN;) {
        const char *separator = strstr(name, " + ");
        const size_t length = separator ? (size_t)(separator - name) : strlen(name);
        if (!lists(earlier->origin, name, length)) {
            text_append(&text, " + ");
            text_append_bytes(&text, name, length);
        }
        name = separator ? separator + 3 : NULL;
    }
    module->origin = text_string(&text);
}
