/* Makes one op of those that compute or check the same thing. Weights are never merged: that two
 * are equal is an accident of training, which must not shape the graph. */
#include "passes/passes.h"
#include "support/text.h"

#include <string.h>

static void add_word(Text *key, intptr_t word) {
    text_append_bytes(key, &word, sizeof word);
}

static void add_dims(Text *key, const Dim *const *dims, int count) {
    add_word(key, count);
    for (int k = 0; k < count; k++) {
        add_word(key, (intptr_t)dims[k]);
    }
}

static void add_attribute(Text *key, const Attribute *attribute) {
    text_append_bytes(key, attribute->name, strlen(attribute->name) + 1);
    add_dims(key, attribute->dims.items, attribute->dims.count);
    EACH(k, attribute->reals) {
        text_append_bytes(key, &attribute->reals.items[k], sizeof(double));
    }
    /* The second of two equal checks never fails, whatever it would say. */
    if (attribute->string && !string_equals(attribute->name, "message") &&
        !string_equals(attribute->name, "variable")) {
        text_append_bytes(key, attribute->string, strlen(attribute->string) + 1);
    }
}

/* Dimensions and expressions are interned, so their addresses tell them apart. */
static Text key_of(Context *context, const Op *op) {
    Text key = {.context = context};
    add_word(&key, (intptr_t)op->definition);
    add_word(&key, op->function);
    add_word(&key, op->operands.count);
    EACH(k, op->operands) {
        add_word(&key, (intptr_t)op->operands.items[k]);
    }
    EACH(k, op->results) {
        const Value *result = op->results.items[k];
        add_word(&key, result->element);
        add_dims(&key, result->shape.dims, result->shape.rank);
    }
    EACH(k, op->attributes) {
        add_attribute(&key, &op->attributes.items[k]);
    }
    EACH(k, op->nests) {
        const Nest *nest = &op->nests.items[k];
        add_dims(&key, nest->extents.dims, nest->extents.rank);
        for (int axis = 0; axis < nest->rank; axis++) {
            add_word(&key, (intptr_t)nest->index.at[axis]);
        }
        add_word(&key, (intptr_t)nest->value);
        add_word(&key, (intptr_t)nest->guard);
    }
    if (op->data) {
        const Value *constant = op_result(op);
        text_append_bytes(&key, op->data,
                          (size_t)value_count(constant)->constant *
                              element_size(constant->element));
    }
    return key;
}

static bool can_merge(const Op *op) {
    if (op->definition == &op_constant) {
        return op->data && !value_is_weight(op_result(op));
    }
    return !(op->definition->traits & OP_READS_STATE) && op->symbols.count == 0 &&
           op->definition != &op_segment;
}

static bool is_visible(const Op *earlier, const Op *op) {
    const Block *block = op->block;
    while (block && block != earlier->block) {
        block = block->outer;
    }
    return block != NULL;
}

static bool merge_op(Op *op, void *known) {
    if (!can_merge(op)) {
        return false;
    }
    const Text key = key_of(((Map *)known)->context, op);
    const Op *earlier = map_get_bytes(known, key.characters, key.length);
    if (!earlier || !is_visible(earlier, op)) {
        map_put_bytes(known, key.characters, key.length, op);
        return false;
    }
    EACH(k, op->results) {
        value_replace(op->results.items[k], earlier->results.items[k]);
    }
    return true;
}

void merge_common_code(Module *module) {
    Map known = map_borrow(module->context);
    module_rewrite(module, merge_op, &known);
    map_give_back(&known);
}
