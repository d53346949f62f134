/* Moves transpositions down through the graph until they cancel.
 *
 * Convolutions and pools work channels last, so a channels-first model imports with a pair of
 * transpositions around each. Here any op that reads a transposed value is rewritten to work on
 * the original and transpose its result instead. Whole networks thus end up channels last.
 * One that is left over moves back above an upsampling, where there is less to transpose. */
#include "ir/clone.h"
#include "passes/passes.h"

static Index index_permute(Index index, Permutation permutation) {
    Index permuted = {0};
    for (int axis = 0; axis < permutation.rank; axis++) {
        permuted.at[axis] = index.at[permutation.axes[axis]];
    }
    return permuted;
}

/* The transposition to move past an op: that of its largest operand of the result's rank, unless
 * more elements would have to be transposed to match it than it spares. */
static const Op *leading_transpose(const Op *op) {
    const Op *leader = NULL;
    double balance = 0;
    EACH(k, op->operands) {
        const Value *operand = op->operands.items[k];
        if (operand->shape.rank != op_result(op)->shape.rank || value_data(operand)) {
            continue;
        }
        const double size = shape_estimate(operand->shape);
        const Op *transpose = value_defined_by(operand, &op_transpose);
        balance += transpose ? 2 * size : -size;
        if (transpose && (!leader || size > shape_estimate(op_result(leader)->shape))) {
            leader = transpose;
        }
    }
    return balance > 0 ? leader : NULL;
}

static Value *sink_elementwise(const Op *op, Permutation permutation) {
    const Permutation inverse = permutation_inverse(permutation);
    Op *sunk = op_create_like(op);
    EACH(k, op->operands) {
        Value *operand = op->operands.items[k];
        op_add_argument(sunk,
                        operand->shape.rank == 0 ? operand : ir_transpose(operand, inverse.axes));
    }
    op_add_result(sunk, op_result(op)->element, shape_permute(op_result(op)->shape, inverse.axes));
    return op_finish(sunk);
}

static Value *sink_reduce(const Op *op, Permutation permutation) {
    const unsigned axes = op_reduced_axes(op);
    unsigned original = 0;
    for (int axis = 0; axis < permutation.rank; axis++) {
        original |= (axes >> axis & 1U) << permutation.axes[axis];
    }
    return ir_reduce(op->function, op->operands.items[0]->op->operands.items[0], original);
}

static Value *sink_assume(const Op *op, Permutation permutation) {
    return ir_retype(op->operands.items[0]->op->operands.items[0],
                     shape_permute(op_result(op)->shape, permutation_inverse(permutation).axes));
}

static Value *sink_conversion(const Op *op, Permutation permutation) {
    (void)permutation;
    Value *original = op->operands.items[0]->op->operands.items[0];
    return (op->definition == &op_quantize ? ir_quantize : ir_dequantize)(original, op_grid(op));
}

/* Makes loads read what was transposed, and reads of the result follow its new order. */
static const Expr *reorder_access(const Expr *expr, void *inverse) {
    if (expr->kind == EXPR_SELF) {
        return expr_self(expr->module, expr->element, expr->count,
                         index_permute(expr_index(expr), *(const Permutation *)inverse));
    }
    const Op *transpose = expr->value ? value_defined_by(expr->value, &op_transpose) : NULL;
    return transpose ? expr_load_if(expr_predicate(expr), transpose->operands.items[0],
                                    index_permute(expr_index(expr),
                                                  permutation_inverse(op_permutation(transpose))))
                     : expr;
}

static Value *sink_loop(const Op *op, Permutation permutation) {
    Permutation inverse = permutation_inverse(permutation);
    Nests nests = {0};
    EACH(k, op->nests) {
        const Nest *original = &op->nests.items[k];
        Nest nest = nest_rewrite(original, reorder_access, &inverse);
        nest.index = index_permute(nest.index, inverse);
        /* At most one axis may have an order that matters. */
        if (nest.extents.rank == inverse.rank &&
            __builtin_popcount(nest_independent_axes(original)) >= inverse.rank - 1) {
            const Shape extents = shape_permute(nest.extents, inverse.axes);
            nest = nest_substitute(&nest, extents, index_permute(index_of(extents), permutation));
        }
        PUSH(op->module->context, &nests, nest);
    }
    const Value *result = op_result(op);
    return ir_loop(result->element, shape_permute(result->shape, inverse.axes), nests.items,
                   nests.count);
}

static Value *sink_movement(const Op *op, Permutation permutation) {
    Value *lowered = op->definition->lower(op);
    return value_defined_by(lowered, &op_loop) ? sink_loop(lowered->op, permutation) : NULL;
}

/* A run of a reshape's input axes, and the run of output axes that holds the same elements. */
typedef struct Group {
    int from_begin;
    int from_end;
    int to_begin;
    int to_end;
    int place; /* where its largest axis lies in the value that was transposed */
} Group;

typedef struct Groups {
    int count;
    Group items[MAX_RANK];
} Groups;

/* The smallest groups. Axes of extent 1 join the group before them, or lead one of their own. */
static Groups find_groups(Module *module, Shape from, Shape to) {
    Groups groups = {0};
    Group group = {0};
    while (group.from_begin < from.rank) {
        bool is_closed = false;
        for (group.from_end = group.from_begin + 1; group.from_end <= from.rank; group.from_end++) {
            const Dim *count =
                shape_count(module, shape_part(from, group.from_begin, group.from_end));
            const bool skips_one = dim_is(count, 1) && (group.to_begin == to.rank ||
                                                        !dim_is(to.dims[group.to_begin], 1));
            for (group.to_end = group.to_begin + !skips_one; group.to_end <= to.rank;
                 group.to_end++) {
                if (count == shape_count(module, shape_part(to, group.to_begin, group.to_end))) {
                    is_closed = true;
                    break;
                }
            }
            if (is_closed) {
                break;
            }
        }
        if (!is_closed || group.from_end == from.rank) {
            group.from_end = from.rank;
            group.to_end = to.rank;
        }
        groups.items[groups.count++] = group;
        group = (Group){.from_begin = group.from_end, .to_begin = group.to_end};
    }
    return groups;
}

