/* Resolves a program's names, and finds the ops that its fetches need. */
#include "frontend/flow.h"

#include "frontend/backward.h"
#include "frontend/flat_weights.h"
#include "support/text.h"

#include <string.h>

static bool is_type(const SourceOp *op, const char *type) {
    return string_equals(op->type, type);
}

static bool is_array(const FlowVariable *variable) {
    return variable->declaration->kind == SOURCE_TENSOR_ARRAY;
}

FlowBlock *flow_block(const Flow *flow, const SourceBlock *block) {
    return map_get_pointer(&flow->blocks, block);
}

FlowVariable *flow_find(const Flow *flow, const SourceBlock *block, const char *name) {
    const SourceVariable *declaration = source_find_variable(block, name);
    return declaration ? map_get_pointer(&flow->by_declaration, declaration) : NULL;
}

static FlowVariable *add_variable(Flow *flow, FlowBlock *block, const SourceVariable *declaration) {
    FlowVariable *variable = NEW(flow->context, FlowVariable);
    const int number = flow->variables.count;
    /* PIR passes arrays by reference, so a write under one name may be read under any other. */
    const bool may_alias =
        flow->program->format == SOURCE_PIR && declaration->kind == SOURCE_TENSOR_ARRAY;
    *variable = (FlowVariable){declaration, block, number, .bit = may_alias ? 0 : number + 1};
    PUSH(flow->context, &flow->variables, variable);
    PUSH(flow->context, &block->variables, variable);
    return variable;
}

static FlowVariable *declare(Flow *flow, FlowBlock *block, const SourceVariable *declaration) {
    if (!declaration->is_persistable) {
        return add_variable(flow, block, declaration);
    }
    FlowVariable *variable = map_get(&flow->persistables, declaration->name);
    if (!variable) {
        variable = add_variable(flow, flow->main, declaration);
        map_put(&flow->persistables, declaration->name, variable);
    } else if (!variable->declaration->data && declaration->data) {
        variable->declaration = declaration;
    }
    return variable;
}

/* An undeclared name is passed over here: it is an error only if an importer reads it. */
static void add_names(const Flow *flow, FlowVariables *list, const SourceBlock *block,
                      Strings names) {
    EACH(i, names) {
        FlowVariable *variable = flow_find(flow, block, names.items[i]);
        if (variable) {
            PUSH(flow->context, list, variable);
        }
    }
}

/* Whether the op's block assigns outer variables by name, and the op itself has no results. */
static bool works_in_place(const SourceOp *op) {
    return is_type(op, "while") || string_starts_with(op->type, "conditional_block") ||
           (is_type(op, "pylayer") && source_find_attribute(op, "blocks"));
}

/* Whether a slot just repeats what the op's block reads, needed or not. */
static bool lists_captures(const SourceOp *op, const char *slot) {
    if (is_type(op, "while")) {
        return string_equals(slot, "X");
    }
    if (is_type(op, "recurrent")) {
        return string_equals(slot, "parameters");
    }
    const SourceAttribute *scalar = source_find_attribute(op, "is_scalar_condition");
    const bool is_scalar = scalar && scalar->integers.count > 0 && scalar->integers.items[0];
    return works_in_place(op) &&
           (string_equals(slot, "Params") || (is_scalar && string_equals(slot, "Input")));
}

static void resolve_block(Flow *flow, FlowBlock *block);

static FlowOp resolve_op(Flow *flow, const FlowBlock *block, const SourceOp *source) {
    FlowOp op = {.source = source};
    EACH(i, source->inputs) {
        if (!lists_captures(source, source->inputs.items[i].name)) {
            add_names(flow, &op.reads, block->source, source->inputs.items[i].variables);
        }
    }
    for (int i = 0; i < source->outputs.count && !works_in_place(source); i++) {
        add_names(flow, &op.outputs, block->source, source->outputs.items[i].variables);
    }
    for (int i = 0; i < op.outputs.count && source_slot(&source->outputs, "ParamOut").count > 0;
         i++) {
        op.outputs.items[i]->is_trained = true;
    }
    op.is_output_live = NEW_ARRAY(flow->context, bool, op.outputs.count);
    EACH(i, source->attributes) {
        const SourceAttribute *attribute = &source->attributes.items[i];
        if (attribute->kind == SOURCE_VARIABLES) {
            add_names(flow, &op.reads, block->source, attribute->strings);
        }
        EACH(j, attribute->blocks) {
            FlowBlock *inner = flow_block(flow, attribute->blocks.items[j]);
            if (!inner || inner->live) {
                context_fail(flow->context, "op %s runs a block that is not its own",
                             source->saved_type);
            }
            inner->depth = block->depth + 1;
            resolve_block(flow, inner);
            PUSH(flow->context, &op.blocks, inner);
        }
    }
    if (op.blocks.count > 0 || is_type(source, "select_input")) {
        op.live_after = NEW_ARRAY(flow->context, uint64_t, flow->words);
    }
    return op;
}

