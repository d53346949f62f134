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

/* Of several phases, each may have marked its loss before the first gradient op. */
static const FlowVariable *find_loss(const FlowBlock *block, int first, bool is_only_phase) {
    for (int i = first; i < block->ops.count; i++) {
        const FlowOp *op = &block->ops.items[i];
        if (is_only_phase && role_of(op) == ROLE_LOSS && op->outputs.count == 1) {
            return op->outputs.items[0];
        }
        if (op->primals.count > 0) {
            return op->primals.items[0];
        }
    }
    return NULL;
}

/* Lists each gradient when it is first read, unless it has been overwritten by then. */
static void list_reads(const Flow *flow, const FlowBlock *block, int first, int end,
                       bool *is_gradient, FlowVariables *list) {
    for (int i = first; i < end; i++) {
        const FlowOp *op = &block->ops.items[i];
        for (int k = 0; op->is_needed && k < op->reads.count; k++) {
            if (is_gradient[op->reads.items[k]->number]) {
                is_gradient[op->reads.items[k]->number] = false;
                PUSH(flow->context, list, op->reads.items[k]);
            }
        }
        EACH(b, op->blocks) {
            const FlowBlock *inner = op->blocks.items[b];
            list_reads(flow, inner, 0, inner->ops.count, is_gradient, list);
        }
        EACH(k, op->outputs) {
            is_gradient[op->outputs.items[k]->number] = false;
        }
    }
}

static bool optimizes(const FlowOp *op) {
    return !differentiates(op) && source_slot(&op->source->inputs, "Param").count > 0;
}

/* The last gradient op of the phase that starts at `first`, or -1, and where the phase ends: at
 * the block's end, or else after the last optimizer that precedes another gradient op. */
static int find_last_gradient(const FlowBlock *block, int first, int *end) {
    int last = -1;
    int past_optimizer = 0;
    for (int i = first; i < block->ops.count; i++) {
        const FlowOp *op = &block->ops.items[i];
        if (differentiates(op) && past_optimizer > 0) {
            *end = past_optimizer;
            return last;
        }
        last = differentiates(op) ? i : last;
        past_optimizer = last >= 0 && optimizes(op) ? i + 1 : past_optimizer;
    }
    *end = block->ops.count;
    return last;
}

TrainingPhases training_phases(const Flow *flow) {
    const FlowBlock *block = flow->main;
    bool *is_gradient = NEW_ARRAY(flow->context, bool, flow->variables.count);
    TrainingPhases phases = {0};
    for (int first = 0, end = 0; phases.count == 0 || first < block->ops.count; first = end) {
        const int last = find_last_gradient(block, first, &end);
        TrainingPhase phase = {
            first, find_loss(block, first, end - first == block->ops.count), {0}};
        for (; phase.first_of_apply < end; phase.first_of_apply++) {
            const FlowOp *op = &block->ops.items[phase.first_of_apply];
            if (last >= 0 && phase.first_of_apply > last && !completes_gradient(op, is_gradient)) {
                break;
            }
            const bool gives_gradients =
                differentiates(op) || count_among(is_gradient, op->reads) > 0;
            EACH(k, op->outputs) {
                is_gradient[op->outputs.items[k]->number] = gives_gradients && !optimizes(op);
            }
        }
        list_reads(flow, block, phase.first_of_apply, end, is_gradient, &phase.gradients);
        PUSH(flow->context, &phases, phase);
    }
    return phases;
}