static void sort_groups(Groups *groups, Shape from, Permutation permutation) {
    EACH(g, *groups) {
        Group group = groups->items[g];
        int largest = group.from_begin;
        for (int axis = largest + 1; axis < group.from_end; axis++) {
            largest =
                dim_estimate(from.dims[axis]) >= dim_estimate(from.dims[largest]) ? axis : largest;
        }
        group.place = permutation.axes[largest];
        int at = g;
        for (; at > 0 && groups->items[at - 1].place > group.place; at--) {
            groups->items[at] = groups->items[at - 1];
        }
        groups->items[at] = group;
    }
}

/* Keeps the groups in the order that they have in memory. Only axes that are out of order within
 * a group, as in a channel shuffle, are still transposed before the reshape. */
static Value *sink_reshape(const Op *op) {
    Value *operand = op->operands.items[0];
    const Shape to = op_result(op)->shape;
    if (value_count(operand) != value_count(op_result(op))) {
        return NULL;
    }
    Groups groups = find_groups(op->module, operand->shape, to);
    sort_groups(&groups, operand->shape, op_permutation(operand->op));
    Permutation before = {0};
    Permutation after = {0};
    EACH(g, groups) {
        for (int axis = groups.items[g].from_begin; axis < groups.items[g].from_end; axis++) {
            before.axes[before.rank++] = axis;
        }
        for (int axis = groups.items[g].to_begin; axis < groups.items[g].to_end; axis++) {
            after.axes[after.rank++] = axis;
        }
    }
    Value *reshaped = ir_reshape(ir_transpose(operand, before.axes), shape_permute(to, after.axes));
    return ir_transpose(reshaped, permutation_inverse(after).axes);
}

typedef Value *Sinker(const Op *op, Permutation permutation);

static Sinker *sinker_of(const OpDefinition *definition) {
    if (definition == &op_quantize || definition == &op_dequantize) {
        return sink_conversion;
    }
    return definition == &op_elementwise        ? sink_elementwise
           : definition == &op_reduce           ? sink_reduce
           : definition == &op_assume           ? sink_assume
           : definition == &op_loop             ? sink_loop
           : definition->traits & OP_MOVES_DATA ? sink_movement
                                                : NULL;
}

static bool sink_past(Op *op, void *state) {
    (void)state;
    if (op->definition == &op_transpose || op->definition == &op_reshape) {
        Value *operand = op->operands.items[0];
        return value_defined_by(operand, &op_transpose) &&
               op_replace(op, op->definition == &op_reshape
                                  ? sink_reshape(op)
                                  : ir_transpose(operand, op_permutation(op).axes));
    }
    Sinker *sink = sinker_of(op->definition);
    const Op *transpose = sink ? leading_transpose(op) : NULL;
    Value *sunk = transpose ? sink(op, op_permutation(transpose)) : NULL;
    if (!sunk) {
        return false;
    }
    op->module->origin = transpose->origin;
    return op_replace(op, ir_transpose(sunk, op_permutation(transpose).axes));
}

/* A map that enlarges one operand, and how that is to be transposed. */
typedef struct Raising {
    Value *source;
    Value *transposed;
    Permutation permutation;
} Raising;

static const Expr *read_transposed(const Expr *expr, void *state) {
    const Raising *raising = state;
    return expr->kind == EXPR_LOAD && expr->value == raising->source
               ? expr_load_if(expr_predicate(expr), raising->transposed,
                              index_permute(expr_index(expr), raising->permutation))
               : expr;
}

/* The only operand of a map that has its rank, if that is at most half its size. */
static Value *enlarged_operand(const Op *map) {
    const Shape shape = op_result(map)->shape;
    Value *found = NULL;
    EACH(k, map->operands) {
        Value *operand = map->operands.items[k];
        if (operand->shape.rank == shape.rank) {
            if (found || 2 * shape_estimate(operand->shape) > shape_estimate(shape)) {
                return NULL;
            }
            found = operand;
        }
    }
    return found;
}

static Value *transpose_before_enlarging(Value *value, const Op *user, Permutation permutation) {
    const Op *map = value_defined_by(value, &op_loop);
    const Expr *element = map && value_sole_producer(value, user) ? op_map_value(map) : NULL;
    Raising raising = {.source = element ? enlarged_operand(map) : NULL,
                       .permutation = permutation};
    if (!raising.source) {
        return NULL;
    }
    raising.transposed = transpose_before_enlarging(raising.source, map, permutation);
    if (!raising.transposed) {
        raising.transposed = ir_transpose(raising.source, permutation.axes);
    }
    module_add_origin(value->module, map);
    const Shape shape = shape_permute(value->shape, permutation.axes);
    const Index index = index_permute(index_of(shape), permutation_inverse(permutation));
    element = expr_rewrite(expr_with_new_counters(element), read_transposed, &raising);
    return ir_generate(shape, expr_substitute(element, index));
}

static bool raise_past(Op *op, void *state) {
    (void)state;
    return op->definition == &op_transpose &&
           op_replace(op,
                      transpose_before_enlarging(op->operands.items[0], op, op_permutation(op)));
}

void sink_transposes(Module *module) {
    module_rewrite(module, sink_past, NULL);
    remove_dead_code(module);
    module_rewrite(module, raise_past, NULL);
}
