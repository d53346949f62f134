/* Ops that copy elements to other places. */
#include "ir/ops.h"
#include "support/text.h"

static int axis_of(const Op *op) {
    const int64_t axis = op_integer(op, "axis");
    op_expect(op, axis >= 0 && axis < op->operands.items[0]->shape.rank, "an axis of the operand");
    return (int)axis;
}

static Op *start(const OpDefinition *definition, Value *operand) {
    Op *op = op_create(operand->module, definition);
    op_add_argument(op, operand);
    return op;
}

Permutation op_permutation(const Op *op) {
    Permutation permutation = {.rank = op->operands.items[0]->shape.rank};
    const Dim *const *dims = op_dim_list(op, "permutation", permutation.rank);
    unsigned seen = 0;
    for (int k = 0; k < permutation.rank; k++) {
        const int64_t axis = dim_fixed(dims[k], "an axis");
        op_expect(op, axis >= 0 && axis < permutation.rank && !(seen >> axis & 1U),
                  "a permutation of the axes");
        seen |= 1U << axis;
        permutation.axes[k] = (int)axis;
    }
    return permutation;
}

Permutation permutation_inverse(Permutation permutation) {
    Permutation inverse = permutation;
    for (int axis = 0; axis < permutation.rank; axis++) {
        inverse.axes[permutation.axes[axis]] = axis;
    }
    return inverse;
}

static void transpose_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    const Permutation permutation = op_permutation(op);
    op_infer_result(op, operand->element, shape_permute(operand->shape, permutation.axes));
}

static Value *lower_transpose(const Op *op) {
    Value *operand = op->operands.items[0];
    const Permutation permutation = op_permutation(op);
    const Shape shape = op_result(op)->shape;
    const Index to = index_of(shape);
    Index from = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        from.at[permutation.axes[axis]] = to.at[axis];
    }
    if (index_flatten(op->module, from, operand->shape) == index_flatten(op->module, to, shape)) {
        return ir_reshape(operand, shape);
    }
    return ir_generate(shape, expr_load(operand, from));
}

const OpDefinition op_transpose = {"transpose", 1, 1, 0, 0, transpose_rule, lower_transpose};

Value *ir_transpose(Value *operand, const int *permutation) {
    const int rank = operand->shape.rank;
    int64_t axes[MAX_RANK] = {0};
    bool is_identity = true;
    for (int k = 0; k < rank; k++) {
        axes[k] = permutation[k];
        is_identity &= permutation[k] == k;
    }
    if (is_identity) {
        return operand;
    }
    Op *op = start(&op_transpose, operand);
    op_set_integers(op, "permutation", rank, axes);
    op_check(op);
    if (!value_defined_by(operand, &op_transpose)) {
        return op_finish(op);
    }
    const Permutation first = op_permutation(operand->op);
    int both[MAX_RANK] = {0};
    for (int k = 0; k < rank; k++) {
        both[k] = first.axes[permutation[k]];
    }
    return ir_transpose(operand->op->operands.items[0], both);
}

Value *ir_move_axis(Value *operand, int from, int to) {
    int permutation[MAX_RANK] = {0};
    for (int k = 0, next = 0; k < operand->shape.rank; k++) {
        next += next == from;
        permutation[k] = k == to ? from : next++;
    }
    return ir_transpose(operand, permutation);
}

static void broadcast_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    const Shape shape = op_result(op)->shape;
    op_expect(op, operand->shape.rank == 0 || operand->shape.rank == shape.rank, "one rank");
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        const Dim *dim = operand->shape.dims[axis];
        op_expect(op, dim == shape.dims[axis] || dim_is(dim, 1), "the result's extents, or 1");
    }
    op_infer_result(op, operand->element, shape);
}

static Value *lower_broadcast(const Op *op) {
    const Shape shape = op_result(op)->shape;
    return ir_generate(shape, expr_load_broadcast(op->operands.items[0], index_of(shape)));
}

