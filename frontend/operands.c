/* Taking checked operands and attributes from an op, and handing them to a kernel. */
#include "frontend/operands.h"

#include <inttypes.h>

Value *f32_input(Import *import, const char *slot, int rank) {
    Value *value = input_of_rank(import, slot, rank);
    if (!element_is_float(value->element)) {
        import_fail(import, "%s must hold reals, but is %s", slot, value_type_string(value));
    }
    return ir_cast(value, ELEMENT_F32);
}

Value *i64_input(Import *import, const char *slot) {
    Value *value = input(import, slot);
    if (element_is_float(value->element)) {
        import_fail(import, "%s must hold integers, but is %s", slot, value_type_string(value));
    }
    return ir_cast(value, ELEMENT_I64);
}

Value *rows_input(Import *import, const char *slot) {
    Value *value = input(import, slot);
    if (value->shape.rank == 0) {
        import_fail(import, "%s must have rows, but is a scalar", slot);
    }
    return value;
}

Value *input_as(Import *import, const char *slot, Element element, Shape shape) {
    Value *value = input(import, slot);
    if (value->shape.rank == shape.rank) {
        return ir_cast(ir_assume(value, shape, slot), element);
    }
    const Shape flat = SHAPE(shape_count(import->module, shape));
    return ir_cast(ir_reshape(ir_assume(ir_flatten(value), flat, slot), shape), element);
}

static int64_t at_least(Import *import, const char *name, int64_t value, int64_t least) {
    if (value < least || value > MAX_EXTENT) {
        import_fail(import, "%s holds %" PRId64 ", but must lie from %" PRId64 " to %" PRId64, name,
                    value, least, MAX_EXTENT);
    }
    return value;
}

int64_t attribute_at_least(Import *import, const char *name, int64_t otherwise, int64_t least) {
    return at_least(import, name, attribute_integer(import, name, otherwise), least);
}

const int64_t *attribute_list_at_least(Import *import, const char *name, int count,
                                       int64_t otherwise, int64_t least) {
    const Integers saved = attribute_integers(import, name);
    if (saved.count != 0 && saved.count != count) {
        import_fail(import, "%s must have %d items, but has %d", name, count, saved.count);
    }
    int64_t *items = NEW_ARRAY(import->context, int64_t, count);
    for (int i = 0; i < count; i++) {
        items[i] = at_least(import, name, saved.count ? saved.items[i] : otherwise, least);
    }
    return items;
}

Op *call_with(const char *kernel, Value *const *arguments, int count) {
    Op *call = ir_call(arguments[0]->module, kernel);
    for (int i = 0; i < count; i++) {
        op_add_argument(call, arguments[i]);
    }
    return call;
}
