/* Chooses the kernels of matrix products. A right operand that is constant, or the same in
 * each turn of a loop, is packed. Otherwise
 * the kernel takes strides, and so reads through transpositions and slices instead of copies. */
#include "passes/kernels.h"

/* Element i of a tensor lies in `base` at offset + sum of i[k] * strides[k]. */
typedef struct Strided {
    Value *base;
    const Dim *offset;
    const Dim *strides[MAX_RANK];
} Strided;

/* Fails unless `offset` is linear in the axes of `shape`. */
static bool find_strides(Strided *strided, Value *base, const Dim *offset, Shape shape) {
    Strided found = {.base = base, .offset = offset};
    for (int axis = 0; axis < shape.rank; axis++) {
        const Dim *position = dim_axis(axis, shape.dims[axis]);
        const Dim *stride = dim_is_constant(position)
                                ? position
                                : dim_coefficient(found.offset, dim_as_atom(position));
        if (!stride || stride->indices != 0 || stride->least < 0) {
            return false;
        }
        found.strides[axis] = stride;
        found.offset = dim_subtract(found.offset, dim_multiply(stride, position));
    }
    *strided = found;
    return true;
}

/* The load that gives each element of a value which only rearranges another, or else NULL. */
static const Expr *source_of(Value *value) {
    const Op *op = value->op;
    if (op && (op->definition == &op_transpose || op->definition == &op_slice ||
               op->definition == &op_broadcast)) {
        Block *block = module_enter(op->module, block_create(op->module));
        value = op->definition->lower(op);
        module_enter(op->module, block);
        if (!value_defined_by(value, &op_loop)) {
            return expr_load(value, index_of(value->shape));
        }
        op = value->op;
    }
    const Expr *element = op_map_value(op);
    return element && element->kind == EXPR_LOAD && !expr_predicate(element) ? element : NULL;
}

static Strided dense(Value *value) {
    Strided strided = {0};
    const Shape shape = value->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        const Shape rest = shape_part(shape, axis + 1, shape.rank);
        strided.strides[axis] =
            dim_times(shape_count(value->module, rest), !dim_is(shape.dims[axis], 1));
    }
    strided.base = value;
    strided.offset = dim_constant(value->module, 0);
    return strided;
}

/* Goes back through the ops that made `value` for as long as strides can describe them. */
static Strided trace(Value *value) {
    const Shape shape = value->shape;
    Strided strided = dense(value);
    const Expr *offset = index_flatten(value->module, index_of(shape), shape);
    for (;;) {
        value = value_before_reshapes(value);
        const Expr *load = source_of(value);
        load = load ? expr_substitute(load, index_unflatten(offset, value->shape)) : NULL;
        if (!load || load->kind != EXPR_LOAD || value_is_weight(load->value)) {
            return strided;
        }
        value = value_before_reshapes(load->value);
        offset = index_flatten(value->module, expr_index(load), load->value->shape);
        if (!expr_as_dim(offset) || !find_strides(&strided, value, expr_as_dim(offset), shape)) {
            return strided;
        }
    }
}

/* The kernel's two batch axes, with the strides of the left, the right and the result. */
typedef struct Batches {
    int count;
    const Dim *extents[2];
    const Dim *strides[3][4];
} Batches;

/* Merges the batch axes that are adjacent in all three tensors. Fails if more than two remain. */
static bool merge_batches(Batches *batches, Shape shape, const Strided tensors[3]) {
    const Dim *one = dim_constant(shape.dims[0]->module, 1);
    *batches = (Batches){.extents = {one, one}};
    for (int axis = 0; axis < shape.rank - 2; axis++) {
        if (shape.dims[axis] == one) {
            continue;
        }
        bool merges = batches->count > 0;
        for (int k = 0; merges && k < 3; k++) {
            merges = batches->strides[k][batches->count - 1] ==
                     dim_multiply(tensors[k].strides[axis], shape.dims[axis]);
        }
        if (!merges && batches->count++ == 2) {
            return false;
        }
        const int last = batches->count - 1;
        batches->extents[last] = dim_multiply(batches->extents[last], shape.dims[axis]);
        for (int k = 0; k < 3; k++) {
            batches->strides[k][last] = tensors[k].strides[axis];
        }
    }
    for (int k = 0; k < 3; k++) {
        for (int unused = batches->count; unused < 2; unused++) {
            batches->strides[k][unused] = dim_plus(one, -1);
        }
        batches->strides[k][2] = tensors[k].strides[shape.rank - 2];
        batches->strides[k][3] = tensors[k].strides[shape.rank - 1];
    }
    return true;
}

