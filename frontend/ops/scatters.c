/* Ops that write into a copy of a tensor at positions that another holds. Where positions repeat,
 * updates apply in order. */
#include "frontend/extents.h"
#include "frontend/indices.h"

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
    Combination combination =
        attribute_bool(import, "overwrite", true) ? COMBINE_REPLACE : COMBINE_ADD;
    output(import, "Out", scatter_slices(x, 0, ids, updates, combination, OLD_IS_DROPPED));
}

static void import_scatter_nd_add(Import *import) {
    Value *x = input(import, "X");
    Rows rows = rows_at_tuples(import, x, input_indices(import, "Index"));
    Value *out = scatter_slices(rows.table, 0, rows.positions, input(import, "Updates"),
                                COMBINE_ADD, OLD_COUNTS);
    output(import, "Out", ir_reshape(out, x->shape));
}

static void import_index_add(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_axis(import, "axis", 0, x->shape.rank);
    Value *indices = indices_within(input_index_list(import, "Index"), x->shape.dims[axis]);
    output(import, "Out",
           scatter_slices(x, axis, indices, input(import, "AddValue"), COMBINE_ADD, OLD_COUNTS));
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
    Combination combination =
        attribute_bool(import, "accumulate", false) ? COMBINE_ADD : COMBINE_REPLACE;
    Value *out = scatter_slices(rows.table, 0, rows.positions, updates, combination, OLD_COUNTS);
    output(import, "out", ir_reshape(out, x->shape));
}

static void import_put_along_axis(Import *import) {
    /* In the order of Combination, and then a synonym. */
    static const char *const names[] = {"assign", "add",  "mul",      "amin",
                                        "amax",   "mean", "multiply", NULL};
    Value *x = input(import, "Input");
    int axis = attribute_axis(import, "Axis", 0, x->shape.rank);
    Value *indices = indices_along(import, input_indices(import, "Index"), x->shape, axis);
    Value *updates = input(import, "Value");
    for (int k = 0; updates->shape.rank == x->shape.rank && k < x->shape.rank; k++) {
        const Dim *extent = indices->shape.dims[k];
        if (!dim_is(updates->shape.dims[k], 1)) {
            ir_require_at_most(extent, updates->shape.dims[k],
                               "an axis of the indices is {} long, but that of the values only {}");
            updates = ir_slice(updates, k, dim_constant(import->module, 0), extent, 1);
        }
    }
    updates = expand_to(import, updates, indices->shape);
    int choice = attribute_choice(import, "Reduce", names);
    Combination combination = choice > COMBINE_MEAN ? COMBINE_MULTIPLY : (Combination)choice;
    OldElements old = attribute_bool(import, "Include_self", true) ? OLD_COUNTS : OLD_IS_DROPPED;
    output(import, "Result", scatter(x, index_along(indices, axis), updates, combination, old));
}

static void import_masked_fill(Import *import) {
    Value *x = input(import, "x");
    Value *mask = ir_cast(input(import, "mask"), ELEMENT_BOOL);
    output(import, "out", ir_select(mask, ir_cast(input(import, "value"), x->element), x));
}

IMPORTERS(scatters) = {
    {"index_add", import_index_add, .lod_from = "X"},
    {"index_put", .import = import_index_put},
    {"masked_fill", .import = import_masked_fill},
    {"put_along_axis", import_put_along_axis, .lod_from = "Input"},
    {"scatter", import_scatter, .lod_from = "X"},
    {"scatter_nd_add", import_scatter_nd_add, .lod_from = "X"},
    {0},
};
