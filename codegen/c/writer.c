/* The names of values and dimensions in pdrt_execute, and the labels of its steps. */
#include "codegen/c/writer.h"

#include <assert.h>

static const char *paddle_name(const Writer *writer, const Value *value) {
    return value->name ? value->name : map_get_pointer(&writer->view_names, value);
}

const char *writer_name_value(Writer *writer, const Value *value) {
    const char *hint = paddle_name(writer, value);
    hint = hint ? hint : value->op && value->op->origin ? value->op->origin : "value";
    const char *name = c_identifier(&writer->identifiers, hint);
    map_put_pointer(&writer->codes, value, name);
    return name;
}

const char *writer_name_symbol(Writer *writer, const Atom *symbol) {
    const char *name = c_identifier(&writer->identifiers, symbol->name ? symbol->name : "size");
    map_put_pointer(&writer->codes, symbol, name);
    return name;
}

const char *writer_value(const Writer *writer, const Value *value) {
    const char *code = map_get_pointer(&writer->codes, value);
    assert(code);
    return code;
}

const char *writer_pointer_type(const Writer *writer, const Value *value) {
    return value->is_array
               ? "pdrt_array *"
               : string_printf(writer->context, "const %s *", element_c_type(value->element));
}

static const char *name_atom(const Atom *atom, void *state) {
    Writer *writer = state;
    const char *name = map_get_pointer(&writer->codes, atom);
    if (!name) {
        assert(atom->left);
        const Code code = c_atom(atom, name_atom, writer);
        name = writer_name_symbol(writer, atom);
        listing_declare(&writer->listing, name, "const int64_t %s = %s;", name, code.text);
        PUSH(writer->context, &writer->scoped, atom);
    }
    return name;
}

Code writer_dim(Writer *writer, const Dim *dim) {
    return c_dim(dim, name_atom, writer);
}

Code writer_large_dim(Writer *writer, const Dim *dim) {
    return c_large_dim(dim, name_atom, writer);
}

const char *writer_dims(Writer *writer, const Dim *const *dims, int count) {
    Strings items = {0};
    for (int k = 0; k < count; k++) {
        PUSH(writer->context, &items, dims[k] ? writer_dim(writer, dims[k]).text : "-1");
    }
    return strings_join(writer->context, items);
}

const char *writer_bytes(Writer *writer, const Value *value) {
    const Dim *fixed = dim_constant(writer->module, (int64_t)element_size(value->element));
    const Dim *bytes = dim_multiply(fixed, value_count(value));
    if (bytes->least >= 0 && bytes->most < INT64_MAX) {
        return writer_dim(writer, bytes).text;
    }
    Strings factors = {0};
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const Dim *dim = value->shape.dims[axis];
        if (dim_is_constant(dim)) {
            fixed = dim_multiply(fixed, dim);
        } else {
            PUSH(writer->context, &factors, writer_large_dim(writer, dim).text);
        }
    }
    PUSH(writer->context, &factors, writer_dim(writer, fixed).text);
    return string_printf(writer->context, "PDRT_PRODUCT(%s)",
                         strings_join(writer->context, factors));
}

const char *writer_offset(Writer *writer, const Value *value, const Dim *offset) {
    return dim_is(offset, 0)
               ? writer_value(writer, value)
               : string_printf(writer->context, "%s + %s", writer_value(writer, value),
                               code_operand(writer->context, writer_dim(writer, offset)));
}

static const char *origin_of(const Op *op) {
    return op->origin ? op->origin : op->definition->name;
}

static const char *result_name(const Writer *writer, const Op *op) {
    if (op->results.count > 0) {
        return paddle_name(writer, op_result(op));
    }
    const Attribute *variable = op_find_attribute(op, "variable");
    return variable ? variable->string : NULL;
}

void writer_enter_step(Writer *writer, const Op *op) {
    const char *name = result_name(writer, op);
    listing_add(&writer->listing, "pdrt_step(context, %d);", writer->steps.labels.count);
    PUSH(writer->context, &writer->steps.ops, op);
    PUSH(writer->context, &writer->steps.labels,
         name ? string_printf(writer->context, "%s = %s", name, origin_of(op)) : origin_of(op));
}

void writer_start_step(Writer *writer, const Op *op) {
    const char *name = result_name(writer, op);
    Text text = {.context = writer->context};
    text_printf(&text, "%s%s%s", name ? name : "", name ? " = " : "", origin_of(op));
    if (op->results.count > 0 && op->blocks.count == 0) {
        text_printf(&text, ": %s", value_type_string(op_result(op)));
    }
    listing_add(&writer->listing, "%s", "");
    listing_add(&writer->listing, "/* %s */", c_comment_text(writer->context, text_string(&text)));
    writer_enter_step(writer, op);
}

int writer_enter_scope(const Writer *writer) {
    return writer->scoped.count;
}

void writer_leave_scope(Writer *writer, int mark) {
    while (writer->scoped.count > mark) {
        map_put_pointer(&writer->codes, writer->scoped.items[--writer->scoped.count], NULL);
    }
}
