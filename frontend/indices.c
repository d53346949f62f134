/* Tensors of positions. */
#include "frontend/indices.h"

#include "ir/gradient.h"
#include "kernels/cpu/ranking.h"

#include "frontend/extents.h"

#include <inttypes.h>

Value *input_indices(Import *import, const char *slot) {
    Value *indices = input(import, slot);
    if (element_is_float(indices->element)) {
        import_fail(import, "%s must hold integers, but it is %s", slot,
                    value_type_string(indices));
    }
    return ir_cast(indices, ELEMENT_I64);
}

Value *input_ids(Import *import, const char *slot, IdLayout layout) {
    Value *ids = input_indices(import, slot);
    int rank = ids->shape.rank;
    return layout == IDS_IN_COLUMN && rank > 0 ? ir_squeeze(ids, 1U << (rank - 1)) : ids;
}

Value *input_index_list(Import *import, const char *slot) {
    Value *indices = input_indices(import, slot);
    if (indices->shape.rank > 2) {
        import_fail(import, "%s must be a vector or a column, but it is %s", slot,
                    value_type_string(indices));
    }
    return indices->shape.rank == 2 ? ir_squeeze(indices, 1U << 1) : indices;
}

Value *embedded_ids(Import *import, const char *table_slot, Value *ids) {
    Value *table = input_of_rank(import, table_slot, 2);
    const Dim *padding = attribute_dim(import, "padding_idx", NULL, -1);
    if (dim_is(padding, -1)) {
        return ir_gather(table, 0, ids, "an id");
    }
    Value *is_padding = ir_equal(ids, ir_dim(ELEMENT_I64, padding));
    /* The padding id needs no row. */
    if (padding->least < 0 || !dim_at_most(dim_plus(padding, 1), table->shape.dims[0])) {
        ids = ir_select(is_padding, ir_like(ids, 0), ids);
    }
    Value *rows = ir_gather(table, 0, ids, "an id");
    return ir_select(ir_unsqueeze(is_padding, ids->shape.rank), ir_like(rows, 0), rows);
}

Value *indices_from_end(Value *indices, const Dim *extent) {
    /* An index that is out of range stays as it is, for the error to quote. */
    Value *wrapped = ir_add(indices, ir_dim(ELEMENT_I64, extent));
    Value *zero = ir_like(indices, 0);
    Value *wraps = ir_binary(FUNCTION_AND, ir_less(indices, zero),
                             ir_binary(FUNCTION_LESS_EQUAL, zero, wrapped));
    return ir_select(wraps, wrapped, indices);
}

Value *indices_within(Value *indices, const Dim *extent) {
    indices = indices_from_end(indices, extent);
    ir_check_range(indices, dim_constant(indices->module, 0), extent, "an index");
    return indices;
}

Value *indices_along(const Import *import, Value *indices, Shape shape, int axis) {
    if (indices->shape.rank != shape.rank || shape.rank == 0) {
        import_fail(import, "the indices are %s, but must have the rank of the indexed shape %s",
                    value_type_string(indices), shape_string(import->module, shape));
    }
    for (int other = 0; other < shape.rank; other++) {
        if (other != axis) {
            ir_require_at_most(indices->shape.dims[other], shape.dims[other],
                               "an axis of the indices is {} long, but that of the input only {}");
        }
    }
    return indices_within(indices, shape.dims[axis]);
}

Index index_along(Value *indices, int axis) {
    Index i = index_of(indices->shape);
    return index_with(i, axis, expr_load(indices, i));
}

