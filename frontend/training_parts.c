/* Follows gradients through a program. ProgramDesc marks the role of each op, but PIR does not. */
#include "frontend/training_parts.h"

#include "support/text.h"

enum { ROLE_BACKWARD = 1, ROLE_LOSS = 256 };

static int64_t role_of(const FlowOp *op) {
    const SourceAttribute *role = source_find_attribute(op->source, "op_role");
    return role && role->integers.count > 0 ? role->integers.items[0] : 0;
}

static bool differentiates(const FlowOp *op) {
    return op->forward || string_ends_with(op->source->type, "_grad") ||
           string_equals(op->source->type, "gradients");
}

static int count_among(const bool *set, FlowVariables variables) {
    int count = 0;
    EACH(k, variables) {
        count += set[variables.items[k]->number];
    }
    return count;
}

/* Whether the op adds up partial gradients, or is the gradient op of a linear one. */
static bool completes_gradient(const FlowOp *op, const bool *is_gradient) {
    static const char *const linear[] = {"sum", "scale", "cast", "assign"};
    bool completes = role_of(op) & ROLE_BACKWARD && string_starts_with(op->source->type, "c_");
    for (size_t k = 0; k < COUNT_OF(linear); k++) {
        completes |= string_equals(op->source->type, linear[k]);
    }
    return completes && count_among(is_gradient, op->reads) == op->reads.count;
}

static const FlowVariable *find_loss(const FlowBlock *block) {
    EACH(i, block->ops) {
        const FlowOp *op = &block->ops.items[i];
        if (role_of(op) == ROLE_LOSS && op->outputs.count == 1) {
            return op->outputs.items[0];
        }
        if (op->primals.count > 0) {
            return op->primals.items[0];
        }
    }
    return NULL;
}

/* Lists each gradient when it is first read, unless it has been overwritten by then. */
static void list_reads(const Flow *flow, const FlowBlock *block, int first, bool *is_gradient,
                       FlowVariables *list) {
    for (int i = first; i < block->ops.count; i++) {
        const FlowOp *op = &block->ops.items[i];
        for (int k = 0; op->is_needed && k < op->reads.count; k++) {
            if (is_gradient[op->reads.items[k]->number]) {
                is_gradient[op->reads.items[k]->number] = false;
                PUSH(flow->context, list, op->reads.items[k]);
            }
        }
        EACH(b, op->blocks) {
            list_reads(flow, op->blocks.items[b], 0, is_gradient, list);
        }
        EACH(k, op->outputs) {
            is_gradient[op->outputs.items[k]->number] = false;
        }
    }
}

TrainingParts training_parts(const Flow *flow) {
    const FlowBlock *block = flow->main;
    int last = -1;
    EACH(i, block->ops) {
        last = differentiates(&block->ops.items[i]) ? i : last;
    }
    TrainingParts parts = {.loss = find_loss(block)};
    bool *is_gradient = NEW_ARRAY(flow->context, bool, flow->variables.count);
    for (; parts.first_of_apply < block->ops.count; parts.first_of_apply++) {
        const FlowOp *op = &block->ops.items[parts.first_of_apply];
        if (last >= 0 && parts.first_of_apply > last && !completes_gradient(op, is_gradient)) {
            break;
        }
        const bool gives_gradients = differentiates(op) || count_among(is_gradient, op->reads) > 0;
        EACH(k, op->outputs) {
            /* An optimizer that runs between two backward parts gives staged state. */
            is_gradient[op->outputs.items[k]->number] =
                gives_gradients && source_slot(&op->source->inputs, "Param").count == 0;
        }
    }
    list_reads(flow, block, parts.first_of_apply, is_gradient, &parts.gradients);
    return parts;
}