const OpDefinition op_broadcast = {
    "broadcast", 1, 1, 0, OP_MOVES_DATA | OP_DECLARES_RESULT, broadcast_rule, lower_broadcast};

Value *ir_broadcast(Value *operand, Shape shape) {
    Module *module = operand->module;
    const int added = shape.rank - operand->shape.rank;
    if (added < 0) {
        module_fail(module, "%s cannot be broadcast to %s", value_type_string(operand),
                    shape_string(module, shape));
    }
    Shape assumed = operand->shape;
    Shape aligned = shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axis < added || dim_is(assumed.dims[axis - added], 1)) {
            aligned.dims[axis] = dim_constant(module, 1);
        } else {
            assumed.dims[axis - added] = shape.dims[axis];
        }
    }
    operand = ir_assume(operand, assumed, "the broadcast tensor");
    if (shape_equals(aligned, shape)) {
        return ir_reshape(operand, shape);
    }
    Op *op = start(&op_broadcast, assumed.rank == 0 ? operand : ir_reshape(operand, aligned));
    op_add_result(op, operand->element, shape);
    return op_finish(op);
}

static void slice_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    op_dim(op, "start");
    op_integer(op, "step");
    op_infer_result(op, operand->element,
                    shape_with(operand->shape, axis_of(op), op_dim(op, "count")));
}

static Value *lower_slice(const Op *op) {
    const Shape shape = op_result(op)->shape;
    const int axis = axis_of(op);
    const Dim *position = dim_add(
        op_dim(op, "start"), dim_multiply(dim_axis(axis, shape.dims[axis]), op_dim(op, "step")));
    return ir_generate(shape, expr_load(op->operands.items[0],
                                        index_with(index_of(shape), axis, expr_dim(position))));
}

const OpDefinition op_slice = {"slice", 1, 1, 0, OP_MOVES_DATA, slice_rule, lower_slice};

Value *ir_slice(Value *operand, int axis, const Dim *first, const Dim *count, int64_t step) {
    Op *op = start(&op_slice, operand);
    op_set_integer(op, "axis", axis);
    op_set_dim(op, "start", first);
    op_set_dim(op, "count", count);
    op_set_integer(op, "step", step);
    const bool is_whole =
        step == 1 && dim_is(first, 0) && count == operand->shape.dims[axis_of(op)];
    return is_whole ? operand : op_finish(op);
}

static void concat_rule(Op *op) {
    op_expect(op, op->argument_count > 0, "an operand");
    const Value *first = op->operands.items[0];
    const int axis = axis_of(op);
    const Dim *length = dim_constant(op->module, 0);
    EACH(k, op->operands) {
        const Value *operand = op->operands.items[k];
        op_expect(
            op,
            operand->element == first->element && operand->shape.rank == first->shape.rank &&
                shape_equals(shape_remove(operand->shape, axis), shape_remove(first->shape, axis)),
            "types that differ only along the axis");
        length = dim_add(length, operand->shape.dims[axis]);
    }
    op_infer_result(op, first->element, shape_with(first->shape, axis, length));
}

static Value *lower_concat(const Op *op) {
    const int axis = axis_of(op);
    const Dim *offset = dim_constant(op->module, 0);
    Nests nests = {0};
    EACH(k, op->operands) {
        Value *operand = op->operands.items[k];
        Nest nest = nest_map(operand->shape, expr_load(operand, index_of(operand->shape)));
        nest.index.at[axis] = expr_add(nest.index.at[axis], expr_dim(offset));
        PUSH(op->module->context, &nests, nest);
        offset = dim_add(offset, operand->shape.dims[axis]);
    }
    return ir_loop(op_result(op)->element, op_result(op)->shape, nests.items, nests.count);
}

const OpDefinition op_concat = {"concat",      ANY_COUNT,   1,           0,
                                OP_MOVES_DATA, concat_rule, lower_concat};

