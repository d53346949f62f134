/* Walks a block's ops, calling their importers and keeping what each variable holds. */
#include "frontend/state.h"

#include "frontend/backward.h"
#include "frontend/importers.h"
#include "ir/gradient.h"

void import_fail(const Import *import, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    context_fail_list(import->context, format, arguments);
}

bool saved_before(const Import *import, int major, int minor) {
    const int64_t version = import->program->version ? import->program->version : 1000000;
    return version < (int64_t)major * 1000000 + (int64_t)minor * 1000;
}

const FlowVariable *import_variable(const Import *import, const char *name) {
    const FlowVariable *variable = flow_find(import->state->flow, import->block, name);
    if (!variable) {
        import_fail(import, "the variable %s is not declared", name);
    }
    return variable;
}

/* Weights go in the module's body, which every block can see. */
static Value *import_weight(const Import *import, const FlowVariable *variable) {
    const SourceVariable *declaration = variable->declaration;
    Module *module = import->module;
    if (declaration->unsupported_element) {
        import_fail(import, "the parameter %s holds %s, which is not supported", declaration->name,
                    declaration->unsupported_element);
    }
    const Shape shape = shape_fixed(module, declaration->shape.count, declaration->shape.items);
    Block *block = module_enter(module, module->body);
    const char *origin = module->origin;
    module->origin = NULL;
    Value *weight =
        ir_weight(module, declaration->name, declaration->element, shape, declaration->data);
    weight = variable->is_watched ? ir_barrier(weight, false) : weight;
    module->origin = origin;
    module_enter(module, block);
    return weight;
}

Content variable_content(const Import *import, const FlowVariable *variable) {
    const Content *content = &import->state->contents[variable->number];
    Content *initial = &import->state->initial[variable->number];
    if (content->value || content->array) {
        return *content;
    }
    if (!initial->value && variable->declaration->data) {
        initial->value = import_weight(import, variable);
    }
    return initial->value || initial->array ? *initial : *content;
}

Content variable_tensor(const Import *import, const FlowVariable *variable) {
    const Content content = variable_content(import, variable);
    const SourceVariable *declaration = variable->declaration;
    if (content.value) {
        return content;
    }
    if (content.array || declaration->kind == SOURCE_TENSOR_ARRAY) {
        import_fail(import, "%s is a tensor array, where a tensor is expected", declaration->name);
    }
    if (content.skipped_by) {
        import_fail(import, "%s is an output of %s that pdcc does not compute", declaration->name,
                    content.skipped_by->saved_type);
    }
    if (declaration->is_persistable) {
        import_fail(import, "the parameter %s has no saved value", declaration->name);
    }
    import_fail(import, "%s is read before any op writes it; supply it with --feed",
                declaration->name);
}

void variable_assign(const Import *import, const FlowVariable *variable, Content content) {
    if (content.value && !content.value->name) {
        content.value->name = variable->declaration->name;
    }
    import->state->contents[variable->number] = content;
}

static void append_variables(Text *text, const SourceSlots *slots) {
    enum { MOST_SHOWN = 4 };
    int count = 0;
    EACH(i, *slots) {
        const Strings names = slots->items[i].variables;
        for (int j = 0; j < names.count && count <= MOST_SHOWN; j++, count++) {
            text_append(text, count > 0 ? ", " : "");
            text_append(text, count < MOST_SHOWN ? names.items[j] : "...");
        }
    }
}

static const char *describe_place(const Import *import) {
    Text text = {.context = import->context};
    text_printf(&text, "%s: op %s (", import->program->path, import->op->saved_type);
    append_variables(&text, &import->op->inputs);
    text_append(&text, " -> ");
    append_variables(&text, &import->op->outputs);
    text_append(&text, ")");
    return text_string(&text);
}

static bool reads(const FlowOp *op, const FlowVariable *variable) {
    EACH(i, op->reads) {
        if (op->reads.items[i] == variable) {
            return true;
        }
    }
    return false;
}

