/* What a training step has beyond a run: exchanges between ranks, checks for finite values, the
 * commit and the stores. */
#include "codegen/c/names.h"
#include "codegen/c/writer.h"

static const char *element_code(const Writer *writer, const Value *value) {
    return string_printf(writer->context, "PDRT_%s",
                         name_in_capitals(writer->context, element_long_name(value->element)));
}

/* The initialiser of a pdrt_portion. `ids` is NULL for a dense one. */
static const char *portion_code(Writer *writer, const Value *ids, const Value *values) {
    const Shape unit = ids ? shape_remove(values->shape, 0) : values->shape;
    const char *count = writer_dim(writer, shape_count(writer->module, unit)).text;
    const char *rows = ids ? writer_dim(writer, ids->shape.dims[0]).text : "0";
    return string_printf(writer->context, "{%s, %s, %s, %s, %s}", writer_value(writer, values),
                         element_code(writer, values), count,
                         ids ? writer_value(writer, ids) : "NULL", rows);
}

static void declare_result(Writer *writer, const Value *result, const char *portion,
                           const char *field) {
    const char *name = writer_name_value(writer, result);
    listing_declare(&writer->listing, name, "%s%s = %s.%s;", writer_pointer_type(writer, result),
                    name, portion, field);
}

void write_exchange(Writer *writer, const Op *op) {
    Context *context = writer->context;
    Listing *listing = &writer->listing;
    Value *const *operands = op->operands.items;
    listing_add(listing, "%s", "");
    listing_add(listing, "/* Combines these with the other ranks', if there are any. */");
    writer_enter_step(writer, op);
    Strings portions = {0};
    EACH(k, op->results) {
        const Value *ids = exchange_gives_ids(op, k) ? operands[k++] : NULL;
        PUSH(context, &portions, portion_code(writer, ids, operands[k]));
    }
    const char *table = c_identifier(&writer->identifiers, "portions");
    listing_add(listing, "pdrt_portion %s[] = {", table);
    EACH(k, portions) {
        listing_add(listing, "%s,", portions.items[k]);
    }
    listing_add(listing, "};");
    const char *weight = op->operands.count > op->results.count
                             ? string_printf(context, "(double)*%s",
                                             writer_value(writer, operands[op->results.count]))
                             : "0";
    const int chunk = writer_take_chunk(writer, NULL);
    writer_take_chunk(writer, NULL);
    listing_add(listing, "PDRT_TRY(pdrt_%sexchange(context, %d, PDRT_%s, %s, %d, %s));",
                side_prefix(writer->module->target == TARGET_CUDA), chunk,
                name_in_capitals(context, op_string(op, "blend")), weight, portions.count, table);
    for (int k = 0, place = 0; k < op->results.count; k++, place++) {
        const char *portion = string_printf(context, "%s[%d]", table, place);
        if (exchange_gives_ids(op, k)) {
            const Value *ids = op->results.items[k++];
            const char *rows = writer_name_symbol(writer, dim_as_atom(ids->shape.dims[0]));
            listing_declare(listing, rows, "const int64_t %s = %s.rows;", rows, portion);
            declare_result(writer, ids, portion, "ids");
        }
        declare_result(writer, op->results.items[k], portion, "data");
    }
}

/* The arguments that describe reals to the runtime. */
static const char *reals_code(Writer *writer, const Value *value) {
    const char *count = writer_dim(writer, value_count(value)).text;
    return string_printf(writer->context, "%s, %s, %s", writer_value(writer, value), count,
                         element_code(writer, value));
}

void write_check_finite(Writer *writer, const Op *op) {
    writer_enter_step(writer, op);
    const char *reals = reals_code(writer, op->operands.items[0]);
    listing_add(&writer->listing, "PDRT_TRY(pdrt_check_finite(context, %s, %s));", reals,
                c_string(writer->context, op_string(op, "what")));
}

void write_commit(Writer *writer, const Op *op) {
    listing_add(&writer->listing, "%s", "");
    listing_add(&writer->listing, "/* No variable has changed so far, and nothing below fails. */");
    writer_enter_step(writer, op);
    listing_add(&writer->listing, "PDRT_TRY(pdrt_commit(context));");
    writer->watches = false;
}

/* The operand whose memory a result has taken over, or else the value's own storage. */
static const Value *predecessor(Value *value) {
    value = value_storage(value);
    const Op *op = value->op;
    for (int r = 0; op && op_find_attribute(op, "memory.operand") && r < op->results.count; r++) {
        if (op->results.items[r] == value) {
            return value_storage(op->operands.items[op_integer(op, "memory.operand") + r]);
        }
    }
    return value;
}

bool store_must_copy(const Op *store) {
    return predecessor(store->operands.items[1]) != store->operands.items[0];
}

void write_store(Writer *writer, const Op *op) {
    const Value *variable = op->operands.items[0];
    Value *next = op->operands.items[1];
    if (store_must_copy(op)) {
        const char *bytes = writer_bytes(writer, variable);
        writer_enter_step(writer, op);
        listing_add(&writer->listing, "memcpy(%s, %s, %s);", writer_value(writer, variable),
                    writer_value(writer, next), bytes);
    }
}

bool writer_watches(const Writer *writer, const Op *op) {
    if (!writer->watches || (op->definition != &op_loop && op->definition != &op_call)) {
        return false;
    }
    /* A kernel that also gives integers may have counted how much of its results it filled. */
    EACH(r, op->results) {
        if (!element_is_float(op->results.items[r]->element)) {
            return false;
        }
    }
    return true;
}

void write_watches(Writer *writer, const Op *op) {
    for (int r = 0; writer_watches(writer, op) && r < op->results.count; r++) {
        const char *reals = reals_code(writer, op->results.items[r]);
        listing_add(&writer->listing, "pdrt_watch(context, %s);", reals);
    }
}
