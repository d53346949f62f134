/* Looking things up in the source form, and hashing it. */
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

static void digest_strings(Digest *digest, const char *name, Strings strings) {
    digest_add_string(digest, name);
    EACH(i, strings) {
        digest_add_string(digest, strings.items[i]);
    }
}

/* Python gives slots and attributes in no fixed order, so their digests are summed. */
static void digest_op(Digest *digest, const SourceOp *op) {
    uint64_t sum = 0;
    const SourceSlots sides[] = {op->inputs, op->outputs};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        EACH(i, sides[side]) {
            Digest slot = {0};
            digest_strings(&slot, sides[side].items[i].name, sides[side].items[i].variables);
            sum += digest_number(slot);
        }
    }
    EACH(i, op->attributes) {
        const SourceAttribute *attribute = &op->attributes.items[i];
        Digest part = {0};
        digest_strings(&part, attribute->name, attribute->strings);
        EACH(k, attribute->reals) {
            digest_add(&part, &attribute->reals.items[k], sizeof(double));
        }
        sum += string_equals(attribute->name, "op_callstack") ? 0 : digest_number(part);
    }
    digest_add_string(digest, op->saved_type);
    digest_add(digest, &sum, sizeof sum);
}

void source_digest(const SourceProgram *program, Digest *digest) {
    EACH(b, program->blocks) {
        EACH(i, program->blocks.items[b]->ops) {
            digest_op(digest, program->blocks.items[b]->ops.items[i]);
        }
    }
}