Value *ir_concat(Value *const *operands, int count, int axis) {
    Module *module = operands[0]->module;
    Shape shape = operands[0]->shape;
    Element element = operands[0]->element;
    for (int k = 0; k < count; k++) {
        const Value *operand = operands[k];
        if (operand->shape.rank != shape.rank || axis < 0 || axis >= shape.rank) {
            module_fail(module, "%s and %s cannot be joined along axis %d",
                        value_type_string(operands[0]), value_type_string(operand), axis);
        }
        for (int other = 0; other < shape.rank; other++) {
            if (other != axis && shape.dims[other] != operand->shape.dims[other]) {
                shape.dims[other] = ir_require_equal(
                    shape.dims[other], operand->shape.dims[other],
                    string_printf(module->context, "the joined tensors' extents along axis %d",
                                  other));
            }
        }
        element = operand->element > element ? operand->element : element;
    }
    Op *op = op_create(module, &op_concat);
    for (int k = 0; k < count; k++) {
        const Dim *length = operands[k]->shape.dims[axis];
        if (!dim_is(length, 0) || (k == count - 1 && op->argument_count == 0)) {
            op_add_argument(
                op, ir_retype(ir_cast(operands[k], element), shape_with(shape, axis, length)));
        }
    }
    op_set_integer(op, "axis", axis);
    return op->argument_count == 1 ? op->operands.items[0] : op_finish(op);
}

static void pad_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    const Value *filler = op->operands.items[1];
    op_expect(op, filler->element == operand->element && filler->shape.rank == 0,
              "a scalar of the operand's type");
    Shape shape = operand->shape;
    const Dim *const *before = op_dim_list(op, "before", shape.rank);
    const Dim *const *after = op_dim_list(op, "after", shape.rank);
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = dim_add(dim_add(before[axis], shape.dims[axis]), after[axis]);
    }
    op_infer_result(op, operand->element, shape);
}

static Value *lower_pad(const Op *op) {
    Value *operand = op->operands.items[0];
    const Shape shape = op_result(op)->shape;
    const Dim *const *before = op_dim_list(op, "before", shape.rank);
    Index index = index_of(shape);
    const Expr *inside = expr_number(op->module, ELEMENT_BOOL, 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        index.at[axis] = expr_subtract(index.at[axis], expr_dim(before[axis]));
        inside = expr_and(inside, expr_within(index.at[axis], operand->shape.dims[axis]));
    }
    const Expr *filler = expr_load(op->operands.items[1], index);
    const Expr *element = expr_load_if(inside, operand, index);
    return ir_generate(
        shape, filler == expr_like(filler, 0) ? element : expr_select(inside, element, filler));
}

const OpDefinition op_pad = {"pad", 2, 1, 0, OP_MOVES_DATA, pad_rule, lower_pad};

Value *ir_pad(Value *operand, const Dim *const *before, const Dim *const *after, Value *filler) {
    bool pads = false;
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        pads |= !dim_is(before[axis], 0) || !dim_is(after[axis], 0);
    }
    if (!pads) {
        return operand;
    }
    Op *op = start(&op_pad, operand);
    op_add_argument(op, ir_reshape(ir_cast(filler, operand->element), (Shape){0}));
    op_set_dims(op, "before", operand->shape.rank, before);
    op_set_dims(op, "after", operand->shape.rank, after);
    return op_finish(op);
}

static void gather_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    const Value *indices = op->operands.items[1];
    const int axis = axis_of(op);
    op_expect(op, !element_is_float(indices->element), "integer indices");
    op_infer_result(op, operand->element,
                    shape_join(shape_join(shape_part(operand->shape, 0, axis), indices->shape),
                               shape_part(operand->shape, axis + 1, operand->shape.rank)));
}

static Value *lower_gather(const Op *op) {
    Value *indices = op->operands.items[1];
    const Shape shape = op_result(op)->shape;
    const int axis = axis_of(op);
    Index index = index_of(shape);
    Index inner = {0};
    for (int k = 0; k < indices->shape.rank; k++) {
        inner.at[k] = index.at[axis];
        index = index_remove(index, axis);
    }
    return ir_generate(shape, expr_load(op->operands.items[0],
                                        index_insert(index, axis, expr_load(indices, inner))));
}

