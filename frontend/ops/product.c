/* Products of vectors and matrices. */
#include "frontend/layers.h"

static void import_mul(Import *import) {
    Value *x = input(import, "X");
    Value *y = input(import, "Y");
    int x_rows = attribute_row_axes(import, "x_num_col_dims", x);
    output(import, "Out",
           flattened_product(x, x_rows, y, attribute_row_axes(import, "y_num_col_dims", y)));
}

/* A vector is a row on the left and a column on the right, and that axis leaves the result. */
static Value *general_product(Import *import, Value *x, bool transpose_x, Value *y,
                              bool transpose_y) {
    if (x->shape.rank == 0 || y->shape.rank == 0) {
        import_fail(import, "the operands must have at least one axis");
    }
    Value *left = x->shape.rank == 1 ? ir_unsqueeze(x, 0) : x;
    Value *right = y->shape.rank == 1 ? ir_unsqueeze(y, 1) : y;
    Value *result =
        ir_matmul(transpose_x ? transposed(left) : left, transpose_y ? transposed(right) : right);
    int rank = result->shape.rank;
    unsigned row = x->shape.rank == 1 && !transpose_x ? 1U << (rank - 2) : 0;
    unsigned column = y->shape.rank == 1 && !transpose_y ? 1U << (rank - 1) : 0;
    return ir_squeeze(result, row | column);
}

enum { FIRST_VERSION, SECOND_VERSION };

/* Only the first version, and only before Paddle 3, transposes a vector. */
static bool is_transposed(Import *import, const Value *operand, const char *first_name,
                          const char *second_name) {
    bool is_first = import->variant == FIRST_VERSION;
    return attribute_bool(import, is_first ? first_name : second_name, false) &&
           (operand->shape.rank > 1 || (is_first && saved_before(import, 3, 0)));
}

static void import_matmul(Import *import) {
    if (attribute_integer(import, "head_number", 1) != 1) {
        import_fail(import, "a head_number other than 1 is not implemented");
    }
    Value *x = input(import, "X");
    Value *y = input(import, "Y");
    Value *result = general_product(import, x, is_transposed(import, x, "transpose_X", "trans_x"),
                                    y, is_transposed(import, y, "transpose_Y", "trans_y"));
    output_reduced(import, "Out", ir_times(result, attribute_real(import, "alpha", 1)));
}

static void import_linear(Import *import) {
    Value *weight = input(import, "weight");
    bool transposes = attribute_bool(import, "transpose_weight", false) && weight->shape.rank > 1;
    Value *product = general_product(import, input(import, "input"), false, weight, transposes);
    output(import, "out", ir_add(product, input(import, "bias")));
}

static void import_mv(Import *import) {
    Value *x = input_of_rank(import, "X", 2);
    output(import, "Out",
           general_product(import, x, false, input_of_rank(import, "Vec", 1), false));
}

static void import_multi_dot(Import *import) {
    Value *product = input(import, "X");
    Values factors = inputs(import, "X");
    for (int index = 1; index < factors.count; index++) {
        product = general_product(import, product, false, factors.items[index], false);
    }
    output_reduced(import, "Out", product);
}

/* The variant is the rank of the factors. */
static void import_addmm(Import *import) {
    Value *x = input_of_rank(import, "X", import->variant);
    Value *product = ir_matmul(x, input_of_rank(import, "Y", import->variant));
    Value *addend = ir_times(input(import, "Input"), attribute_real(import, "Beta", 1));
    output(import, "Out", ir_add(ir_times(product, attribute_real(import, "Alpha", 1)), addend));
}

static void import_dot(Import *import) {
    Value *terms = at_least_vector(ir_multiply(input(import, "X"), input(import, "Y")));
    unsigned last = 1U << (terms->shape.rank - 1);
    Value *total = ir_reduce(FUNCTION_ADD, terms, last);
    bool keeps_axis =
        saved_before(import, 2, 5) || declared_output_rank(import, "Out") == terms->shape.rank;
    output(import, "Out", keeps_axis ? total : ir_squeeze(total, last));
}

static void import_kron(Import *import) {
    Value *x = input(import, "X");
    Value *y = input(import, "Y");
    while (x->shape.rank < y->shape.rank) {
        x = ir_unsqueeze(x, 0);
    }
    while (y->shape.rank < x->shape.rank) {
        y = ir_unsqueeze(y, 0);
    }
    Shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = dim_multiply(x->shape.dims[axis], y->shape.dims[axis]);
    }
    Index block = index_of(shape);
    Index within = block;
    for (int axis = 0; axis < shape.rank; axis++) {
        const Expr *extent = expr_dim(y->shape.dims[axis]);
        within.at[axis] = expr_modulo(block.at[axis], extent);
        block.at[axis] = expr_floor_divide(block.at[axis], extent);
    }
    const Expr *right = expr_cast(expr_load(y, within), x->element);
    output(import, "Out", ir_generate(shape, expr_multiply(expr_load(x, block), right)));
}

