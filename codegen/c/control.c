/* Conditionals, loops and tensor arrays. A tensor that leaves a block is copied to a chunk of its
 * own, so that the block's buffers are free for its next turn. */
#include "codegen/c/names.h"
#include "codegen/c/writer.h"

/* Declares the variables that blocks assign to: the op's symbols and results. */
static void declare_results(Writer *writer, const Op *op) {
    EACH(k, op->symbols) {
        const char *name = writer_name_symbol(writer, dim_as_atom(op->symbols.items[k]));
        listing_add(&writer->listing, "int64_t %s = 0;", name);
        listing_add(&writer->listing, "(void)%s;", name);
    }
    EACH(k, op->results) {
        const Value *result = op->results.items[k];
        const char *name = writer_name_value(writer, result);
        listing_add(&writer->listing, "%s%s = NULL;", writer_pointer_type(writer, result), name);
        if (result->uses == 0) {
            listing_add(&writer->listing, "(void)%s;", name);
        }
    }
}

/* Sets the op's results and symbols from `sources`, all at once, as those may be the results
 * themselves. Result k uses the two chunks from first_chunk + 2 * k. */
static void pass_values(Writer *writer, const Op *op, Value *const *sources, int first_chunk) {
    Context *context = writer->context;
    Listing *listing = &writer->listing;
    Strings assignments = {0};
    EACH(k, op->results) {
        const Value *result = op->results.items[k];
        const char *target = writer_value(writer, result);
        const char *source = writer_value(writer, sources[k]);
        if (source != target) {
            const char *next = c_identifier(&writer->identifiers, "next");
            if (result->is_array) {
                listing_add(listing, "pdrt_array *%s = %s;", next, source);
            } else {
                const char *bytes = writer_bytes(writer, sources[k]);
                listing_add(listing, "const void *%s = %s;", next, target);
                listing_add(listing, "PDRT_TRY(pdrt_%scarry(context, %d, %s, %s, &%s));",
                            side_prefix(op_result_is_on_device(op, k)), first_chunk + 2 * k, source,
                            bytes, next);
            }
            PUSH(context, &assignments, string_printf(context, "%s = %s;", target, next));
        }
        for (int axis = 0; axis < result->shape.rank; axis++) {
            const Dim *dim = result->shape.dims[axis];
            if (op_defines(op, dim) && dim != sources[k]->shape.dims[axis]) {
                const char *extent = writer_dim(writer, sources[k]->shape.dims[axis]).text;
                const char *next = c_identifier(&writer->identifiers, "next");
                listing_add(listing, "const int64_t %s = %s;", next, extent);
                PUSH(context, &assignments,
                     string_printf(context, "%s = %s;", writer_dim(writer, dim).text, next));
            }
        }
    }
    EACH(k, assignments) {
        listing_add(listing, "%s", assignments.items[k]);
    }
}

/* Two for each result. Returns the first. */
static int take_chunks(Writer *writer, const Op *op) {
    const int first = writer->steps.chunk_bytes.count;
    for (int k = 0; k < 2 * op->results.count; k++) {
        const Value *result = op->results.items[k / 2];
        writer_take_chunk(writer, result->is_array ? NULL : value_bytes(result));
    }
    return first;
}

void write_if(Writer *writer, const Op *op) {
    writer_start_step(writer, op);
    declare_results(writer, op);
    const int first_chunk = take_chunks(writer, op);
    listing_add(&writer->listing, "if (*%s) {", writer_value(writer, op->operands.items[0]));
    EACH(b, op->blocks) {
        const int mark = writer_enter_scope(writer);
        write_block(writer, op->blocks.items[b]);
        pass_values(writer, op, op->blocks.items[b]->results.items, first_chunk);
        writer_leave_scope(writer, mark);
        listing_add(&writer->listing, b == 0 ? "} else {" : "}");
    }
}

void write_while(Writer *writer, const Op *op) {
    const Block *body = op->blocks.items[0];
    writer_start_step(writer, op);
    declare_results(writer, op);
    const int first_chunk = take_chunks(writer, op);
    pass_values(writer, op, op->operands.items + 1, first_chunk);
    EACH(k, op->results) {
        map_put_pointer(&writer->codes, body->arguments.items[k],
                        writer_value(writer, op->results.items[k]));
    }
    const char *goes_on = c_identifier(&writer->identifiers, "goes_on");
    listing_add(&writer->listing, "for (int %s = *%s; %s;) {", goes_on,
                writer_value(writer, op->operands.items[0]), goes_on);
    const int mark = writer_enter_scope(writer);
    write_block(writer, body);
    writer_start_step(writer, op);
    if (writer->module->target != TARGET_BAREMETAL) {
        listing_add(&writer->listing, "PDRT_TRY(pdrt_poll(context));");
    }
    listing_add(&writer->listing, "%s = *%s;", goes_on,
                writer_value(writer, body->results.items[0]));
    pass_values(writer, op, body->results.items + 1, first_chunk);
    writer_leave_scope(writer, mark);
    listing_add(&writer->listing, "}");
}