const OpDefinition op_gather = {"gather", 2, 1, 0, OP_MOVES_DATA, gather_rule, lower_gather};

Value *ir_gather(Value *operand, int axis, Value *indices, const char *what) {
    Op *op = start(&op_gather, operand);
    op_add_argument(op, indices);
    op_set_integer(op, "axis", axis);
    op_check(op);
    ir_check_range(indices, dim_constant(op->module, 0), operand->shape.dims[axis], what);
    return op_finish(op);
}

static void scatter_rows_rule(Op *op) {
    const Value *ids = op->operands.items[0];
    const Value *rows = op->operands.items[1];
    op_expect(op,
              !element_is_float(ids->element) && ids->shape.rank == 1 && rows->shape.rank > 0 &&
                  rows->shape.dims[0] == ids->shape.dims[0],
              "an integer id for each row");
    op_infer_result(op, rows->element, shape_with(rows->shape, 0, op_dim(op, "height")));
}

static Value *lower_scatter_rows(const Op *op) {
    Value *rows = op->operands.items[1];
    const Shape shape = op_result(op)->shape;
    const Index from = index_of(rows->shape);
    const Index to =
        index_with(from, 0, expr_cast(expr_load(op->operands.items[0], from), ELEMENT_I64));
    const Expr *sum =
        expr_add(expr_self(op->module, rows->element, shape.rank, to), expr_load(rows, from));
    const Nest nests[] = {nest_map(shape, expr_like(sum, 0)),
                          {rows->shape, shape.rank, to, sum, NULL}};
    return ir_loop(rows->element, shape, nests, COUNT_OF(nests));
}

const OpDefinition op_scatter_rows = {"scatter_rows",    2, 1, 0, 0, scatter_rows_rule,
                                      lower_scatter_rows};

Value *ir_scatter_rows(Value *ids, Value *rows, const Dim *height) {
    Op *op = start(&op_scatter_rows, ids);
    op_add_argument(op, rows);
    op_set_dim(op, "height", height);
    return op_finish(op);
}

static void pack_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    const int rank = operand->shape.rank;
    op_expect(op, rank >= 2, "matrices");
    const Dim *width = dim_constant(op->module, PANEL_WIDTH);
    const Shape panels = SHAPE(dim_ceil_divide(operand->shape.dims[rank - 1], width),
                               operand->shape.dims[rank - 2], width);
    op_infer_result(op, operand->element,
                    shape_join(shape_part(operand->shape, 0, rank - 2), panels));
}

static Value *lower_pack(const Op *op) {
    Value *operand = op->operands.items[0];
    const Shape shape = op_result(op)->shape;
    const int last = operand->shape.rank - 1;
    const Index to = index_of(shape);
    const Expr *column = expr_add(expr_times(to.at[last - 1], PANEL_WIDTH), to.at[last + 1]);
    const Index from = index_with(index_remove(to, last - 1), last, column);
    return ir_generate(shape,
                       expr_load_if(expr_within(column, operand->shape.dims[last]), operand, from));
}

const OpDefinition op_pack = {"pack", 1, 1, 0, 0, pack_rule, lower_pack};

Value *ir_pack(Value *matrices) {
    return op_finish(start(&op_pack, matrices));
}

Value *ir_unpack(Value *panels, const Dim *columns) {
    const int last = panels->shape.rank - 2;
    const Shape shape = shape_with(shape_remove(panels->shape, last - 1), last, columns);
    const Index to = index_of(shape);
    const Expr *width = expr_integer(panels->module, PANEL_WIDTH);
    const Index place = index_with(to, last, expr_modulo(to.at[last], width));
    const Expr *panel = expr_floor_divide(to.at[last], width);
    return ir_generate(shape, expr_load(panels, index_insert(place, last - 1, panel)));
}
