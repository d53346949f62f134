/* Recognises NumPy's arrays, and Paddle's ways of naming and splitting them, in a pickle. */
#include "frontend/read/checkpoint.h"

#include "frontend/read/assemble.h"
#include "frontend/read/content.h"
#include "frontend/read/pickle.h"
#include "frontend/read/tensor_file.h"
#include "support/checked.h"
#include "support/text.h"

#include <string.h>

typedef struct Array {
    const VarType *type;
    Integers shape;
    Bytes elements; /* in row-major order */
} Array;

static _Noreturn void fail(Context *context, const char *name, const char *problem) {
    context_fail(context, "the value of '%s' %s", name, problem);
}

static const char *text_of(Context *context, const Pickled *object) {
    return object && object->bytes.data
               ? string_copy(context, (const char *)object->bytes.data, object->bytes.size)
               : "";
}

static const VarType *type_of(Context *context, const char *name, const Pickled *dtype) {
    /* NumPy has no bfloat16, so Paddle saves its bits as uint16. */
    static const char *const types[][2] = {{"f4", "float32"},  {"f8", "float64"}, {"f2", "float16"},
                                           {"u2", "bfloat16"}, {"i8", "int64"},   {"i4", "int32"},
                                           {"i2", "int16"},    {"i1", "int8"},    {"u1", "uint8"},
                                           {"b1", "bool"}};
    for (size_t k = 0; pickled_calls(dtype, "dtype") && k < COUNT_OF(types); k++) {
        if (pickled_equals(pickled_item(dtype->arguments, 0), types[k][0]) &&
            !pickled_equals(pickled_item(dtype->state, 1), ">")) {
            return var_type_from_name(types[k][1]);
        }
    }
    fail(context, name, "has an element type that is not supported");
}

static Integers shape_of(Context *context, const char *name, const Pickled *tuple) {
    Integers shape = {0};
    for (const Pickled *item = NULL; (item = pickled_item(tuple, shape.count));) {
        if (item->kind != PICKLED_INTEGER || item->integer < 0 || shape.count == RANK_LIMIT) {
            fail(context, name, "has an impossible shape");
        }
        PUSH(context, &shape, item->integer);
    }
    return shape;
}

/* Protocols before 3 have no bytes, and spell them as the text that Latin-1 decodes them to. */
static Bytes bytes_of(Context *context, const Pickled *object) {
    const Pickled *text =
        pickled_calls(object, "encode") ? pickled_item(object->arguments, 0) : NULL;
    if (!text) {
        return object ? object->bytes : (Bytes){0};
    }
    unsigned char *bytes = NEW_ARRAY(context, unsigned char, text->bytes.size);
    size_t size = 0;
    for (size_t at = 0; at < text->bytes.size; at++) {
        const unsigned char first = text->bytes.data[at];
        const bool is_pair = first >= 0x80 && at + 1 < text->bytes.size;
        bytes[size++] =
            is_pair ? (unsigned char)(first << 6 | (text->bytes.data[++at] & 0x3f)) : first;
    }
    return (Bytes){bytes, size};
}

static void check_size(Context *context, const char *name, const Array *array) {
    int64_t bound = array->type->stored_size; /* without the extents of zero */
    bool is_empty = false;
    EACH(axis, array->shape) {
        is_empty |= array->shape.items[axis] == 0;
        bound = checked_multiply(context, bound,
                                 array->shape.items[axis] ? array->shape.items[axis] : 1);
    }
    if ((is_empty ? 0 : (uint64_t)bound) != array->elements.size) {
        fail(context, name, "has more or fewer elements than its shape");
    }
}

static Bytes from_column_major(Context *context, const Array *array) {
    const size_t width = (size_t)array->type->stored_size;
    unsigned char *rows = NEW_ARRAY(context, unsigned char, array->elements.size);
    for (size_t source = 0; source < array->elements.size / width; source++) {
        size_t rest = source;
        size_t target = 0;
        EACH(axis, array->shape) {
            const size_t extent = (size_t)array->shape.items[axis];
            target = target * extent + rest % extent;
            rest /= extent;
        }
        memcpy(rows + target * width, array->elements.data + source * width, width);
    }
    return (Bytes){rows, array->elements.size};
}

