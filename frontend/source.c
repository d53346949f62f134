/* Looking things up in the source form. */
#include "frontend/source.h"

#include "support/text.h"

SourceVariable *source_find_variable(const SourceBlock *block, const char *name) {
    for (; block; block = block->parent) {
        SourceVariable *variable = map_get(&block->variables_by_name, name);
        if (!variable && block->forward) {
            variable = map_get(&block->forward->variables_by_name, name);
        }
        if (variable) {
            return variable;
        }
    }
    return NULL;
}

Strings source_slot(const SourceSlots *slots, const char *name) {
    EACH(index, *slots) {
        if (string_equals(slots->items[index].name, name)) {
            return slots->items[index].variables;
        }
    }
    return (Strings){0};
}

const SourceAttribute *source_find_attribute(const SourceOp *op, const char *name) {
    EACH(index, op->attributes) {
        if (string_equals(op->attributes.items[index].name, name)) {
            return &op->attributes.items[index];
        }
    }
    return NULL;
}
