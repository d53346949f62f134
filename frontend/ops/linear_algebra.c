/* Linear systems, and the inverses, determinants and powers of square matrices. */
#include "frontend/indices.h"
#include "frontend/maths.h"

static Value *square_input(Import *import, const char *slot) {
    Value *x = real_input(import, slot, 2);
    int last = x->shape.rank - 1;
    return ir_assume_dim(x, last - 1, x->shape.dims[last], "a square matrix");
}

static const Dim *order_of(const Value *matrices) {
    return matrices->shape.dims[matrices->shape.rank - 1];
}

/* Whether `relation` holds between the row and the column of each element. */
static Value *places_where(Function relation, const Value *matrices) {
    Value *positions = positions_below(order_of(matrices));
    return ir_binary(relation, ir_unsqueeze(positions, 1), positions);
}

static Value *identity_like(const Value *matrices) {
    return ir_broadcast(ir_cast(places_where(FUNCTION_EQUAL, matrices), matrices->element),
                        matrices->shape);
}

/* Both are f64. See kernels/cpu/solve.h. */
typedef struct Elimination {
    Value *reduced;
    Value *pivots;
} Elimination;

static Elimination eliminate(Value *systems) {
    systems = ir_cast(systems, ELEMENT_F64);
    Shape shape = systems->shape;
    Op *call = ir_call(systems->module, "solve");
    op_add_argument(call, systems);
    Value *reduced = op_add_result(call, ELEMENT_F64, shape);
    Value *pivots = op_add_result(call, ELEMENT_F64, shape_part(shape, 0, shape.rank - 1));
    op_set_dim(call, "count", shape_count(systems->module, shape_part(shape, 0, shape.rank - 2)));
    op_set_dim(call, "order", shape.dims[shape.rank - 2]);
    op_set_dim(call, "width", shape.dims[shape.rank - 1]);
    op_finish(call);
    return (Elimination){reduced, pivots};
}

/* The X for which matrices * X = sides. Batches broadcast. */
static Value *solution(Value *matrices, Value *sides) {
    Value *parts[] = {matrices, ir_cast(sides, matrices->element)};
    ir_unify(parts, COUNT_OF(parts), 2);
    int last = parts[0]->shape.rank - 1;
    Shape shape = parts[0]->shape;
    for (int axis = 0; axis < last - 1; axis++) {
        shape.dims[axis] =
            dim_is(shape.dims[axis], 1) ? parts[1]->shape.dims[axis] : shape.dims[axis];
    }
    const Dim *columns = order_of(sides);
    parts[0] = ir_broadcast(parts[0], shape);
    parts[1] = ir_assume_dim(parts[1], last - 1, order_of(matrices), "the right-hand side");
    parts[1] = ir_broadcast(parts[1], shape_with(shape, last, columns));
    Elimination result = eliminate(ir_concat(parts, COUNT_OF(parts), last));
    ir_check(ir_cast(result.pivots, ELEMENT_BOOL), "the matrix is singular");
    return ir_cast(ir_slice(result.reduced, last, order_of(matrices), columns, 1),
                   matrices->element);
}

static void import_inverse(Import *import) {
    Value *x = square_input(import, "Input");
    output(import, "Output", solution(x, identity_like(x)));
}

static void import_solve(Import *import) {
    Value *x = square_input(import, "X");
    Value *y = real_input(import, "Y", 1);
    /* Where free extents leave it open whether Y holds vectors, the result's rank tells. */
    bool holds_vectors = y->shape.rank == 1 ||
                         shape_equals(y->shape, shape_part(x->shape, 0, x->shape.rank - 1)) ||
                         (y->shape.rank == x->shape.rank - 1 &&
                          declared_output_rank(import, "Out") == y->shape.rank);
    if (!holds_vectors) {
        output(import, "Out", solution(x, y));
        return;
    }
    Value *columns = solution(x, ir_unsqueeze(y, y->shape.rank));
    output(import, "Out", ir_squeeze(columns, 1U << (columns->shape.rank - 1)));
}

static void import_triangular_solve(Import *import) {
    Value *x = square_input(import, "X");
    bool is_upper = attribute_bool(import, "upper", true);
    Value *upper = is_upper ? x : transposed(x);
    bool has_unit_diagonal = attribute_bool(import, "unitriangular", false);
    upper = ir_select(places_where(has_unit_diagonal ? FUNCTION_LESS : FUNCTION_LESS_EQUAL, x),
                      upper, identity_like(x));
    x = is_upper == attribute_bool(import, "transpose", false) ? transposed(upper) : upper;
    output(import, "Out", solution(x, real_input(import, "Y", 2)));
}

static Value *reduce_pivots(Function function, Value *pivots, Element element) {
    unsigned last = 1U << (pivots->shape.rank - 1);
    return ir_cast(ir_squeeze(ir_reduce(function, pivots, last), last), element);
}

static void import_determinant(Import *import) {
    Value *x = square_input(import, "Input");
    output_reduced(import, "Out",
                   reduce_pivots(FUNCTION_MULTIPLY, eliminate(x).pivots, x->element));
}

/* The signs of the determinants, stacked on the logarithms of their sizes. */
static void import_log_determinant(Import *import) {
    Value *x = square_input(import, "Input");
    Value *pivots = eliminate(x).pivots;
    Value *logarithms = ir_unary(FUNCTION_LOG, ir_unary(FUNCTION_ABS, pivots));
    Value *parts[] = {
        ir_unsqueeze(reduce_pivots(FUNCTION_MULTIPLY, sign_of(pivots), x->element), 0),
        ir_unsqueeze(reduce_pivots(FUNCTION_ADD, logarithms, x->element), 0)};
    Value *stacked = ir_concat(parts, COUNT_OF(parts), 0);
    bool has_unit_batch = x->shape.rank == 2 && saved_before(import, 2, 5);
    output(import, "Out", has_unit_batch ? ir_unsqueeze(stacked, 1) : stacked);
}

static void import_matrix_power(Import *import) {
    Value *x = square_input(import, "X");
    int64_t exponent = attribute_integer(import, "n", 1);
    if (exponent == 0) {
        output(import, "Out", identity_like(x));
        return;
    }
    Value *power = exponent < 0 ? solution(x, identity_like(x)) : x;
    Value *result = NULL;
    for (; exponent != 0; exponent /= 2) {
        if (exponent % 2 != 0) {
            result = result ? ir_matmul(result, power) : power;
        }
        power = ir_matmul(power, power);
    }
    output(import, "Out", result);
}

IMPORTERS(linear_algebra) = {
    {"inverse", import_inverse, .lod_from = "Input"},
    {"solve", import_solve, .lod_from = "X",
     .limits = "If Y has one axis fewer than X and free extents, the declared result decides "
               "whether it holds vectors."},
    {"triangular_solve", import_triangular_solve, .lod_from = "X",
     .limits = "A zero on the diagonal is an error, where Paddle gives infinities."},
    {"determinant", import_determinant, .lod_from = NULL},
    {"slogdeterminant", import_log_determinant, .lod_from = NULL},
    {"matrix_power", import_matrix_power, .lod_from = "X"},
    {0},
};
