/* Ops on the diagonals and triangles of matrices. Diagonal k holds the elements (i, i + k). */
#include "frontend/extents.h"

static void import_tril_triu(Import *import) {
    Value *x = input_of_least_rank(import, "X", 2);
    Index i = index_of(x->shape);
    const Expr *column = i.at[x->shape.rank - 1];
    const Expr *border =
        expr_add(i.at[x->shape.rank - 2], expr_dim(attribute_dim(import, "diagonal", NULL, 0)));
    const Expr *is_kept = attribute_bool(import, "lower", true) ? expr_less_equal(column, border)
                                                                : expr_less_equal(border, column);
    const Expr *element = expr_load(x, i);
    output(import, "Out",
           ir_generate(x->shape, expr_select(is_kept, element, expr_like(element, 0))));
}

/* The row and the column at which a diagonal starts. */
typedef struct Corner {
    const Dim *row;
    const Dim *column;
} Corner;

static Corner read_corner(Import *import) {
    const Dim *offset = attribute_dim(import, "offset", NULL, 0);
    const Dim *zero = dim_constant(import->module, 0);
    return (Corner){dim_max(dim_times(offset, -1), zero), dim_max(offset, zero)};
}

/* [..., rows, columns] -> [..., length] */
static Value *take_diagonal(Value *x, Corner corner) {
    int axis = x->shape.rank - 2;
    const Dim *length = dim_min(dim_subtract(x->shape.dims[axis], corner.row),
                                dim_subtract(x->shape.dims[axis + 1], corner.column));
    Shape shape =
        shape_append(shape_part(x->shape, 0, axis), dim_max(length, dim_constant(x->module, 0)));
    Index source = index_of(shape);
    source.at[axis + 1] = expr_add(source.at[axis], expr_dim(corner.column));
    source.at[axis] = expr_add(source.at[axis], expr_dim(corner.row));
    return ir_generate(shape, expr_load(x, source));
}

/* [..., length] -> [..., side, side] */
static Value *make_diagonal(Value *x, Corner corner, double filler) {
    int axis = x->shape.rank - 1;
    const Dim *side = dim_add(x->shape.dims[axis], dim_add(corner.row, corner.column));
    Shape shape = shape_append(shape_with(x->shape, axis, side), side);
    Index i = index_of(shape);
    const Expr *position = expr_subtract(i.at[axis], expr_dim(corner.row));
    const Expr *is_on =
        expr_equal(position, expr_subtract(i.at[axis + 1], expr_dim(corner.column)));
    const Expr *element = expr_load_if(is_on, x, index_with(i, axis, position));
    return ir_generate(shape, expr_select(is_on, element, expr_like(element, filler)));
}

static void import_diag(Import *import) {
    output(import, "Out",
           make_diagonal(input_of_rank(import, "Diagonal", 1), read_corner(import), 0));
}

static void import_diag_v2(Import *import) {
    Value *x = input(import, "X");
    Corner corner = read_corner(import);
    output(import, "Out",
           x->shape.rank < 2
               ? make_diagonal(ir_flatten(x), corner, attribute_real(import, "padding_value", 0))
               : take_diagonal(input_of_rank(import, "X", 2), corner));
}

/* Lists the other axes in order, then these two. */
static void order_last(Import *import, int rank, int first, int second, int *permutation) {
    if (first == second) {
        import_fail(import, "the two axes must differ, but both are %d", first);
    }
    for (int axis = 0; axis < rank; axis++) {
        if (axis != first && axis != second) {
            *permutation++ = axis;
        }
    }
    permutation[0] = first;
    permutation[1] = second;
}

static void import_diagonal(Import *import) {
    Value *x = input_of_least_rank(import, "Input", 2);
    int rank = x->shape.rank;
    int permutation[MAX_RANK] = {0};
    order_last(import, rank, attribute_axis(import, "axis1", 0, rank),
               attribute_axis(import, "axis2", 1, rank), permutation);
    output(import, "Out", take_diagonal(ir_transpose(x, permutation), read_corner(import)));
}

static void import_diag_embed(Import *import) {
    Value *out = make_diagonal(input_of_least_rank(import, "Input", 1), read_corner(import), 0);
    int rank = out->shape.rank;
    int destinations[MAX_RANK] = {0};
    order_last(import, rank, attribute_axis(import, "dim1", -2, rank),
               attribute_axis(import, "dim2", -1, rank), destinations);
    int permutation[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        permutation[destinations[axis]] = axis;
    }
    output(import, "Out", ir_transpose(out, permutation));
}

IMPORTERS(diagonals) = {
    {"diag", .import = import_diag},
    {"diag_embed", .import = import_diag_embed},
    {"diag_v2", .import = import_diag_v2},
    {"diagonal", .import = import_diagonal},
    {"tril_triu", import_tril_triu, .lod_from = "X"},
    {0},
};
