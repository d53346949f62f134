/* Finds which op each gradient op belongs to, and where a program's backward part lies. */
#include "frontend/backward.h"

#include "frontend/importers.h"

#include <string.h>

enum { ROLE_BACKWARD = 1 };

/* The variable that `name` is a gradient of, or NULL. */
static const char *primal_name(Context *context, const char *name) {
    const char *suffix = strstr(name, GRADIENT_SUFFIX);
    return suffix ? string_copy(context, name, (size_t)(suffix - name)) : NULL;
}

static const char *forward_type(Context *context, const char *type) {
    if (string_equals(type, "cross_entropy_grad2")) {
        return "cross_entropy2";
    }
    return string_ends_with(type, "_grad") ? string_copy(context, type, strlen(type) - 5) : NULL;
}

static bool same_names(Strings left, Strings right) {
    bool same = left.count == right.count;
    for (int k = 0; same && k < left.count; k++) {
        same = string_equals(left.items[k], right.items[k]);
    }
    return same;
}

typedef enum Match { MATCH_NONE, MATCH_SLOTS, MATCH_NAMES } Match;

/* Programs that reuse variables name cotangents freely, so only the shared slots must agree. */
static Match match_of(Context *context, const SourceOp *gradient, const SourceOp *forward) {
    if (gradient->forward) {
        return gradient->forward == forward ? MATCH_NAMES : MATCH_NONE;
    }
    Match match = MATCH_SLOTS;
    EACH(i, gradient->inputs) {
        const SourceSlot *slot = &gradient->inputs.items[i];
        const char *primal = primal_name(context, slot->name);
        Strings names = source_slot(&forward->outputs, primal ? primal : slot->name);
        names = names.count > 0 || primal ? names : source_slot(&forward->inputs, slot->name);
        if (!primal && names.count > 0 && !same_names(names, slot->variables)) {
            return MATCH_NONE;
        }
        for (int k = 0; primal && k < names.count && k < slot->variables.count; k++) {
            const char *name = primal_name(context, slot->variables.items[k]);
            match = name && string_equals(name, names.items[k]) ? MATCH_NAMES : match;
        }
    }
    return match;
}

typedef VECTOR(FlowOp *) Candidates;

/* The latest that matches best. One that has a gradient op already is taken only by name. */
static FlowOp *find_forward(Context *context, const SourceOp *gradient,
                            const Candidates *candidates) {
    FlowOp *by_slots = NULL;
    FlowOp *taken = NULL;
    for (int k = candidates ? candidates->count - 1 : -1; k >= 0; k--) {
        FlowOp *candidate = candidates->items[k];
        const Match match = match_of(context, gradient, candidate->source);
        if (match == MATCH_NAMES && candidate->gradients.count == 0) {
            return candidate;
        }
        taken = !taken && match == MATCH_NAMES ? candidate : taken;
        by_slots = !by_slots && match == MATCH_SLOTS && candidate->gradients.count == 0 ? candidate
                                                                                        : by_slots;
    }
    return taken ? taken : by_slots;
}

/* It reads only its cotangents: all else it takes from the forward op's own values. */
static void pair(Flow *flow, FlowOp *gradient, FlowOp *forward) {
    gradient->forward = forward;
    PUSH(flow->context, &forward->gradients, gradient->source);
    gradient->reads = (FlowVariables){0};
    EACH(i, gradient->source->inputs) {
        const SourceSlot *slot = &gradient->source->inputs.items[i];
        for (int k = 0; string_ends_with(slot->name, GRADIENT_SUFFIX) && k < slot->variables.count;
             k++) {
            FlowVariable *variable = flow_find(flow, flow->main->source, slot->variables.items[k]);
            const Strings primals =
                source_slot(&forward->source->outputs, primal_name(flow->context, slot->name));
            if (variable && k < primals.count) {
                PUSH(flow->context, &gradient->reads, variable);
                PUSH(flow->context, &gradient->primals,
                     flow_find(flow, flow->main->source, primals.items[k]));
            }
        }
    }
}

static void mark_variables(Flow *flow, const SourceOp *op) {
    Map watched = {.context = flow->context};
    Map stopped = {.context = flow->context};
    const Strings sources = source_slot(&op->inputs, "X");
    EACH(k, sources) {
        map_put(&watched, sources.items[k], op);
    }
    const SourceAttribute *stops = source_find_attribute(op, "stops");
    for (int k = 0; stops && k < stops->strings.count; k++) {
        map_put(&stopped, stops->strings.items[k], op);
    }
    EACH(k, flow->variables) {
        FlowVariable *variable = flow->variables.items[k];
        variable->is_watched |= map_get(&watched, variable->declaration->name) != NULL;
        variable->stops_gradient |= map_get(&stopped, variable->declaration->name) != NULL;
    }
}

void backward_pair(Flow *flow) {
    Context *context = flow->context;
    const Map importers = importers_by_type(context);
    Map candidates = {.context = context};
    EACH(i, flow->main->ops) {
        FlowOp *op = &flow->main->ops.items[i];
        const char *type = op->source->type;
        if (string_equals(type, "gradients")) {
            mark_variables(flow, op->source);
        }
        const Importer *importer = map_get(&importers, type);
        if (importer && importer->variant != AMENDS_GRADIENT) {
            if (!map_get(&candidates, type)) {
                map_put(&candidates, type, NEW(context, Candidates));
            }
            Candidates *list = map_get(&candidates, type);
            PUSH(context, list, op);
            continue;
        }
        type = op->blocks.count == 0 ? forward_type(context, type) : NULL;
        FlowOp *forward =
            type ? find_forward(context, op->source, map_get(&candidates, type)) : NULL;
        if (forward) {
            const FlowVariables reads = op->reads;
            pair(flow, op, forward);
            for (int k = 0; importer && k < reads.count; k++) {
                PUSH(context, &op->reads, reads.items[k]);
            }
        }
    }
}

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

/* Paddle declares a gradient for each variable that one may pass. */
static SourceAttribute find_stops(Context *context, const SourceProgram *program) {
    Map passed = {.context = context};
    EACH(b, program->blocks) {
        EACH(k, program->blocks.items[b]->variables) {
            const char *name =
                primal_name(context, program->blocks.items[b]->variables.items[k]->name);
            if (name) {
                map_put(&passed, name, name);
            }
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

static void note_names(Map *names, const SourceSlots *slots) {
    EACH(i, *slots) {
        EACH(k, slots->items[i].variables) {
            map_put(names, slots->items[i].variables.items[k], slots);
        }
    }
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
            note_names(&written, &op->outputs);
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
        if ((variable->is_persistable || is_feed) && map_get(&written, name)) {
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

static bool writes_gradient(const SourceOp *op) {
    EACH(i, op->outputs) {
        EACH(k, op->outputs.items[i].variables) {
            if (strstr(op->outputs.items[i].variables.items[k], GRADIENT_SUFFIX)) {
                return true;
            }
        }
    }
    return false;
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
        if (!is_backward(op) || i > last || (!has_seed && !writes_gradient(op))) {
            PUSH(context, &ops, op);
        } else if (!has_seed) {
            has_seed = true;
            PUSH(context, &ops, op);
            PUSH(context, &ops, gradients_op(context, program, op));
        }
    }
    return ops;
}
