/* PIR's values, and the variables that stand for them. */
#include "frontend/read/pir_reader.h"

#include <inttypes.h>

#include "support/text.h"

void pir_bind(Reader *reader, int64_t id, Value value) {
    if (id == 0 || map_get_bytes(&reader->values, &id, sizeof id)) {
        context_fail(reader->context, "value %%%" PRId64 " is defined twice" DAMAGED, id);
    }
    map_put_bytes(&reader->values, &id, sizeof id, COPY_ARRAY(reader->context, Value, &value, 1));
}

const Value *pir_find_value(const Reader *reader, int64_t id) {
    static const Value absent = {.is_absent = true};
    const Value *value = id ? map_get_bytes(&reader->values, &id, sizeof id) : &absent;
    if (!value) {
        context_fail(reader->context, "value %%%" PRId64 " is used before it is defined" DAMAGED,
                     id);
    }
    return value;
}

void pir_append_names(Reader *reader, Strings *list, Strings names) {
    if ((size_t)names.count > reader->names_left) {
        context_fail(reader->context, "its lists of values are too long" DAMAGED);
    }
    reader->names_left -= (size_t)names.count;
    EACH(index, names) {
        PUSH(reader->context, list, names.items[index]);
    }
}

void pir_add_to_slot(Reader *reader, SourceSlots *slots, const char *name, const Value *value) {
    if (slots->count == 0 || !string_equals(slots->items[slots->count - 1].name, name)) {
        PUSH(reader->context, slots, (SourceSlot){.name = name});
    }
    pir_append_names(reader, &slots->items[slots->count - 1].variables, value->variables);
}

Value pir_single_value(Context *context, const char *name) {
    Value value = {0};
    PUSH(context, &value.variables, name);
    return value;
}

static const char *name_for_id(Context *context, int64_t id) {
    return string_printf(context, "%%%" PRId64, id);
}

void pir_alias(Reader *reader, SourceBlock *block, int64_t id, Value value) {
    pir_bind(reader, id, value);
    map_put(&block->variables_by_name, name_for_id(reader->context, id),
            source_find_variable(block, value.variables.items[0]));
}

/* The items of a list take the ids that they have once it is split. */
static const char *name_for_item(const Reader *reader, int64_t id, int index) {
    Context *context = reader->context;
    const PirList parts = pir_list(context, map_get_bytes(&reader->splits, &id, sizeof id), "O");
    return index < parts.count
               ? name_for_id(context, pir_integer(context, pir_item(parts, index), "%"))
               : string_printf(context, "%%%" PRId64 ".%d", id, index);
}

const Value *pir_define(Reader *reader, SourceBlock *block, int64_t id, const json_t *type) {
    Context *context = reader->context;
    const char *kind = pir_string(context, type, "#");
    const bool is_list = string_equals(kind, "0.t_vec");
    const PirList items = is_list ? pir_list(context, type, "D") : (PirList){.count = 1};
    Value value = {.is_absent = string_equals(kind, "NULL")};
    EACH(index, items) {
        const char *name = is_list ? name_for_item(reader, id, index) : name_for_id(context, id);
        pir_read_type(context, is_list ? pir_item(items, index) : type,
                      assemble_variable(context, block, name));
        PUSH(context, &value.variables, name);
    }
    pir_bind(reader, id, value);
    return pir_find_value(reader, id);
}

int64_t pir_result_id(const Reader *reader, const Operation *operation, int index) {
    return pir_integer(reader->context, pir_item(operation->results, index), "%");
}

const json_t *pir_result_type(const Operation *operation, int index) {
    return json_object_get(pir_item(operation->results, index), "TT");
}

const Value *pir_define_result(Reader *reader, const Operation *operation, int index) {
    return pir_define(reader, operation->block, pir_result_id(reader, operation, index),
                      pir_result_type(operation, index));
}

void pir_note_splits(Reader *reader, PirList ops) {
    Context *context = reader->context;
    EACH(index, ops) {
        const json_t *op = pir_item(ops, index);
        if (string_equals(pir_string(context, op, "#"), "0.split")) {
            const int64_t id = pir_integer(context, pir_item(pir_list(context, op, "I"), 0), "%");
            map_put_bytes(&reader->splits, &id, sizeof id, op);
        }
    }
}