static const char *element_constant(const Writer *writer, Element element) {
    return string_printf(writer->context, "PDRT_%s",
                         name_in_capitals(writer->context, element_long_name(element)));
}

/* Declares a tensor's extents, with -1 for those that `op` is yet to define. */
static const char *declare_extents(Writer *writer, const Op *op, Shape shape) {
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = op_defines(op, shape.dims[axis]) ? NULL : shape.dims[axis];
    }
    const char *extents = shape.rank > 0 ? writer_dims(writer, shape.dims, shape.rank) : "0";
    const char *name = c_identifier(&writer->identifiers, "extents");
    listing_add(&writer->listing, "int64_t %s[] = {%s};", name, extents);
    return name;
}

/* For the ops that give items. `selection` is the arguments that say which items. */
static void write_array_reading(Writer *writer, const Op *op, const char *selection) {
    Listing *listing = &writer->listing;
    const Value *result = op_result(op);
    const char *extents = declare_extents(writer, op, result->shape);
    const char *data = c_identifier(&writer->identifiers, "data");
    listing_add(listing, "const void *%s;", data);
    listing_add(listing, "PDRT_TRY(pdrt_%s%s(context, %s, %s, %d, %s, %d, %s, &%s));",
                side_prefix(op_is_on_device(op)), op->definition->name,
                writer_value(writer, op->operands.items[0]), selection,
                writer_take_chunk(writer, NULL), element_constant(writer, result->element),
                result->shape.rank, extents, data);
    const char *name = writer_name_value(writer, result);
    listing_declare(listing, name, "%s%s = %s;", writer_pointer_type(writer, result), name, data);
    for (int axis = 0; axis < result->shape.rank; axis++) {
        if (op_defines(op, result->shape.dims[axis])) {
            const char *symbol = writer_name_symbol(writer, dim_as_atom(result->shape.dims[axis]));
            listing_declare(listing, symbol, "const int64_t %s = %s[%d];", symbol, extents, axis);
        }
    }
}

void write_array_op(Writer *writer, const Op *op) {
    Context *context = writer->context;
    Listing *listing = &writer->listing;
    if (op->definition == &op_array_create) {
        const char *name = writer_name_value(writer, op_result(op));
        listing_declare(listing, name, "pdrt_array *%s = pdrt_array_%s(context, %d);", name,
                        op_find_attribute(op, "resume") ? "resume" : "create",
                        writer->steps.array_count++);
        return;
    }
    const char *array = writer_value(writer, op->operands.items[0]);
    if (op->definition == &op_array_length) {
        const char *name = writer_name_value(writer, op_result(op));
        listing_add(listing, "int64_t *%s;", name);
        const char *memory = c_identifier(&writer->identifiers, "memory");
        listing_add(listing, "char *%s;", memory);
        listing_add(listing, "PDRT_TRY(pdrt_reserve(context, %d, sizeof *%s, &%s));",
                    writer_take_chunk(writer, NULL), name, memory);
        listing_add(listing, "%s = (int64_t *)%s;", name, memory);
        listing_add(listing, "*%s = pdrt_array_length(%s);", name, array);
        return;
    }
    writer_start_step(writer, op);
    if (op->definition == &op_array_join) {
        write_array_reading(writer, op,
                            string_printf(context, "%d, %d", (int)op_integer(op, "axis"),
                                          op_integer(op, "stack") != 0));
        return;
    }
    const char *index = string_printf(context, "*%s", writer_value(writer, op->operands.items[1]));
    if (op->definition == &op_array_read || op->definition == &op_array_take) {
        write_array_reading(writer, op, index);
        return;
    }
    if (op->definition == &op_array_truncate) {
        listing_add(listing, "pdrt_array_truncate(%s, %s);", array, index);
        return;
    }
    const Value *item = op->operands.items[2];
    const char *extents = declare_extents(writer, op, item->shape);
    listing_add(listing, "PDRT_TRY(pdrt_%sarray_write(context, %s, %s, %s, %d, %s, %s));",
                side_prefix(op_is_on_device(op)), array, index,
                element_constant(writer, item->element), item->shape.rank, extents,
                writer_value(writer, item));
}
