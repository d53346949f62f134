/* Adds variables and ops to a saved program. */
#include "frontend/tuner.h"

#include "frontend/read/assemble.h"
#include "support/text.h"

SourceVariable *tuner_declare(const Tuner *tuner, const char *name, Element element) {
    if (source_find_variable(tuner->block, name)) {
        context_fail(tuner->context, "fine-tuning needs the name %s, which the program uses", name);
    }
    SourceVariable *variable = assemble_variable(tuner->context, tuner->block, name);
    variable->kind = SOURCE_TENSOR;
    variable->element = element;
    return variable;
}

SourceOp *tuner_append(const Tuner *tuner, const char *type) {
    SourceOp *op = NEW(tuner->context, SourceOp);
    op->type = op->saved_type = type;
    PUSH(tuner->context, &tuner->block->ops, op);
    return op;
}

void tuner_connect(const Tuner *tuner, SourceSlots *slots, const char *slot, const char *variable) {
    if (slots->count == 0 || !string_equals(slots->items[slots->count - 1].name, slot)) {
        PUSH(tuner->context, slots, (SourceSlot){.name = slot});
    }
    Strings *variables = &slots->items[slots->count - 1].variables;
    PUSH(tuner->context, variables, variable);
}

const char *tuner_result(const Tuner *tuner, SourceOp *op, const char *slot, const char *name,
                         Element element) {
    tuner_connect(tuner, &op->outputs, slot, tuner_declare(tuner, name, element)->name);
    return name;
}

void tuner_set(const Tuner *tuner, SourceOp *op, const char *name, double number) {
    const int count = op->attributes.count;
    if (count == 0 || !string_equals(op->attributes.items[count - 1].name, name)) {
        PUSH(tuner->context, &op->attributes, (SourceAttribute){.name = name});
    }
    assemble_real(tuner->context, &op->attributes.items[op->attributes.count - 1], number);
}
