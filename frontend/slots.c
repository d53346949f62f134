/* The inputs and outputs of the op being imported. */
#include "frontend/backward.h"
#include "frontend/complex.h"

const FlowVariable *input_variable(const Import *import, const char *slot, int index) {
    const Strings names = source_slot(&import->op->inputs, slot);
    if (index >= names.count) {
        import_fail(import, "the input %s is missing", slot);
    }
    return import_variable(import, names.items[index]);
}

Content input_content(const Import *import, const char *slot, int index) {
    const FlowVariable *variable = input_variable(import, slot, index);
    Content content = variable_tensor(import, variable);
    Value *traced = traced_input(import, slot, index);
    content.value = traced ? traced : content.value;
    if (import->part != PART_BOTH && variable->declaration->is_complex) {
        const Complex parts = complex_split(import, content.value);
        content.value = import->part == PART_REAL ? parts.real : parts.imaginary;
    }
    return content;
}

bool has_input(const Import *import, const char *slot) {
    return source_slot(&import->op->inputs, slot).count > 0;
}

Value *input(Import *import, const char *slot) {
    return input_content(import, slot, 0).value;
}

Value *input_of_rank(Import *import, const char *slot, int rank) {
    Value *value = input(import, slot);
    if (value->shape.rank != rank) {
        import_fail(import, "the input %s is %s, but must have rank %d", slot,
                    value_type_string(value), rank);
    }
    return value;
}

Value *optional_input(Import *import, const char *slot) {
    return has_input(import, slot) ? input(import, slot) : NULL;
}

Values inputs(Import *import, const char *slot) {
    const Strings names = source_slot(&import->op->inputs, slot);
    Values values = {0};
    EACH(i, names) {
        PUSH(import->context, &values, input_content(import, slot, i).value);
    }
    return values;
}

Lod input_lod(Import *import, const char *slot, int index) {
    return input_content(import, slot, index).lod;
}

/* The feed without LoD that `value` is, or whose rows it has; or NULL. */
static const char *find_dense_feed(const Module *module, const Value *value) {
    const Dim *rows = value->shape.rank > 0 ? value->shape.dims[0] : NULL;
    EACH(i, module->inputs) {
        const Port *port = &module->inputs.items[i];
        if (rows && port->lod_levels == 0 && port->value->shape.dims[0] == rows &&
            (port->value == value || !dim_is_constant(rows))) {
            return port->name;
        }
    }
    return NULL;
}

Lod input_sequences(Import *import, const char *slot, int index) {
    const Content content = input_content(import, slot, index);
    if (content.lod.levels == 0) {
        import->state->feed_without_lod = find_dense_feed(import->module, content.value);
        import_fail(import, "the input %s must hold sequences, but has no LoD", slot);
    }
    return content.lod;
}

const FlowVariable *output_variable(const Import *import, const char *slot, int index) {
    const Strings names = source_slot(&import->op->outputs, slot);
    return index < names.count ? flow_find(import->state->flow, import->block, names.items[index])
                               : NULL;
}

int output_count(const Import *import, const char *slot) {
    return source_slot(&import->op->outputs, slot).count;
}

bool needs_output(const Import *import, const char *slot) {
    for (int i = 0; i < output_count(import, slot); i++) {
        if (flow_needs_output(import_flow_op(import), output_variable(import, slot, i))) {
            return true;
        }
    }
    return false;
}

int declared_output_rank(const Import *import, const char *slot) {
    const FlowVariable *variable = output_variable(import, slot, 0);
    if (!variable || variable->declaration->kind != SOURCE_TENSOR) {
        return -1;
    }
    /* Before 2.4 no tensor had rank 0, so an empty shape there is one that was never inferred. */
    const int rank = variable->declaration->shape.count;
    return rank == 0 && saved_before(import, 2, 4) ? -1 : rank;
}

void output_content(Import *import, const char *slot, int index, Content content) {
    const FlowVariable *variable = output_variable(import, slot, index);
    if (variable) {
        PUSH(import->context, &import_frame(import)->outputs, (Assignment){variable, content});
    }
}

void output_with_lod(Import *import, const char *slot, int index, Value *value, Lod lod) {
    output_content(import, slot, index, (Content){.value = value, .lod = lod});
}

static Lod inherited_lod(const Import *import, const Value *value) {
    const char *slot = import_frame(import)->importer->lod_from;
    if (!slot || !has_input(import, slot) || value->shape.rank == 0) {
        return (Lod){0};
    }
    const Content from = variable_content(import, input_variable(import, slot, 0));
    if (from.lod.levels == 0 || from.value->shape.rank == 0) {
        return (Lod){0};
    }
    const Dim *rows = value->shape.dims[0];
    const Dim *difference = dim_subtract(rows, from.value->shape.dims[0]);
    if (difference->least > 0 || difference->most < 0) {
        return (Lod){0};
    }
    ir_require_equal(rows, from.value->shape.dims[0], "the rows of the result and of its LoD");
    return from.lod;
}

void output(Import *import, const char *slot, Value *value) {
    const Lod lod = needs_output(import, slot) ? inherited_lod(import, value) : (Lod){0};
    output_with_lod(import, slot, 0, value, lod);
}
