/* Ops on the diagonals and triangles of matrices. Diagonal k holds the elements (i, i + k). */
#include "frontend/indices.h"
#include "frontend/maths.h"

enum { UPPER, LOWER };

/* Whether each element of matrices of that shape lies in the triangle that ends at a diagonal. */
static const Expr *is_in_triangle(Shape shape, const Dim *diagonal, bool is_lower) {
    Index i = index_of(shape);
    const Expr *column = i.at[shape.rank - 1];
    const Expr *border = expr_add(i.at[shape.rank - 2], expr_dim(diagonal));
    return is_lower ? expr_less_equal(column, border) : expr_less_equal(border, column);
}

static void import_tril_triu(Import *import) {
    Value *x = input_of_least_rank(import, "X", 2);
    const Expr *is_kept = is_in_triangle(x->shape, attribute_dim(import, "diagonal", NULL, 0),
                                         attribute_bool(import, "lower", true));
    const Expr *element = expr_load(x, index_of(x->shape));
    output(import, "Out",
           ir_generate(x->shape, expr_select(is_kept, element, expr_like(element, 0))));
}

static void import_triangle_indices(Import *import) {
    bool is_lower = import->variant == LOWER;
    Shape shape = SHAPE(attribute_dim(import, is_lower ? "rows" : "row", NULL, 0),
                        attribute_dim(import, is_lower ? "cols" : "col", NULL, 0));
    const Expr *is_kept = is_in_triangle(shape, attribute_dim(import, "offset", NULL, 0), is_lower);
    Value *coordinates = ir_move_axis(nonzero_coordinates(ir_generate(shape, is_kept)), 1, 0);
    output(import, "out", ir_cast(coordinates, attribute_element(import, "dtype", ELEMENT_I64)));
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
static Shape diagonal_shape(const Value *x, Corner corner) {
    int axis = x->shape.rank - 2;
    const Dim *length = dim_min(dim_subtract(x->shape.dims[axis], corner.row),
                                dim_subtract(x->shape.dims[axis + 1], corner.column));
    return shape_append(shape_part(x->shape, 0, axis), dim_max(length, dim_constant(x->module, 0)));
}

/* The position in the matrices of each element of diagonals of that shape. */
static Index diagonal_index(Shape shape, Corner corner) {
    int axis = shape.rank - 1;
    Index index = index_of(shape);
    index.at[axis + 1] = expr_add(index.at[axis], expr_dim(corner.column));
    index.at[axis] = expr_add(index.at[axis], expr_dim(corner.row));
    return index;
}

static Value *take_diagonal(Value *x, Corner corner) {
    Shape shape = diagonal_shape(x, corner);
    return ir_generate(shape, expr_load(x, diagonal_index(shape, corner)));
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

/* Lists the other axes in order, then the two that the attributes name. */
static Permutation order_last(Import *import, int rank, const char *first_name,
                              const char *second_name, int first_default) {
    int first = attribute_axis(import, first_name, first_default, rank);
    int second = attribute_axis(import, second_name, first_default + 1, rank);
    if (first == second) {
        import_fail(import, "the two axes must differ, but both are %d", first);
    }
    Permutation order = {0};
    for (int axis = 0; axis < rank; axis++) {
        if (axis != first && axis != second) {
            order.axes[order.rank++] = axis;
        }
    }
    order.axes[order.rank++] = first;
    order.axes[order.rank++] = second;
    return order;
}

static Value *transpose_back(Value *x, Permutation order) {
    int inverse[MAX_RANK] = {0};
    for (int axis = 0; axis < order.rank; axis++) {
        inverse[order.axes[axis]] = axis;
    }
    return ir_transpose(x, inverse);
}

static Value *input_diagonal(Import *import) {
    Value *x = input_of_least_rank(import, "Input", 2);
    /* Paddle 1.8 calls the axes of a trace `dim1` and `dim2`. */
    Permutation order = has_attribute(import, "dim1")
                            ? order_last(import, x->shape.rank, "dim1", "dim2", 0)
                            : order_last(import, x->shape.rank, "axis1", "axis2", 0);
    return take_diagonal(ir_transpose(x, order.axes), read_corner(import));
}

static void import_diagonal(Import *import) {
    output(import, "Out", input_diagonal(import));
}

static void import_trace(Import *import) {
    Value *diagonal = input_diagonal(import);
    unsigned last = 1U << (diagonal->shape.rank - 1);
    output_reduced(import, "Out", ir_squeeze(ir_reduce(FUNCTION_ADD, diagonal, last), last));
}

static void import_diag_embed(Import *import) {
    Value *out = make_diagonal(input_of_least_rank(import, "Input", 1), read_corner(import), 0);
    output(import, "Out",
           transpose_back(out, order_last(import, out->shape.rank, "dim1", "dim2", -2)));
}

static void import_fill_diagonal_tensor(Import *import) {
    Value *x = input_of_least_rank(import, "X", 2);
    Permutation order = order_last(import, x->shape.rank, "dim1", "dim2", 0);
    x = ir_transpose(x, order.axes);
    Corner corner = read_corner(import);
    Value *diagonal = ir_reshape(input(import, "Y"), diagonal_shape(x, corner));
    Value *out =
        scatter(x, diagonal_index(diagonal->shape, corner), diagonal, COMBINE_REPLACE, OLD_COUNTS);
    output(import, "Out", transpose_back(out, order));
}

/* Paddle walks the flat elements in steps of one along every axis, and shifts each by `offset`
 * within its row. Without `wrap` the walk ends after as many rows as there are columns. */
static void import_fill_diagonal(Import *import) {
    Module *module = import->module;
    Value *x = input_of_least_rank(import, "X", 2);
    const Dim *columns = x->shape.dims[1];
    const Dim *step = dim_constant(module, 0);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        step = dim_add(step, shape_count(module, shape_part(x->shape, axis + 1, x->shape.rank)));
    }
    const Expr *offset = expr_dim(attribute_dim(import, "offset", NULL, 0));
    const Expr *walked = expr_subtract(index_flatten(module, index_of(x->shape), x->shape), offset);
    const Dim *end =
        attribute_bool(import, "wrap", false) ? value_count(x) : dim_multiply(columns, columns);
    const Expr *is_walked =
        expr_and(expr_within(walked, end),
                 expr_equal(expr_modulo(walked, expr_dim(step)), expr_like(walked, 0)));
    const Expr *stays_in_row =
        expr_within(expr_add(expr_modulo(walked, expr_dim(columns)), offset), columns);
    output(import, "Out",
           ir_select(ir_generate(x->shape, expr_and(is_walked, stays_in_row)),
                     attribute_scalar(import, "value", NULL, x->element, 0), x));
}

IMPORTERS(diagonals) = {
    {"diag", .import = import_diag},
    {"diag_embed", .import = import_diag_embed},
    {"diag_v2", .import = import_diag_v2},
    {"diagonal", .import = import_diagonal},
    {"fill_diagonal", .import = import_fill_diagonal},
    {"fill_diagonal_tensor", .import = import_fill_diagonal_tensor},
    {"trace", .import = import_trace},
    {"tril_indices", import_triangle_indices, .variant = LOWER},
    {"tril_triu", import_tril_triu, .lod_from = "X"},
    {"triu_indices", import_triangle_indices, .variant = UPPER},
    {0},
};