Rows rows_at_coordinates(const Import *import, Value *x, Values coordinates) {
    if (coordinates.count > x->shape.rank) {
        import_fail(import, "there are %d coordinates for %s", coordinates.count,
                    value_type_string(x));
    }
    Value *positions = ir_number(import->module, ELEMENT_I64, 0);
    EACH(axis, coordinates) {
        const Dim *extent = x->shape.dims[axis];
        Value *coordinate = indices_within(coordinates.items[axis], extent);
        positions = axis == 0
                        ? coordinate
                        : ir_add(ir_multiply(positions, ir_dim(ELEMENT_I64, extent)), coordinate);
    }
    const Dim *rows = shape_count(import->module, shape_part(x->shape, 0, coordinates.count));
    Shape shape = shape_insert(shape_part(x->shape, coordinates.count, x->shape.rank), 0, rows);
    return (Rows){ir_reshape(x, shape), positions};
}

Rows rows_at_tuples(const Import *import, Value *x, Value *tuples) {
    Module *module = import->module;
    int last = tuples->shape.rank - 1;
    if (last < 0) {
        import_fail(import, "the indices must have an axis of coordinates");
    }
    int64_t count = dim_fixed(tuples->shape.dims[last], "the last extent of the indices");
    if (count > x->shape.rank) {
        import_fail(import, "there are %" PRId64 " coordinates for %s", count,
                    value_type_string(x));
    }
    Values coordinates = {0};
    for (int axis = 0; axis < count; axis++) {
        Value *column =
            ir_slice(tuples, last, dim_constant(module, axis), dim_constant(module, 1), 1);
        PUSH(import->context, &coordinates, ir_squeeze(column, 1U << last));
    }
    Rows rows = rows_at_coordinates(import, x, coordinates);
    rows.positions = ir_broadcast(rows.positions, shape_part(tuples->shape, 0, last));
    return rows;
}

Value *positions_below(const Dim *count) {
    return ir_generate(SHAPE(count), index_of(SHAPE(count)).at[0]);
}

Value *positions_repeated(Value *counts) {
    Module *module = counts->module;
    if (counts->element != ELEMENT_BOOL) {
        ir_check_range(counts, dim_constant(module, 0), dim_constant(module, MAX_EXTENT),
                       "a count");
    }
    counts = ir_cast(counts, ELEMENT_I64);
    const Dim *total = ir_bind(ir_reduce(FUNCTION_ADD, counts, 1), 0, MAX_EXTENT);
    Op *call = ir_call(module, "repeat_positions");
    op_add_argument(call, counts);
    op_add_result(call, ELEMENT_I64, SHAPE(total));
    op_set_dim(call, "length", counts->shape.dims[0]);
    op_set_dim(call, "total", total);
    return op_finish(call);
}

Value *nonzero_coordinates(Value *condition) {
    Module *module = condition->module;
    Shape shape = condition->shape;
    const Dim *strides[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        strides[axis] = shape_count(module, shape_part(shape, axis + 1, shape.rank));
    }
    Shape vector = SHAPE(dim_constant(module, shape.rank));
    Value *offsets = positions_repeated(ir_flatten(ir_cast(condition, ELEMENT_BOOL)));
    Value *quotients = ir_binary(FUNCTION_FLOOR_DIVIDE, ir_unsqueeze(offsets, 1),
                                 ir_dims(module, ELEMENT_I64, vector, strides));
    return ir_binary(FUNCTION_MODULO, quotients, ir_dims(module, ELEMENT_I64, vector, shape.dims));
}

Value *overwrite(Value *value, Nest change) {
    Nest nests[] = {nest_map(value->shape, expr_load(value, index_of(value->shape))), change};
    return ir_loop(value->element, value->shape, nests, 2);
}

Op *call_on_keys(const char *kernel, Value *x) {
    Op *call = ir_call(x->module, kernel);
    op_add_argument(call, element_is_float(x->element) ? x : ir_cast(x, ELEMENT_I64));
    op_set_integer(call, "key_type",
                   x->element == ELEMENT_F32   ? PDRT_KEY_F32
                   : x->element == ELEMENT_F64 ? PDRT_KEY_F64
                                               : PDRT_KEY_I64);
    return call;
}

