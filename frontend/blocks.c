/* The blocks of an op, and the variables that pass in and out of them. */
#include "frontend/blocks.h"

FlowBlock *attribute_block(const Import *import, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(import->op, name);
    if (!attribute || attribute->blocks.count != 1) {
        import_fail(import, "the attribute %s must name a block", name);
    }
    return flow_block(import->state->flow, attribute->blocks.items[0]);
}

Strings attribute_names(const Import *import, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(import->op, name);
    return attribute ? attribute->strings : (Strings){0};
}

const FlowVariable *inner_variable(const Import *import, const FlowBlock *block, const char *name) {
    Import inner = *import;
    inner.block = block->source;
    return import_variable(&inner, name);
}

void add_live_tensors(const Import *import, FlowVariables *list, FlowVariables written,
                      const uint64_t *live) {
    EACH(i, written) {
        FlowVariable *variable = written.items[i];
        bool is_new =
            flow_is_live(live, variable) && variable->declaration->kind != SOURCE_TENSOR_ARRAY;
        for (int j = 0; is_new && j < list->count; j++) {
            is_new = list->items[j] != variable;
        }
        if (is_new) {
            PUSH(import->context, list, variable);
        }
    }
}

FlowVariables changed_tensors(const Import *import) {
    const FlowOp *op = import_flow_op(import);
    FlowVariables changed = {0};
    EACH(i, op->blocks) {
        add_live_tensors(import, &changed, op->blocks.items[i]->changes,
                         op->blocks.items[i]->live_at_end);
    }
    return changed;
}

Contents read_variables(const Import *import, FlowVariables variables) {
    Contents contents = {0};
    EACH(i, variables) {
        PUSH(import->context, &contents, variable_content(import, variables.items[i]));
    }
    return contents;
}

void write_variables(const Import *import, FlowVariables variables, Contents contents) {
    EACH(i, variables) {
        variable_assign(import, variables.items[i], contents.items[i]);
    }
}

void reread_variables(const Import *import, FlowVariables variables, Contents contents) {
    EACH(i, variables) {
        contents.items[i] = variable_content(import, variables.items[i]);
    }
}

void output_results(Import *import, FlowVariables variables, Contents contents) {
    write_variables(import, variables, contents);
    for (int i = variables.count; i < contents.count; i++) {
        output_content(import, "Out", i - variables.count, contents.items[i]);
    }
}

void run_block(const Import *import, FlowBlock *block) {
    import_reset_block(import, block);
    import_block(import, block);
}

Contents yielded(const Import *import, const FlowBlock *block, int count) {
    const SourceOp *last = block->ops.count ? block->ops.items[block->ops.count - 1].source : NULL;
    const Strings names =
        last && string_equals(last->type, "yield") ? source_slot(&last->inputs, "X") : (Strings){0};
    if (names.count != count) {
        import_fail(import, "its block yields %d values, but must yield %d", names.count, count);
    }
    Contents contents = {0};
    EACH(i, names) {
        PUSH(import->context, &contents,
             variable_content(import, inner_variable(import, block, names.items[i])));
    }
    return contents;
}
