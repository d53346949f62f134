/* Ops that write into a copy of a tensor at positions that another holds. Where positions repeat,
 * updates apply in order. */
#include "frontend/extents.h"
#include "frontend/indices.h"

/* In place of a function that combines an update with what is there. */
#define REPLACE FUNCTION_COUNT

/* result[target] = combine(result[target], updates[i]), for each index i of the updates. */
static Value *scatter(Value *x, Index target, Value *updates, Function combine) {
    int rank = x->shape.rank;
    const Expr *value = expr_load(ir_cast(updates, x->element), index_of(updates->shape));
    if (combine != REPLACE) {
        value = expr_binary(combine, expr_self(x->module, x->element, rank, target), value);
    }
    return overwrite(x, (Nest){updates->shape, rank, target, value, NULL});
}

/* The reverse of ir_gather, for positions that are known to lie within the axis. */
static Value *scatter_slices(Value *x, int axis, Value *positions, Value *updates,
                             Function combine) {
    positions = ir_flatten(positions);
    Shape shape = shape_with(x->shape, axis, positions->shape.dims[0]);
    Index i = index_of(shape);
    return scatter(x, index_with(i, axis, LOAD(positions, i.at[axis])), ir_reshape(updates, shape),
                   combine);
}

static Shape updates_shape(Rows rows) {
    return shape_join(rows.positions->shape, shape_remove(rows.table->shape, 0));
}

/* Without `overwrite`, a row becomes the sum of its updates alone. */
static void import_scatter(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    Value *ids = indices_within(input_index_list(import, "Ids"), x->shape.dims[0]);
    Value *updates = input(import, "Updates");
    if (ids->shape.rank == 1 && updates->shape.rank == x->shape.rank) {
        ir_require_at_most(ids->shape.dims[0], updates->shape.dims[0],
                           "there are {} ids, but only {} updates");
        updates = ir_slice(updates, 0, dim_constant(import->module, 0), ids->shape.dims[0], 1);
    }
    bool replaces = attribute_bool(import, "overwrite", true);
    if (!replaces) {
        x = scatter_slices(x, 0, ids, ir_broadcast(ir_like(x, 0), updates->shape), REPLACE);
    }
    output(import, "Out", scatter_slices(x, 0, ids, updates, replaces ? REPLACE : FUNCTION_ADD));
}

static void import_scatter_nd_add(Import *import) {
    Value *x = input(import, "X");
    Rows rows = rows_at_tuples(import, x, input_indices(import, "Index"));
    Value *out =
        scatter_slices(rows.table, 0, rows.positions, input(import, "Updates"), FUNCTION_ADD);
    output(import, "Out", ir_reshape(out, x->shape));
}

static void import_index_add(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_axis(import, "axis", 0, x->shape.rank);
    Value *indices = indices_within(input_index_list(import, "Index"), x->shape.dims[axis]);
    output(import, "Out",
           scatter_slices(x, axis, indices, input(import, "AddValue"), FUNCTION_ADD));
}

/* A mask stands for the coordinates of its true elements. */
static Values read_coordinates(Import *import) {
    Module *module = import->module;
    Values subscripts = inputs(import, "indices");
    Values coordinates = {0};
    EACH(k, subscripts) {
        Value *subscript = subscripts.items[k];
        if (subscript->element != ELEMENT_BOOL) {
            PUSH(import->context, &coordinates, ir_cast(subscript, ELEMENT_I64));
            continue;
        }
        Value *tuples = nonzero_coordinates(subscript);
        for (int axis = 0; axis < subscript->shape.rank; axis++) {
            Value *column =
                ir_slice(tuples, 1, dim_constant(module, axis), dim_constant(module, 1), 1);
            PUSH(import->context, &coordinates, ir_flatten(column));
        }
    }
    return coordinates;
}

static void import_index_put(Import *import) {
    Value *x = input(import, "x");
    Rows rows = rows_at_coordinates(import, x, read_coordinates(import));
    Value *updates = expand_to(import, input(import, "value"), updates_shape(rows));
    Function combine = attribute_bool(import, "accumulate", false) ? FUNCTION_ADD : REPLACE;
    Value *out = scatter_slices(rows.table, 0, rows.positions, updates, combine);
    output(import, "out", ir_reshape(out, x->shape));
}

static Value *scatter_reduce(Value *x, Index target, Value *updates, Function combine,
                             bool includes_self) {
    if (combine != REPLACE && !includes_self) {
        Value *identity = ir_scalar(x->module, x->element, function_identity(combine, x->element));
        x = scatter(x, target, ir_broadcast(identity, updates->shape), REPLACE);
    }
    return scatter(x, target, updates, combine);
}

static void import_put_along_axis(Import *import) {
    enum { MEAN = 6 };
    static const char *const names[] = {"assign", "add",  "mul",  "multiply",
                                        "amin",   "amax", "mean", NULL};
    static const Function functions[] = {
        REPLACE,      FUNCTION_ADD, FUNCTION_MULTIPLY,    FUNCTION_MULTIPLY,
        FUNCTION_MIN, FUNCTION_MAX, [MEAN] = FUNCTION_ADD};
    Value *x = input(import, "Input");
    int axis = attribute_axis(import, "Axis", 0, x->shape.rank);
    Value *indices = indices_along(import, input_indices(import, "Index"), x->shape, axis);
    Value *updates = input(import, "Value");
    for (int k = 0; updates->shape.rank == x->shape.rank && k < x->shape.rank; k++) {
        const Dim *extent = indices->shape.dims[k];
        if (dim_at_most(dim_plus(extent, 1), updates->shape.dims[k])) {
            updates = ir_slice(updates, k, dim_constant(import->module, 0), extent, 1);
        }
    }
    updates = expand_to(import, updates, indices->shape);
    int choice = attribute_choice(import, "Reduce", names);
    bool includes_self = attribute_bool(import, "Include_self", true);
    Index target = index_along(indices, axis);
    Value *out = scatter_reduce(x, target, updates, functions[choice], includes_self);
    if (choice == MEAN) {
        Value *one = ir_like(x, 1);
        out = ir_divide(out, scatter_reduce(ir_broadcast(one, x->shape), target,
                                            ir_broadcast(one, indices->shape), FUNCTION_ADD,
                                            includes_self));
    }
    output(import, "Result", out);
}

IMPORTERS(scatters) = {
    {"index_add", import_index_add, .lod_from = "X"},
    {"index_put", .import = import_index_put},
    {"put_along_axis", import_put_along_axis, .lod_from = "Input"},
    {"scatter", import_scatter, .lod_from = "X"},
    {"scatter_nd_add", import_scatter_nd_add, .lod_from = "X"},
    {0},
};