static void add_changes(const Flow *flow, FlowBlock *block, Map *seen, FlowVariables written) {
    EACH(i, written) {
        FlowVariable *variable = written.items[i];
        if ((variable->block != block || variable->bit == 0) && !map_get_pointer(seen, variable)) {
            map_put_pointer(seen, variable, variable);
            PUSH(flow->context, &block->changes, variable);
        }
    }
}

static void resolve_block(Flow *flow, FlowBlock *block) {
    if (block->depth >= MAX_BLOCK_DEPTH) {
        context_fail(flow->context, "blocks are nested more than %d deep", MAX_BLOCK_DEPTH);
    }
    block->live_at_start = NEW_ARRAY(flow->context, uint64_t, flow->words);
    block->live_at_end = NEW_ARRAY(flow->context, uint64_t, flow->words);
    block->live = NEW_ARRAY(flow->context, uint64_t, flow->words);
    Map seen = {.context = flow->context};
    SourceOps ops = block->source->ops;
    if (block == flow->main) {
        ops = flat_weights_renew(flow->context, block->source,
                                 backward_restate(flow->context, flow->program));
    }
    EACH(i, ops) {
        const FlowOp op = resolve_op(flow, block, ops.items[i]);
        PUSH(flow->context, &block->ops, op);
        add_changes(flow, block, &seen, op.outputs);
        EACH(j, op.blocks) {
            add_changes(flow, block, &seen, op.blocks.items[j]->changes);
        }
    }
}

Flow *flow_create(Context *context, const SourceProgram *program) {
    Flow *flow = NEW(context, Flow);
    flow->context = context;
    flow->program = program;
    flow->by_declaration = flow->persistables = flow->blocks = (Map){.context = context};
    flow->main = NEW(context, FlowBlock);
    EACH(i, program->blocks) {
        FlowBlock *block = i == 0 ? flow->main : NEW(context, FlowBlock);
        block->source = program->blocks.items[i];
        map_put_pointer(&flow->blocks, block->source, block);
        EACH(j, block->source->variables) {
            const SourceVariable *declaration = block->source->variables.items[j];
            map_put_pointer(&flow->by_declaration, declaration, declare(flow, block, declaration));
        }
    }
    flow->words = flow->variables.count / 64 + 1;
    resolve_block(flow, flow->main);
    backward_pair(flow);
    return flow;
}

bool flow_is_live(const uint64_t *set, const FlowVariable *variable) {
    return (set[variable->bit / 64] >> (variable->bit % 64)) & 1;
}

static void set_live(uint64_t *set, const FlowVariable *variable, bool is_live) {
    const uint64_t mask = UINT64_C(1) << (variable->bit % 64);
    set[variable->bit / 64] = (set[variable->bit / 64] & ~mask) | (is_live ? mask : 0);
}

static void add_live(uint64_t *set, FlowVariables variables) {
    EACH(i, variables) {
        set_live(set, variables.items[i], true);
    }
}

/* Returns whether `set` grew. */
static bool unite(const Flow *flow, uint64_t *set, const uint64_t *other) {
    bool has_grown = false;
    for (int i = 0; i < flow->words; i++) {
        has_grown |= (other[i] & ~set[i]) != 0;
        set[i] |= other[i];
    }
    return has_grown;
}

static bool has_assertion(const FlowOp *op) {
    EACH(i, op->blocks) {
        EACH(j, op->blocks.items[i]->ops) {
            if (has_assertion(&op->blocks.items[i]->ops.items[j])) {
                return true;
            }
        }
    }
    return is_type(op->source, "assert");
}

static bool changes_live_variable(const FlowOp *op, const uint64_t *live) {
    EACH(i, op->blocks) {
        EACH(j, op->blocks.items[i]->changes) {
            if (flow_is_live(live, op->blocks.items[i]->changes.items[j])) {
                return true;
            }
        }
    }
    return false;
}

