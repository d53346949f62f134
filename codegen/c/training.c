/* What a training step has beyond a run: checks for finite values, the commit and the stores. */
#include "codegen/c/names.h"
#include "codegen/c/writer.h"

/* The arguments that describe reals to the runtime. */
static const char *reals_code(Writer *writer, const Value *value) {
    const char *count = writer_dim(writer, value_count(value)).text;
    return string_printf(writer->context, "%s, %s, PDRT_%s", writer_value(writer, value), count,
                         name_in_capitals(writer->context, element_long_name(value->element)));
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

void write_store(Writer *writer, const Op *op) {
    const Value *variable = op->operands.items[0];
    Value *next = op->operands.items[1];
    if (predecessor(next) != variable) {
        const char *bytes = writer_bytes(writer, variable);
        writer_enter_step(writer, op);
        listing_add(&writer->listing, "memcpy(%s, %s, %s);", writer_value(writer, variable),
                    writer_value(writer, next), bytes);
    }
}

void write_watches(Writer *writer, const Op *op) {
    if (!writer->watches || (op->definition != &op_loop && op->definition != &op_call)) {
        return;
    }
    /* A kernel that also gives integers may have counted how much of its results it filled. */
    EACH(r, op->results) {
        if (!element_is_float(op->results.items[r]->element)) {
            return;
        }
    }
    EACH(r, op->results) {
        const char *reals = reals_code(writer, op->results.items[r]);
        listing_add(&writer->listing, "pdrt_watch(context, %s);", reals);
    }
}
