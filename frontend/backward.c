/* Keeps what a forward op became, and differentiates that for its gradient op. */
#include "frontend/backward.h"

#include "ir/gradient.h"

#include <string.h>

struct Trace {
    Map inputs;  /* by slot and index: the content behind a barrier */
    Map outputs; /* by variable: its value */
    Ops ops;
};

static const char *input_key(const Import *import, const char *slot, size_t length, int index) {
    return string_printf(import->context, "%.*s %d", (int)length, slot, index);
}

/* The key of the input whose gradient is that item of a slot of a gradient op's outputs. */
static const char *source_key(const Import *import, const SourceSlot *slot, int index) {
    return input_key(import, slot->name, strcspn(slot->name, "@"), index);
}

static void watch_inputs(const Import *import, Trace *trace, const SourceOp *gradient) {
    EACH(i, gradient->outputs) {
        const SourceSlot *slot = &gradient->outputs.items[i];
        if (!string_ends_with(slot->name, GRADIENT_SUFFIX)) {
            continue;
        }
        const char *name = string_copy(import->context, slot->name, strcspn(slot->name, "@"));
        const int count = source_slot(&import->op->inputs, name).count;
        for (int k = 0; k < count && k < slot->variables.count; k++) {
            Content content = variable_content(import, input_variable(import, name, k));
            if (content.value &&
                flow_find(import->state->flow, import->block, slot->variables.items[k])) {
                content.value = ir_barrier(content.value, false);
                map_put(&trace->inputs, source_key(import, slot, k),
                        COPY_ARRAY(import->context, Content, &content, 1));
            }
        }
    }
}

void import_traced(Import *import, const Importer *importer) {
    Context *context = import->context;
    const FlowOp *op = import_flow_op(import);
    Trace *trace = NEW(context, Trace);
    trace->inputs = trace->outputs = (Map){.context = context};
    EACH(k, op->gradients) {
        watch_inputs(import, trace, op->gradients.items[k]);
    }
    const Block *block = import->module->block;
    const int first = block->ops.count;
    import->trace = trace;
    importer->import(import);
    for (int k = first; k < block->ops.count; k++) {
        PUSH(context, &trace->ops, block->ops.items[k]);
    }
    EACH(k, import_frame(import)->outputs) {
        const Assignment *output = &import_frame(import)->outputs.items[k];
        map_put_pointer(&trace->outputs, output->variable, output->content.value);
    }
    map_put_pointer(&import->state->traces, op, trace);
}

Value *traced_input(const Import *import, const char *slot, int index) {
    const Content *content = import->trace ? map_get(&import->trace->inputs,
                                                     input_key(import, slot, strlen(slot), index))
                                           : NULL;
    return content ? content->value : NULL;
}

static void seed_cotangents(const Import *import, const Trace *trace, Gradients *gradients) {
    const FlowOp *op = import_flow_op(import);
    EACH(k, op->primals) {
        Value *result = map_get_pointer(&trace->outputs, op->primals.items[k]);
        Value *cotangent = variable_content(import, op->reads.items[k]).value;
        if (result && cotangent && element_is_float(result->element)) {
            cotangent = ir_cast(cotangent, result->element);
            gradients_add(gradients, result,
                          cotangent->shape.rank == result->shape.rank
                              ? ir_assume(cotangent, result->shape, "the gradient of the output")
                              : ir_reshape(cotangent, result->shape));
        }
    }
}

/* data_norm_grad also lists its statistics as outputs, which on a CPU it leaves as they are. */
static void keep_output(Import *import, const char *slot, int index) {
    const FlowVariable *variable = output_variable(import, slot, index);
    if (variable && variable->declaration->is_persistable) {
        output_content(import, slot, index, variable_content(import, variable));
    }
}

static void import_paired_gradient(Import *import) {
    const Trace *trace = map_get_pointer(&import->state->traces, import_flow_op(import)->forward);
    if (!trace) {
        import_fail(import, "the op that it differentiates was imported as part of another");
    }
    Gradients *gradients = gradients_create(import->module);
    const SourceSlots *slots = &import->op->outputs;
    EACH(i, *slots) {
        EACH(k, slots->items[i].variables) {
            const Content *source =
                map_get(&trace->inputs, source_key(import, &slots->items[i], k));
            if (source && flow_needs_output(import_flow_op(import),
                                            output_variable(import, slots->items[i].name, k))) {
                gradients_watch(gradients, source->value);
            }
        }
    }
    seed_cotangents(import, trace, gradients);
    gradients_propagate(gradients, import->module->block, trace->ops);
    EACH(i, *slots) {
        EACH(k, slots->items[i].variables) {
            const Content *source =
                map_get(&trace->inputs, source_key(import, &slots->items[i], k));
            if (!string_ends_with(slots->items[i].name, GRADIENT_SUFFIX)) {
                keep_output(import, slots->items[i].name, k);
            } else if (source) {
                output_with_lod(import, slots->items[i].name, k,
                                gradient_of(gradients, source->value), source->lod);
            }
        }
    }
    const Importer *amendment = map_get(&import->state->importers, import->op->type);
    if (amendment) {
        amendment->import(import);
    }
}

const Importer paired_gradient_importer = {.import = import_paired_gradient};