/* The given axis, or else the first of extent 3. */
static int cross_axis(Import *import, Shape shape) {
    enum { UNSTATED = 9 };
    if (attribute_integer(import, "dim", UNSTATED) != UNSTATED) {
        return attribute_axis(import, "dim", 0, shape.rank);
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        if (dim_is(shape.dims[axis], 3)) {
            return axis;
        }
    }
    import_fail(import, "X must have an axis of extent 3");
}

static Value *rotated(Value *vectors, int axis, int places) {
    const int64_t order[] = {places, (places + 1) % 3, (places + 2) % 3};
    return ir_gather(vectors, axis, ir_integers(vectors->module, ELEMENT_I64, 3, order),
                     "a component");
}

static void import_cross(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = cross_axis(import, x->shape);
    x = ir_assume_dim(x, axis, dim_constant(import->module, 3), "X");
    Value *y = ir_assume(input(import, "Y"), x->shape, "Y");
    output(import, "Out",
           ir_subtract(ir_multiply(rotated(x, axis, 1), rotated(y, axis, 2)),
                       ir_multiply(rotated(x, axis, 2), rotated(y, axis, 1))));
}

static Value *input_rows(Import *import, const char *slot) {
    Value *value = real_input(import, slot, 2);
    return merge_axes(value, 1, value->shape.rank);
}

/* The mean over an image of the product of each channel of X with each channel of Y. */
static void import_fsp(Import *import) {
    Value *x = merge_axes(input_of_rank(import, "X", 4), 2, 4);
    Value *y = merge_axes(input_of_rank(import, "Y", 4), 2, 4);
    Value *sums = ir_matmul(x, transposed(y));
    output(import, "Out", ir_divide(sums, ir_dim(sums->element, x->shape.dims[2])));
}

static void import_cos_sim(Import *import) {
    Value *x = input_rows(import, "X");
    Value *y = input_rows(import, "Y");
    Value *x_norm = euclidean_norm(x, 1U << 1);
    Value *y_norm = euclidean_norm(y, 1U << 1);
    Value *dot = ir_reduce(FUNCTION_ADD, ir_multiply(x, y), 1U << 1);
    output(import, "Out", ir_divide(dot, ir_multiply(x_norm, y_norm)));
    output_with_lod(import, "XNorm", 0, x_norm, (Lod){0});
    output_with_lod(import, "YNorm", 0, y_norm, (Lod){0});
}

/* Out[n, k] = X[n, :] * Weight[k] * Y[n, :] + Bias[k]. */
static void import_bilinear_tensor_product(Import *import) {
    Value *weights = ir_move_axis(input_of_rank(import, "Weight", 3), 1, 0);
    Value *left = flattened_product(input_of_rank(import, "X", 2), 1, weights, 1);
    Value *terms = ir_multiply(left, ir_unsqueeze(input_of_rank(import, "Y", 2), 1));
    Value *result = ir_squeeze(ir_reduce(FUNCTION_ADD, terms, 1U << 2), 1U << 2);
    output(import, "Out", with_bias(import, result, "Bias"));
}

IMPORTERS(product) = {
    {"mul", import_mul, .lod_from = "X"},
    {"matmul", import_matmul, FIRST_VERSION, .lod_from = "X", .limits = "head_number must be 1."},
    {"matmul_v2", import_matmul, SECOND_VERSION, .lod_from = "X"},
    {"bmm", import_matmul, SECOND_VERSION, .lod_from = "X"},
    {"linear_v2", import_linear, .lod_from = "input"},
    {"mv", import_mv, .lod_from = "X"},
    {"multi_dot", import_multi_dot, .lod_from = "X"},
    {"addmm", import_addmm, 2, .lod_from = "Input"},
    {"baddbmm", import_addmm, 3, .lod_from = "Input"},
    {"dot", import_dot, .lod_from = NULL},
    {"kron", import_kron, .lod_from = NULL},
    {"cross", import_cross, .lod_from = NULL},
    {"fsp", import_fsp, .lod_from = "X"},
    {"cos_sim", import_cos_sim, .lod_from = "X"},
    {"bilinear_tensor_product", import_bilinear_tensor_product, .lod_from = "X"},
    {0},
};
