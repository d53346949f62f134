/* Finds which op each gradient op belongs to. */
#include "frontend/backward.h"

#include "frontend/importers.h"

#include <string.h>

const char *primal_name(Context *context, const char *name) {
    const char *suffix = strstr(name, GRADIENT_SUFFIX);
    return suffix ? string_copy(context, name, (size_t)(suffix - name)) : NULL;
}

const char *forward_type(Context *context, const char *type) {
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
            flow->has_gradients_op = true;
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
