/* PIR's JSON, types and attribute values. */
#include "frontend/read/pir_json.h"

#include <math.h>

#include "frontend/read/assemble.h"
#include "frontend/read/var_type.h"
#include "support/text.h"

static void release(void *root) {
    json_decref(root);
}

const json_t *pir_parse(Context *context, Bytes contents) {
    json_error_t error;
    json_t *root = json_loadb((const char *)contents.data, contents.size, 0, &error);
    if (root) {
        context_defer(context, release, root);
        return root;
    }
    /* Jansson gives no reason for most allocations that fail. */
    if (!error.text[0] || json_error_code(&error) == json_error_out_of_memory) {
        context_fail(context, "out of memory while parsing %zu bytes of JSON", contents.size);
    }
    if ((size_t)error.position >= contents.size) {
        context_fail(context,
                     "the program is truncated: its JSON breaks off after %zu bytes; copy or "
                     "download it again",
                     contents.size);
    }
    context_fail(context, "invalid JSON at byte %d: %s" DAMAGED, error.position, error.text);
}

static const json_t *expect(Context *context, const json_t *item, json_type type, const char *key) {
    if (!item || json_typeof(item) != type) {
        context_fail(context, "expected %s for \"%s\"" DAMAGED,
                     type == JSON_ARRAY    ? "a list"
                     : type == JSON_STRING ? "a string"
                                           : "an integer",
                     key);
    }
    return item;
}

static PirList as_list(Context *context, const json_t *item, const char *key) {
    return (PirList){item, (int)json_array_size(expect(context, item, JSON_ARRAY, key))};
}

PirList pir_list(Context *context, const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return member && !json_is_null(member) ? as_list(context, member, key) : (PirList){0};
}

const char *pir_string(Context *context, const json_t *object, const char *key) {
    return json_string_value(expect(context, json_object_get(object, key), JSON_STRING, key));
}

int64_t pir_integer(Context *context, const json_t *object, const char *key) {
    return json_integer_value(expect(context, json_object_get(object, key), JSON_INTEGER, key));
}

void pir_read_type(Context *context, const json_t *type, SourceVariable *variable) {
    const char *kind = pir_string(context, type, "#");
    if (string_equals(kind, "0.t_dtensor")) {
        variable->kind = SOURCE_TENSOR;
    } else if (string_equals(kind, "1.t_selected_rows")) {
        variable->kind = SOURCE_SELECTED_ROWS;
    } else if (string_equals(kind, "1.t_dense_tensor_array")) {
        variable->kind = SOURCE_TENSOR_ARRAY;
    } else {
        return;
    }
    const PirList fields = pir_list(context, type, "D");
    var_type_declare(var_type_from_name(pir_string(context, pir_item(fields, 0), "#")), variable);
    const PirList shape = as_list(context, pir_item(fields, 1), "shape");
    EACH(axis, shape) {
        const int64_t extent =
            json_integer_value(expect(context, pir_item(shape, axis), JSON_INTEGER, "shape"));
        PUSH(context, &variable->shape, extent < 0 ? -1 : extent);
    }
    variable->lod_levels = (int)json_array_size(pir_item(fields, 3));
    assemble_check_variable(context, variable);
}

static void add_string(Context *context, SourceAttribute *attribute, const char *string) {
    attribute->kind = SOURCE_STRINGS;
    PUSH(context, &attribute->strings, string);
}

static void add_number(Context *context, SourceAttribute *attribute, const json_t *number) {
    if (json_is_boolean(number)) {
        assemble_integer(context, attribute, json_is_true(number));
    } else if (json_is_integer(number)) {
        assemble_integer(context, attribute, json_integer_value(number));
    } else if (json_is_real(number)) {
        assemble_real(context, attribute, json_real_value(number));
    } else {
        context_fail(context, "expected a real number in attribute '%s'" DAMAGED, attribute->name);
    }
}

static double read_non_finite(Context *context, const char *name) {
    if (string_equals(name, "NaN")) {
        return NAN;
    }
    if (!string_equals(name, "INF") && !string_equals(name, "-INF")) {
        context_fail(context, "expected NaN, INF or -INF for \"VD\"" DAMAGED);
    }
    return name[0] == '-' ? -INFINITY : INFINITY;
}

/* Jansson's limit on nesting bounds the recursion. */
static void add_value(Context *context, SourceAttribute *attribute, const json_t *value) {
    const char *kind = pir_string(context, value, "#");
    const json_t *data = json_object_get(value, "D");
    if (json_object_get(value, "VD")) {
        assemble_real(context, attribute,
                      read_non_finite(context, pir_string(context, value, "VD")));
    } else if (string_equals(kind, "0.a_array")) {
        const PirList items = pir_list(context, value, "D");
        EACH(index, items) {
            add_value(context, attribute, pir_item(items, index));
        }
    } else if (string_equals(kind, "1.a_intarray")) {
        const PirList items = pir_list(context, value, "D");
        EACH(index, items) {
            add_number(context, attribute, pir_item(items, index));
        }
    } else if (string_equals(kind, "1.a_scalar") && json_array_size(data) == 2) {
        add_number(context, attribute, json_array_get(data, 1));
    } else if (string_equals(kind, "1.a_dtype")) {
        const char *name = pir_string(context, value, "D");
        const VarType *type = var_type_from_name(name);
        if (type || string_starts_with(name, "Undefined")) {
            assemble_integer(context, attribute, type ? type->code : -1);
        } else {
            add_string(context, attribute, name);
        }
    } else if (json_is_string(data)) {
        add_string(context, attribute, json_string_value(data));
    } else if (json_is_number(data) || json_is_boolean(data)) {
        add_number(context, attribute, data);
    } else {
        /* A complex number, say. An importer that needs it refuses the string. */
        add_string(context, attribute, kind);
    }
}

SourceAttribute pir_read_attribute(Context *context, const json_t *entry) {
    SourceAttribute attribute = {.name = pir_string(context, entry, "N"), .kind = SOURCE_NUMBERS};
    add_value(context, &attribute, json_object_get(entry, "AT"));
    if (attribute.kind == SOURCE_STRINGS) {
        attribute.integers.count = attribute.reals.count = 0;
    }
    return attribute;
}