/* An output that the importer left unset keeps its value only if the op updates it in place. */
static void commit_outputs(const Import *import, const FlowOp *op, const Frame *frame) {
    const bool is_main = frame->block == import->state->flow->main;
    EACH(i, op->outputs) {
        const FlowVariable *variable = op->outputs.items[i];
        if (!(variable->is_cut && is_main) && !reads(op, variable) &&
            variable->declaration->kind != SOURCE_TENSOR_ARRAY) {
            variable_assign(import, variable, (Content){.skipped_by = op->source});
        }
    }
    EACH(i, frame->outputs) {
        const Assignment *assignment = &frame->outputs.items[i];
        if (!(assignment->variable->is_cut && is_main)) {
            Content content = assignment->content;
            if (assignment->variable->stops_gradient && content.value &&
                element_is_float(content.value->element) && !value_data(content.value)) {
                content.value = ir_barrier(content.value, true);
            }
            variable_assign(import, assignment->variable, content);
        }
    }
}

/* An op that takes either a tensor or an array has a second importer, named "TYPE[array]". */
static const Importer *find_importer(const Import *import, const FlowOp *op) {
    const Importer *supplied = importer_supplied(&import->state->user_ops, op->source);
    if (supplied) {
        return supplied;
    }
    if (op->forward) {
        return &paired_gradient_importer;
    }
    const Map *importers = &import->state->importers;
    EACH(i, op->reads) {
        if (op->reads.items[i]->declaration->kind == SOURCE_TENSOR_ARRAY) {
            const Importer *importer =
                map_get(importers, string_printf(import->context, "%s[array]", op->source->type));
            if (importer) {
                return importer;
            }
        }
    }
    return map_get(importers, importer_name(import->context, op));
}

/* The first output that anything reads. */
static const char *subject_of(const FlowOp *op) {
    EACH(i, op->outputs) {
        if (op->is_output_live[i]) {
            return op->outputs.items[i]->declaration->name;
        }
    }
    return NULL;
}

void import_ops(const Import *outer, FlowBlock *block, int begin, int end) {
    Frame *frame = import_frame(outer);
    const char *origin = outer->module->origin;
    const char *subject = outer->module->subject;
    frame->block = block;
    /* An importer that handles the next ops too advances the position. */
    for (frame->position = begin; frame->position < end; frame->position++) {
        const FlowOp *op = import_flow_op(outer);
        if (!op->is_needed) {
            continue;
        }
        if (--outer->state->ops_left < 0) {
            import_fail(outer, "the loops are nested too deeply to infer their shapes");
        }
        frame->importer = find_importer(outer, op);
        frame->outputs.count = 0;
        Import import = *outer;
        import.block = block->source;
        import.op = op->source;
        import.variant = frame->importer->variant;
        import.module->origin = op->source->saved_type;
        import.module->subject = subject_of(op);
        const char *place = context_set_place(import.context, describe_place(&import));
        import.trace = NULL;
        if (!importer_supplied(&outer->state->user_ops, op->source)) {
            refuse_onednn_fusions(&import);
        }
        if (op->gradients.count > 0) {
            import_traced(&import, frame->importer);
        } else {
            frame->importer->import(&import);
        }
        commit_outputs(&import, op, frame);
        context_set_place(import.context, place);
    }
    outer->module->origin = origin;
    outer->module->subject = subject;
}

Frame *import_enter(const Import *import, Block *target) {
    ImportState *state = import->state;
    if (state->depth + 1 == MAX_FRAMES) {
        import_fail(import, "control flow is nested too deeply");
    }
    Frame *frame = &state->frames[++state->depth];
    *frame = (Frame){.target = target, .first_atom = import->module->atom_count};
    module_enter(import->module, target);
    return frame;
}

void import_leave(const Import *import) {
    import->state->depth--;
    module_enter(import->module, import_frame(import)->target);
}

void import_reset_block(const Import *import, const FlowBlock *block) {
    EACH(i, block->variables) {
        const int number = block->variables.items[i]->number;
        import->state->contents[number] = import->state->initial[number] = (Content){0};
    }
}

void import_block(const Import *import, FlowBlock *block) {
    import_enter(import, import->module->block);
    import_ops(import, block, 0, block->ops.count);
    import_leave(import);
}