Value *rank_along(Value *x, int axis, const Dim *kept, bool largest) {
    Module *module = x->module;
    int last = x->shape.rank - 1;
    ir_require_at_most(kept, x->shape.dims[axis], "k is {}, but the axis has only {} elements");
    Value *rows = ir_move_axis(x, axis, last);
    Op *call = call_on_keys("top_k", rows);
    op_add_result(call, ELEMENT_I64, shape_with(rows->shape, last, kept));
    op_set_dim(call, "rows", shape_count(module, shape_part(rows->shape, 0, last)));
    op_set_dim(call, "length", rows->shape.dims[last]);
    op_set_dim(call, "kept", kept);
    op_set_integer(call, "largest", largest);
    return ir_move_axis(op_finish(call), last, axis);
}

/* For the gradient of a scatter of extremes: the sum of whatever equals the result. */
static Value *sum_of_winners(Value *result, Value *x, Index target, Value *updates) {
    Value *reached = ir_generate(updates->shape, expr_load(result, target));
    Value *zero = ir_like(x, 0);
    return scatter(ir_select(ir_equal(x, result), x, zero), target,
                   ir_select(ir_equal(updates, reached), updates, zero), COMBINE_ADD, OLD_COUNTS);
}

Value *scatter(Value *x, Index target, Value *updates, Combination combination, OldElements old) {
    static const Function functions[] = {[COMBINE_ADD] = FUNCTION_ADD,
                                         [COMBINE_MULTIPLY] = FUNCTION_MULTIPLY,
                                         [COMBINE_MIN] = FUNCTION_MIN,
                                         [COMBINE_MAX] = FUNCTION_MAX};
    Module *module = x->module;
    if (combination == COMBINE_MEAN) {
        Value *one = ir_like(x, 1);
        Value *counts = scatter(ir_broadcast(one, x->shape), target,
                                ir_broadcast(one, updates->shape), COMBINE_ADD, old);
        return ir_divide(scatter(x, target, updates, COMBINE_ADD, old), counts);
    }
    Nest write = {.extents = updates->shape, .rank = x->shape.rank, .index = target};
    if (combination != COMBINE_REPLACE && old == OLD_IS_DROPPED) {
        write.value = expr_constant(module, x->element,
                                    function_identity(functions[combination], x->element));
        x = overwrite(x, write);
    }
    write.value = expr_load(ir_cast(updates, x->element), index_of(updates->shape));
    if (combination != COMBINE_REPLACE) {
        write.value = expr_binary(functions[combination],
                                  expr_self(module, x->element, write.rank, target), write.value);
    }
    Value *result = overwrite(x, write);
    if ((combination == COMBINE_MIN || combination == COMBINE_MAX) &&
        element_is_float(x->element)) {
        return ir_with_gradient_of(result,
                                   sum_of_winners(result, x, target, ir_cast(updates, x->element)));
    }
    return result;
}

Value *scatter_slices(Value *x, int axis, Value *positions, Value *updates, Combination combination,
                      OldElements old) {
    positions = ir_flatten(positions);
    Shape shape = shape_with(x->shape, axis, positions->shape.dims[0]);
    Index i = index_of(shape);
    return scatter(x, index_with(i, axis, LOAD(positions, i.at[axis])), ir_reshape(updates, shape),
                   combination, old);
}

Value *take_along(Value *x, int axis, Value *positions) {
    return ir_generate(positions->shape, expr_load(x, index_along(positions, axis)));
}

const Dim *extent_covering(Value *ids, const char *what) {
    Module *module = ids->module;
    ir_check_range(ids, dim_constant(module, 0), dim_constant(module, MAX_EXTENT), what);
    Value *largest = ir_max(ir_reduce(FUNCTION_MAX, ir_flatten(ids), 1), ir_like(ids, -1));
    return ir_bind(ir_plus(largest, 1), 0, MAX_EXTENT);
}
