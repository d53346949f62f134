/* Folding one op. Whatever the op, it is lowered to loops, and only those are computed: on numbers
 * by the evaluator, or on dimensions by the simplification of expressions. */
#include "ir/fold.h"

#include "ir/ops.h"

/* What is computed from weights is a weight, and bears the name of the largest. */
static Value *constant_like(const Op *op, const void *data) {
    const Value *result = op_result(op);
    const Value *weight = NULL;
    EACH(k, op->operands) {
        const Value *operand = op->operands.items[k];
        if (value_is_weight(operand) &&
            (!weight || value_count(operand)->constant > value_count(weight)->constant)) {
            weight = operand;
        }
    }
    return weight ? ir_weight(op->module, weight->name, result->element, result->shape, data)
                  : ir_constant(op->module, result->element, result->shape, data);
}

static Value *fold_view(const Op *op, int64_t count) {
    const Value *operand = op->operands.items[0];
    const Dim *offset =
        op->definition == &op_subview ? op_dim(op, "offset") : dim_constant(op->module, 0);
    if (!shape_is_fixed(operand->shape) || !dim_is_constant(offset) || offset->constant < 0 ||
        offset->constant > value_count(operand)->constant - count) {
        return NULL;
    }
    const char *data = value_data(operand);
    if (data) {
        return constant_like(op, data + (size_t)offset->constant * element_size(operand->element));
    }
    op_result(op)->known = operand->known ? operand->known + offset->constant : NULL;
    return NULL;
}

/* Runs a nest at each of its points, over dimensions. Returns false if it cannot tell where the
 * nest writes. */
static bool trace_nest(const Nest *nest, const Value *result, const Dim **known) {
    Module *module = result->module;
    const Dim *points = shape_count(module, nest->extents);
    if (!dim_is_constant(points) || points->constant > MOST_KNOWN_ELEMENTS || nest->guard ||
        nest->value->has_self) {
        return false;
    }
    for (int64_t point = 0; point < points->constant; point++) {
        const Nest step = nest_substitute(
            nest, (Shape){0}, index_unflatten(expr_integer(module, point), nest->extents));
        const Expr *offset = index_flatten(module, step.index, result->shape);
        if (offset->kind != EXPR_CONSTANT || offset->constant.integer < 0 ||
            offset->constant.integer >= value_count(result)->constant) {
            return false;
        }
        known[offset->constant.integer] = expr_known_dim(step.value);
    }
    return true;
}

static const Dim **trace_loop(const Op *loop, int64_t count) {
    const Dim **known = NEW_ARRAY(loop->module->context, const Dim *, count);
    EACH(k, loop->nests) {
        if (!trace_nest(&loop->nests.items[k], op_result(loop), known)) {
            return NULL;
        }
    }
    return known;
}

/* Lowers `op` in a block that is thrown away. */
static Value *lower_aside(const Op *op) {
    Block *block = module_enter(op->module, block_create(op->module));
    Value *lowered = op->definition->lower(op);
    module_enter(op->module, block);
    return lowered;
}

static Value *fold_computation(const Op *op, int64_t count) {
    Value *result = op_result(op);
    bool is_constant = true;
    bool has_known = op->definition == &op_loop;
    EACH(k, op->operands) {
        is_constant &= value_data(op->operands.items[k]) != NULL;
        has_known |= op->operands.items[k]->known != NULL;
    }
    const bool may_be_known =
        has_known && count <= MOST_KNOWN_ELEMENTS && !element_is_float(result->element);
    const void *data = NULL;
    if (op->definition == &op_loop) {
        data = is_constant ? loop_evaluate(op) : NULL;
        result->known = may_be_known && !data ? trace_loop(op, count) : NULL;
    } else if (op->definition->lower && (is_constant || may_be_known)) {
        const Value *lowered = lower_aside(op);
        data = value_data(lowered);
        result->known = lowered->known;
    }
    return data ? constant_like(op, data) : NULL;
}

Value *op_fold(Op *op) {
    if (op->results.count != 1 || op->definition == &op_constant || op->definition == &op_extents ||
        !shape_is_fixed(op_result(op)->shape)) {
        return NULL;
    }
    Value *result = op_result(op);
    const int64_t count = value_count(result)->constant;
    Value *folded = op->definition->traits & OP_IS_VIEW ? fold_view(op, count)
                    : count <= op->module->fold_limit   ? fold_computation(op, count)
                                                        : NULL;
    if (folded || !result->known) {
        return folded;
    }
    int known_count = 0;
    for (int64_t k = 0; k < count; k++) {
        known_count += result->known[k] != NULL;
    }
    if (known_count == count) {
        return ir_dims(op->module, result->element, result->shape, result->known);
    }
    result->known = known_count > 0 ? result->known : NULL;
    return NULL;
}
