/* Reads and writes the operands of an optimizer, whole or by rows. */
#include "frontend/update.h"

#include "frontend/maths.h"
#include "frontend/shards.h"

#include <string.h>

/* A merged op may give one tensor for all of its parameters. */
static Value *item_of(const Update *update, const char *slot) {
    const bool is_shared = source_slot(&update->import->op->inputs, slot).count == 1;
    return input_content(update->import, slot, is_shared ? 0 : update->index).value;
}

/* Under mixed precision the parameter is a rounded copy of its master. */
static const char *source_slot_of(const Update *update, const char *slot) {
    return string_equals(slot, "Param") && has_input(update->import, "MasterParam") &&
                   attribute_bool(update->import, "multi_precision", false)
               ? "MasterParam"
               : slot;
}

Value *update_input(const Update *update, const char *slot) {
    return ir_assume(ir_cast(item_of(update, source_slot_of(update, slot)), update->table->element),
                     update->table->shape, slot);
}

Value *update_number(const Update *update, const char *slot) {
    Value *number = same_on_all_ranks(update->import, item_of(update, slot));
    return ir_cast(ir_reshape(number, (Shape){0}), update->table->element);
}

Value *update_attribute(const Update *update, const char *name, const char *slot,
                        double otherwise) {
    return attribute_scalar(update->import, name, slot, update->table->element, otherwise);
}

void update_each(Import *import, void (*formula)(Update *update)) {
    real_input(import, "Param", 0);
    for (int index = 0; index < source_slot(&import->op->inputs, "Param").count; index++) {
        Update update = {.import = import, .index = index};
        update.table = item_of(&update, "Param");
        if (!element_is_float(update.table->element)) {
            import_fail(import, "each parameter must hold reals");
        }
        update.table = update_input(&update, "Param");
        update.gradient = update_input(&update, "Grad");
        update.rate = has_input(import, "LearningRate") ? update_number(&update, "LearningRate")
                                                        : ir_like(update.table, 1);
        if (import->state->flow->trains) {
            ir_check_finite(update.rate, "the learning rate");
        }
        if (has_input(import, "SkipUpdate")) {
            update.is_fixed = ir_cast(update_number(&update, "SkipUpdate"), ELEMENT_BOOL);
        }
        formula(&update);
    }
}

void update_given_rows(Update *update) {
    if (!input_is_sparse(update->import, "Grad", update->index) || update->table->shape.rank == 0) {
        return;
    }
    const SparseRows sparse = sparse_rows(update->gradient);
    if (sparse.ids) {
        update->ids = sparse.ids;
        update->gradient = sparse.rows;
        return;
    }
    /* The ids are lost, as in a loop. A row of zeros is then taken to be absent. */
    Value *is_idle =
        ir_reduce(FUNCTION_AND, ir_equal(update->gradient, ir_like(update->gradient, 0)),
                  axes_between(1, update->table->shape.rank));
    update->is_fixed =
        update->is_fixed ? ir_binary(FUNCTION_OR, update->is_fixed, is_idle) : is_idle;
}

Value *update_read(const Update *update, const char *slot) {
    Value *whole = update_input(update, slot);
    if (!update->ids) {
        return whole;
    }
    const Index at = index_of(update->gradient->shape);
    return ir_generate(update->gradient->shape,
                       expr_load(whole, index_with(at, 0, expr_load(update->ids, at))));
}

static Value *put_rows(Value *table, Value *ids, Value *rows) {
    const Dim *width = shape_count(table->module, shape_remove(table->shape, 0));
    Op *call = ir_call(table->module, "put_rows");
    op_add_argument(call, table);
    op_add_argument(call, ids);
    op_add_argument(call, rows);
    op_add_result(call, table->element, table->shape);
    op_set_integer(call, "updates", 1);
    op_set_dim(call, "rows", table->shape.dims[0]);
    op_set_dim(call, "given", ids->shape.dims[0]);
    op_set_dim(call, "row_bytes", dim_times(width, (int64_t)element_size(table->element)));
    return op_finish(call);
}

void update_write(const Update *update, const char *slot, Value *part) {
    if (update->is_fixed) {
        part = ir_select(update->is_fixed, update_read(update, slot), part);
    }
    update_output(update, slot,
                  update->ids ? put_rows(update_input(update, slot), update->ids, part) : part);
}

/* FTRL shortens the names of its accumulators. */
static const char *output_slot_of(const Update *update, const char *slot) {
    const size_t dropped = string_ends_with(slot, "Accumulator") ? strlen("ulator") : 0;
    return string_printf(update->import->context, "%.*sOut", (int)(strlen(slot) - dropped), slot);
}

void update_output(const Update *update, const char *slot, Value *whole) {
    const char *slots[] = {slot, source_slot_of(update, slot)};
    for (size_t k = 0; k < COUNT_OF(slots); k++) {
        output_with_lod(update->import, output_slot_of(update, slots[k]), update->index, whole,
                        (Lod){0});
    }
}

bool update_is_in_place(const Update *update, const char *slot) {
    const Import *import = update->import;
    return input_variable(import, slot, update->index) ==
           output_variable(import, output_slot_of(update, slot), update->index);
}

Value *update_scale_number(const Update *update, const char *slot, Value *factor) {
    Value *number = update_number(update, slot);
    Value *next = ir_multiply(number, factor);
    next = update->is_fixed ? ir_select(update->is_fixed, number, next) : next;
    update_output(update, slot, ir_flatten(next));
    return next;
}

void update_descend(const Update *update, Value *direction) {
    update_write(update, "Param",
                 ir_subtract(update_read(update, "Param"), ir_multiply(direction, update->rate)));
}

Value *update_accumulate(const Update *update, const char *slot, Value *kept, Value *term) {
    Value *next = ir_add(ir_multiply(update_read(update, slot), kept), term);
    update_write(update, slot, next);
    return next;
}

Value *update_average(const Update *update, const char *slot, Value *kept, Value *latest) {
    return update_accumulate(update, slot, kept, ir_multiply(latest, one_minus(kept)));
}

Value *whole_norm(Value *value) {
    return ir_unary(FUNCTION_SQRT, reduce_whole(FUNCTION_ADD, square_of(value)));
}