static Array array_of(Context *context, const char *name, const Pickled *object) {
    /* Outside a plain state dict, a tensor is (name, array), or a call of eval on a dict of it. */
    object = pickled_item(object, 1) ? pickled_item(object, 1) : object;
    if (pickled_calls(object, "eval")) {
        object = pickled_find(pickled_item(object->arguments, 1), "data");
    }
    const bool is_buffer = pickled_calls(object, "_frombuffer");
    if (!is_buffer && !pickled_calls(object, "_reconstruct")) {
        fail(context, name, "is not an array");
    }
    const Pickled *parts = is_buffer ? object->arguments : object->state;
    const Pickled *order = pickled_item(parts, 3);
    Array array = {type_of(context, name, pickled_item(parts, is_buffer ? 1 : 2)),
                   shape_of(context, name, pickled_item(parts, is_buffer ? 2 : 1)),
                   bytes_of(context, pickled_item(parts, is_buffer ? 0 : 4))};
    check_size(context, name, &array);
    if (pickled_equals(order, "F") || (order && order->integer != 0)) {
        array.elements = from_column_major(context, &array);
    }
    return array;
}

/* Protocols before 4 cannot hold a gigabyte at once, so Paddle saves larger arrays in slices. */
static Array join_slices(Context *context, const char *name, const Map *entries,
                         const Pickled *record) {
    Array whole = {.shape = shape_of(context, name, pickled_find(record, "OriginShape"))};
    Text elements = {.context = context};
    Map seen = {.context = context};
    const Pickled *key = NULL;
    for (int k = 0; (key = pickled_item(pickled_find(record, "slices"), k)); k++) {
        const Pickled *object = map_get(entries, text_of(context, key));
        const Array slice = array_of(context, name, object);
        if ((whole.type && whole.type != slice.type) || map_get_pointer(&seen, object)) {
            fail(context, name, "has slices that do not fit together");
        }
        map_put_pointer(&seen, object, object);
        whole.type = slice.type;
        text_append_bytes(&elements, slice.elements.data, slice.elements.size);
    }
    if (!whole.type) {
        fail(context, name, "has no slices");
    }
    whole.elements = (Bytes){(const unsigned char *)text_string(&elements), elements.length};
    check_size(context, name, &whole);
    return whole;
}

/* A dict's values, by their keys. */
static Map entries_of(Context *context, const Pickled *dict) {
    Map entries = {.context = context};
    for (int k = 0; dict && dict->kind != PICKLED_SEQUENCE && k + 1 < dict->items.count; k += 2) {
        map_put(&entries, text_of(context, dict->items.items[k]), dict->items.items[k + 1]);
    }
    return entries;
}

/* By variable, the key that it is saved under. */
static Map keys_of(Context *context, const Pickled *root) {
    Map keys = {.context = context};
    const Pickled *layers = pickled_find(root, "StructuredToParameterName@@");
    for (int k = 0; layers && k + 1 < layers->items.count; k += 2) {
        map_put(&keys, text_of(context, layers->items.items[k + 1]),
                text_of(context, layers->items.items[k]));
    }
    return keys;
}

int checkpoint_read(Context *context, const char *path, SourceVariable *const *variables,
                    int count) {
    const Bytes head = content_head(context, path);
    const char *mistake = content_is_pickle(head) ? NULL : content_mistake(head);
    if (mistake) {
        context_fail(context, "'%s' is not a checkpoint: it is %s", path, mistake);
    }
    const Bytes contents = file_read(context, path);
    const char *place = context_set_place(context, path);
    const Pickled *root = pickle_read(context, contents);
    const Map keys = keys_of(context, root);
    const Map entries = entries_of(context, root);
    const Map large = entries_of(context, map_get(&entries, "UnpackBigParamInfor@@"));
    int found = 0;
    for (int k = 0; k < count; k++) {
        const char *name = variables[k]->name;
        const char *key = map_get(&keys, name) ? map_get(&keys, name) : name;
        const Pickled *record = map_get(&large, key);
        const Pickled *object = map_get(&entries, key);
        if ((record || object) && variables[k]->kind == SOURCE_TENSOR) {
            context_set_place(context, path);
            const Array array = record ? join_slices(context, name, &entries, record)
                                       : array_of(context, name, object);
            context_set_place(context, place);
            tensor_adopt(context, path, variables[k], array.type, array.shape, array.elements);
            found++;
        }
    }
    context_set_place(context, place);
    return found;
}
