/* Tells weights from the rest of a trainer's state by the ops that use them. Only ProgramDesc marks
 * the role of an op, and no format marks that of a variable. */
#include "frontend/roles.h"

#include "support/text.h"

enum { OP_ROLE_BACKWARD = 1, OP_ROLE_OPTIMIZE = 2, OP_ROLE_SCHEDULE = 16 };

typedef struct Usage {
    bool is_read_forward;
    bool is_parameter;
    bool is_counter;  /* of a metric */
    bool is_schedule; /* a counter of steps */
} Usage;

static bool is_forward(const SourceOp *op) {
    const SourceAttribute *role = source_find_attribute(op, "op_role");
    const int64_t others = OP_ROLE_BACKWARD | OP_ROLE_OPTIMIZE | OP_ROLE_SCHEDULE;
    return source_slot(&op->inputs, "Param").count == 0 &&
           !(role && role->integers.count > 0 && role->integers.items[0] & others);
}

static void note_block(const Flow *flow, const FlowBlock *block, int forward_end, Usage *usages) {
    EACH(i, block->ops) {
        const FlowOp *op = &block->ops.items[i];
        const char *type = op->source->type;
        const bool runs_forward = i < forward_end && is_forward(op->source);
        const Strings parameters = source_slot(&op->source->inputs, "Param");
        EACH(k, parameters) {
            const FlowVariable *variable = flow_find(flow, block->source, parameters.items[k]);
            if (variable) {
                usages[variable->number].is_parameter = true;
            }
        }
        EACH(k, op->reads) {
            usages[op->reads.items[k]->number].is_read_forward |= runs_forward;
        }
        EACH(k, op->outputs) {
            Usage *usage = &usages[op->outputs.items[k]->number];
            usage->is_schedule |= string_equals(type, "increment");
            usage->is_counter |= string_equals(type, "auc") ||
                                 (runs_forward && (string_equals(type, "elementwise_add") ||
                                                   string_equals(type, "sum")));
        }
        EACH(b, op->blocks) {
            const FlowBlock *inner = op->blocks.items[b];
            note_block(flow, inner, runs_forward ? inner->ops.count : 0, usages);
        }
    }
}

static VariableRole role_of(const Flow *flow, const FlowVariable *variable, Usage usage) {
    if (usage.is_parameter) {
        return VARIABLE_WEIGHT;
    }
    if (!flow_is_live(flow->main->live_at_start, variable)) {
        return VARIABLE_OTHER_STATE;
    }
    if (usage.is_counter) {
        return VARIABLE_METRIC_STATE;
    }
    return usage.is_read_forward && !usage.is_schedule ? VARIABLE_WEIGHT : VARIABLE_OPTIMIZER_STATE;
}

const VariableRole *variable_roles(const Flow *flow, int first_of_apply) {
    Usage *usages = NEW_ARRAY(flow->context, Usage, flow->variables.count);
    VariableRole *roles = NEW_ARRAY(flow->context, VariableRole, flow->variables.count);
    note_block(flow, flow->main, first_of_apply, usages);
    EACH(k, flow->variables) {
        const FlowVariable *variable = flow->variables.items[k];
        roles[variable->number] = role_of(flow, variable, usages[variable->number]);
    }
    return roles;
}
