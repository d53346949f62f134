/* Replaces a backward part that goes through loops or branches by one `gradients` op. */
#include "frontend/backward.h"

#include <string.h>

enum { ROLE_BACKWARD = 1 };

static bool is_backward(const SourceOp *op) {
    const SourceAttribute *role = source_find_attribute(op, "op_role");
    return role && role->integers.count > 0 && role->integers.items[0] & ROLE_BACKWARD;
}

/* Whether an op carries gradients through scopes or tensor arrays. */
static bool needs_restating(const SourceBlock *block, const SourceOp *op) {
    bool needs = false;
    EACH(i, op->attributes) {
        needs |= op->attributes.items[i].kind == SOURCE_BLOCKS;
    }
    EACH(i, op->outputs) {
        EACH(k, op->outputs.items[i].variables) {
            const SourceVariable *variable =
                source_find_variable(block, op->outputs.items[i].variables.items[k]);
            needs |= variable && variable->kind == SOURCE_TENSOR_ARRAY;
        }
    }
    return is_backward(op) && (needs || string_equals(op->type, "reorder_lod_tensor_by_rank_grad"));
}

/* Notes each variable that has a gradient in these slots. */
static void note_primals(Map *primals, const SourceSlots *slots) {
    EACH(i, *slots) {
        EACH(k, slots->items[i].variables) {
            const char *name = primal_name(primals->context, slots->items[i].variables.items[k]);
            if (name) {
                map_put(primals, name, name);
            }
        }
    }
}

/* No gradient passes a variable whose gradient no op mentions. */
static SourceAttribute find_stops(Context *context, const SourceProgram *program) {
    Map passed = {.context = context};
    EACH(b, program->blocks) {
        EACH(k, program->blocks.items[b]->ops) {
            note_primals(&passed, &program->blocks.items[b]->ops.items[k]->inputs);
            note_primals(&passed, &program->blocks.items[b]->ops.items[k]->outputs);
        }
    }
    SourceAttribute stops = {.name = "stops", .kind = SOURCE_STRINGS};
    EACH(b, program->blocks) {
        EACH(k, program->blocks.items[b]->variables) {
            const SourceVariable *variable = program->blocks.items[b]->variables.items[k];
            if (!map_get(&passed, variable->name) && !variable->is_persistable) {
                PUSH(context, &stops.strings, variable->name);
            }
        }
    }
    return stops;
}

static void add_slot(Context *context, SourceSlots *slots, const char *name, Strings variables) {
    PUSH(context, slots, (SourceSlot){name, variables});
}

/* `seed` is the first backward op, which gives the loss's own gradient. */
static SourceOp *gradients_op(Context *context, const SourceProgram *program,
                              const SourceOp *seed) {
    const SourceBlock *block = program->blocks.items[0];
    Map written = {.context = context};
    EACH(i, block->ops) {
        const SourceOp *op = block->ops.items[i];
        if (is_backward(op) && string_equals(op->type, "clip")) {
            context_fail(context, "clipping the gradients of activations (error_clip) is not "
                                  "supported in a program with loops or branches");
        }
        if (is_backward(op)) {
            note_primals(&written, &op->outputs);
        }
    }
    const Strings cotangent = source_slot(&seed->outputs, "Out");
    Strings loss = {0};
    Strings sources = {0};
    Strings results = {0};
    if (cotangent.count != 1 || !primal_name(context, cotangent.items[0])) {
        context_fail(context, "the backward part starts with %s, not with the loss's gradient",
                     seed->saved_type);
    }
    PUSH(context, &loss, primal_name(context, cotangent.items[0]));
    EACH(k, block->variables) {
        const SourceVariable *variable = block->variables.items[k];
        const char *name = string_printf(context, "%s" GRADIENT_SUFFIX, variable->name);
        bool is_feed = false;
        EACH(f, program->feeds) {
            is_feed |= string_equals(program->feeds.items[f], variable->name);
        }
        if ((variable->is_persistable || is_feed) && map_get(&written, variable->name)) {
            PUSH(context, &sources, variable->name);
            PUSH(context, &results, name);
        }
    }
    SourceOp *op = NEW(context, SourceOp);
    op->type = op->saved_type = "gradients";
    add_slot(context, &op->inputs, "Loss", loss);
    add_slot(context, &op->inputs, "Loss" GRADIENT_SUFFIX, cotangent);
    add_slot(context, &op->inputs, "X", sources);
    add_slot(context, &op->outputs, "X" GRADIENT_SUFFIX, results);
    PUSH(context, &op->attributes, find_stops(context, program));
    return op;
}

static bool writes_gradient(Context *context, const SourceOp *op) {
    Map primals = {.context = context};
    note_primals(&primals, &op->outputs);
    return primals.count > 0;
}

SourceOps backward_restate(Context *context, const SourceProgram *program) {
    const SourceBlock *block = program->blocks.items[0];
    int last = -1; /* of the ops that differentiate; regularisers and collectives may follow */
    bool restates = false;
    EACH(i, block->ops) {
        const SourceOp *op = block->ops.items[i];
        restates |= needs_restating(block, op);
        const bool differentiates = forward_type(context, op->type) || needs_restating(block, op);
        const Strings terms = source_slot(&op->inputs, "X");
        const bool gathers = terms.count > 0 && strstr(terms.items[0], "@RENAME");
        last = is_backward(op) && (differentiates || gathers) ? i : last;
    }
    if (!restates) {
        return block->ops;
    }
    SourceOps ops = {0};
    bool has_seed = false;
    EACH(i, block->ops) {
        SourceOp *op = block->ops.items[i];
        if (!is_backward(op) || i > last || (!has_seed && !writes_gradient(context, op))) {
            PUSH(context, &ops, op);
        } else if (!has_seed) {
            has_seed = true;
            PUSH(context, &ops, op);
            PUSH(context, &ops, gradients_op(context, program, op));
        }
    }
    return ops;
}