static Value *first_element(const Strided *strided) {
    const Dim *rest = dim_subtract(value_count(strided->base), strided->offset);
    return dim_is(strided->offset, 0)
               ? strided->base
               : ir_subview(strided->base, strided->offset,
                            SHAPE(dim_max(rest, dim_constant(rest->module, 0))));
}

/* `shape` is that of the product, and `stored` that of the result, which may be transposed. */
static Value *call_matmul(const Strided tensors[3], Shape shape, const Dim *depth, Shape stored) {
    Batches batches;
    if (!merge_batches(&batches, shape, tensors)) {
        return NULL;
    }
    Op *call = ir_call(depth->module, "matmul");
    op_add_argument(call, first_element(&tensors[0]));
    op_add_argument(call, first_element(&tensors[1]));
    op_set_dims(call, "batch", 2, batches.extents);
    op_set_dim(call, "rows", shape.dims[shape.rank - 2]);
    op_set_dim(call, "depth", depth);
    op_set_dim(call, "columns", shape.dims[shape.rank - 1]);
    op_set_dims(call, "left_strides", 4, batches.strides[0]);
    op_set_dims(call, "right_strides", 4, batches.strides[1]);
    op_set_dims(call, "output_strides", 3, batches.strides[2]);
    op_add_result(call, ELEMENT_F32, stored);
    return op_finish(call);
}

Value *call_gemm(Value *input, Value *matrix) {
    const Shape shape = shape_with(input->shape, input->shape.rank - 1, matrix->shape.dims[1]);
    Value *panels = ir_pack(matrix);
    Op *call = ir_call(input->module, "gemm");
    op_add_argument(call, input);
    op_add_argument(call, panels);
    op_set_dim(call, "rows", shape_count(input->module, shape_part(shape, 0, shape.rank - 1)));
    op_set_dim(call, "depth", matrix->shape.dims[0]);
    op_set_dim(call, "columns", matrix->shape.dims[1]);
    return finish_with_epilogue(call, shape);
}

/* Gives a lone matrix the batch axes of the other operand, with no stride along them. */
static Strided with_rank(Strided strided, int own_rank, int rank) {
    Strided aligned = strided;
    for (int axis = 0; axis < rank; axis++) {
        const int own = axis - (rank - own_rank);
        aligned.strides[axis] = own >= 0 ? strided.strides[own] : dim_times(strided.offset, 0);
    }
    return aligned;
}

/* If the user is in a loop, the value can be packed once for all of its turns. */
static bool is_from_outer_block(Value *value, const Op *user) {
    const Op *op = value_storage(value)->op;
    return op && op->block && op->block != user->block;
}

Value *select_matmul(const Op *op) {
    const Op *product = op->definition == &op_matmul ? op : op->operands.items[0]->op;
    Value *left = product->operands.items[0];
    Value *right = product->operands.items[1];
    const Shape shape = op_result(product)->shape;
    const int rank = shape.rank;
    const Shape matrix = shape_part(right->shape, right->shape.rank - 2, right->shape.rank);
    if (op->module->target != TARGET_CUDA &&
        (value_defined_by(right, &op_constant) || is_from_outer_block(right, product)) &&
        value_count(right) == shape_count(op->module, matrix)) {
        return op == product ? call_gemm(left, ir_reshape(right, matrix)) : NULL;
    }
    Strided output = dense(op_result(op));
    if (op != product) {
        const Permutation permutation = op_permutation(op);
        if (permutation.axes[rank - 1] != rank - 1) {
            return NULL;
        }
        const Strided stored = output;
        for (int axis = 0; axis < rank; axis++) {
            output.strides[permutation.axes[axis]] = stored.strides[axis];
        }
        module_add_origin(op->module, product);
    }
    const Strided traced[] = {trace(left), with_rank(trace(right), right->shape.rank, rank),
                              output};
    Value *result = call_matmul(traced, shape, matrix.dims[0], op_result(op)->shape);
    if (result || op != product) {
        return result;
    }
    /* Dense operands with equal batches always merge. */
    const Shape batch = shape_part(shape, 0, rank - 2);
    left = ir_broadcast(left, shape_join(batch, shape_part(left->shape, rank - 2, rank)));
    right = right->shape.rank == 2 ? right : ir_broadcast(right, shape_join(batch, matrix));
    const Strided copied[] = {dense(left), with_rank(dense(right), right->shape.rank, rank),
                              output};
    return call_matmul(copied, shape, matrix.dims[0], shape);
}
