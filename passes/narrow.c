/* Moves slices up through the ops that treat each position on its own, so that what a slice would
 * drop is never computed. A classifier that reads one token thus runs most of its last layer on
 * that token alone. */
#include "passes/passes.h"

#include <assert.h>

enum { DEEPEST = 64 };

typedef struct Narrowing {
    const Op *slice;
    int depth;
} Narrowing;

static Value *narrow_producer(Narrowing narrowing, Value *value, int axis);

static Value *narrow(Narrowing narrowing, Value *value, int axis) {
    if (value->shape.rank == 0 || dim_is(value->shape.dims[axis], 1)) {
        return value; /* it broadcasts */
    }
    narrowing.depth++;
    Value *narrowed = narrow_producer(narrowing, value, axis);
    const Op *slice = narrowing.slice;
    return narrowed ? narrowed
                    : ir_slice(value, axis, op_dim(slice, "start"), op_dim(slice, "count"),
                               op_integer(slice, "step"));
}

/* The axis of a reshape's operand that becomes `axis` of its result, or -1. */
static int axis_before_reshape(const Op *reshape, int axis) {
    Module *module = reshape->module;
    const Shape from = reshape->operands.items[0]->shape;
    const Shape to = op_result(reshape)->shape;
    for (int own = 0; own < from.rank; own++) {
        if (from.dims[own] == to.dims[axis] &&
            shape_count(module, shape_part(from, 0, own)) ==
                shape_count(module, shape_part(to, 0, axis)) &&
            shape_count(module, shape_part(from, own + 1, from.rank)) ==
                shape_count(module, shape_part(to, axis + 1, to.rank))) {
            return own;
        }
    }
    return -1;
}

enum { WHOLE = -1 };

/* Sets the axis to slice each operand along, or WHOLE. Returns false if positions interact. */
static bool find_operand_axes(const Op *op, int axis, int axes[3]) {
    const OpDefinition *definition = op->definition;
    const int last = op_result(op)->shape.rank - 1;
    if (definition == &op_elementwise) {
        axes[0] = axes[1] = axes[2] = axis;
    } else if (definition == &op_softmax || definition == &op_layer_norm) {
        axes[0] = axis < last ? axis : WHOLE;
    } else if (definition == &op_reduce) {
        axes[0] = axis;
    } else if (definition == &op_transpose) {
        axes[0] = op_permutation(op).axes[axis];
    } else if (definition == &op_reshape) {
        axes[0] = axis_before_reshape(op, axis);
    } else if (definition == &op_matmul) {
        const int right_axis = axis - (last + 1 - op->operands.items[1]->shape.rank);
        axes[0] = axis < last ? axis : WHOLE;
        axes[1] = axis != last - 1 && right_axis >= 0 ? right_axis : WHOLE;
    }
    return axes[0] != WHOLE || axes[1] != WHOLE;
}

static Value *narrow_producer(Narrowing narrowing, Value *value, int axis) {
    const Op *op = value->op;
    int axes[3] = {WHOLE, WHOLE, WHOLE};
    if (!op || value->uses != 1 || op->block != narrowing.slice->block ||
        narrowing.depth > DEEPEST || op->results.count != 1 || !find_operand_axes(op, axis, axes)) {
        return NULL;
    }
    Op *narrowed = op_create_like(op);
    assert(op->operands.count <= 3);
    narrowed->origin = op->origin;
    EACH(k, op->operands) {
        Value *operand = op->operands.items[k];
        op_add_argument(narrowed, axes[k] == WHOLE ? operand : narrow(narrowing, operand, axes[k]));
    }
    const Dim *count = op_dim(narrowing.slice, "count");
    op_add_result(narrowed, value->element, shape_with(value->shape, axis, count))->name =
        value->name;
    return op_finish(narrowed);
}

static bool narrow_slice(Op *op, void *changed) {
    if (op->definition != &op_slice) {
        return false;
    }
    Value *operand = op->operands.items[0];
    const int axis = (int)op_integer(op, "axis");
    if (dim_is(operand->shape.dims[axis], 1) ||
        2 * dim_estimate(op_dim(op, "count")) > dim_estimate(operand->shape.dims[axis])) {
        return false;
    }
    Value *narrowed = narrow_producer((Narrowing){op, 0}, operand, axis);
    *(bool *)changed |= narrowed != NULL;
    return op_replace(op, narrowed);
}

/* Where two paths meet, their slices are merged, and the next round carries on from there. */
void narrow_to_slices(Module *module) {
    for (bool changed = true; changed;) {
        changed = false;
        module_rewrite(module, narrow_slice, &changed);
        if (changed) {
            remove_dead_code(module);
            merge_common_code(module);
        }
    }
}