static void mark_block(Flow *flow, FlowBlock *block);

/* Adds what is live where one of the op's blocks ends, and then marks that block. */
static void mark_inner_block(Flow *flow, const FlowOp *op, FlowBlock *inner, const uint64_t *live) {
    const SourceOp *source = op->source;
    unite(flow, inner->live_at_end, live);
    if (is_type(source, "while")) {
        add_live(inner->live_at_end, op->reads);
    }
    if (is_type(source, "recurrent")) {
        const SourceAttribute *states = source_find_attribute(source, "states");
        FlowVariables results = {0};
        add_names(flow, &results, inner->source, source_slot(&source->outputs, "outputs"));
        add_names(flow, &results, inner->source, states ? states->strings : (Strings){0});
        add_live(inner->live_at_end, results);
    }
    mark_block(flow, inner);
    if (!is_type(source, "if") && !is_type(source, "pylayer") &&
        !string_starts_with(source->type, "conditional_block")) {
        flow->has_grown |= unite(flow, inner->live_at_end, inner->live_at_start);
    }
}

/* A gradient op needs its forward op to give the outputs that it has cotangents for. */
static void mark_forward(const FlowOp *gradient) {
    FlowOp *forward = gradient->forward;
    forward->is_needed = true;
    EACH(i, forward->outputs) {
        EACH(k, gradient->primals) {
            forward->is_output_live[i] |= forward->outputs.items[i] == gradient->primals.items[k];
        }
    }
}

static void mark_op(Flow *flow, const FlowBlock *block, FlowOp *op) {
    op->is_needed |= flow->needs_all || is_type(op->source, "yield") ||
                     changes_live_variable(op, block->live) || (!flow->is_cut && has_assertion(op));
    EACH(i, op->outputs) {
        const FlowVariable *variable = op->outputs.items[i];
        if (flow_is_live(block->live, variable) && !(variable->is_cut && block == flow->main)) {
            op->is_needed = op->is_output_live[i] = true;
        }
    }
    if (!op->is_needed) {
        return;
    }
    if (op->forward) {
        mark_forward(op);
    }
    if (op->live_after) {
        unite(flow, op->live_after, block->live);
    }
    EACH(i, op->outputs) {
        if (!is_array(op->outputs.items[i]) && !op->outputs.items[i]->is_cut) {
            set_live(block->live, op->outputs.items[i], false);
        }
    }
    EACH(i, op->blocks) {
        mark_inner_block(flow, op, op->blocks.items[i], block->live);
    }
    EACH(i, op->blocks) {
        unite(flow, block->live, op->blocks.items[i]->live_at_start);
    }
    add_live(block->live, op->reads);
}

static void mark_block(Flow *flow, FlowBlock *block) {
    memcpy(block->live, block->live_at_end, (size_t)flow->words * sizeof *block->live);
    for (int i = block->ops.count - 1; i >= 0; i--) {
        mark_op(flow, block, &block->ops.items[i]);
    }
    for (int i = 0; i < block->variables.count && block != flow->main; i++) {
        if (block->variables.items[i]->bit != 0) {
            set_live(block->live, block->variables.items[i], false);
        }
    }
    unite(flow, block->live_at_start, block->live);
}

/* What a run reads of a persistable variable is what the run before left there. */
static void mark_state(Flow *flow) {
    FlowBlock *block = flow->main;
    EACH(i, block->variables) {
        const FlowVariable *variable = block->variables.items[i];
        if (variable->declaration->is_persistable && !variable->is_cut &&
            !(flow->is_cut && variable->is_trained) &&
            flow_is_live(block->live_at_start, variable) &&
            !flow_is_live(block->live_at_end, variable)) {
            set_live(block->live_at_end, variable, true);
            flow->has_grown = true;
        }
    }
}

void flow_mark(Flow *flow, FlowVariables fetches) {
    flow->needs_all = fetches.count == 0 && !flow->trains;
    add_live(flow->main->live_at_end, fetches);
    do {
        flow->has_grown = false;
        mark_block(flow, flow->main);
        mark_state(flow);
    } while (flow->has_grown);
}

bool flow_needs_output(const FlowOp *op, const FlowVariable *variable) {
    EACH(i, op->outputs) {
        if (op->outputs.items[i] == variable && op->is_output_live[i]) {
            return true;
        }
    }
    return false;
}
