/* Makes scatters parallel without atomics, so that an embedding's gradient has the same bits in
 * every run. The host sorts the points of a nest by where they land. A thread then takes all that
 * land in one place, in their own order: it adds them up, or stores the last. The loop lists such
 * nests as `sorted`, since their subscripts no longer show that the points are independent. */
#include "passes/device.h"

/* A thread may as well take this many points in turn, and this many threads fill a device. */
enum { FEW_POINTS = 32, MANY_THREADS = 1 << 15 };

typedef struct Scatter {
    const Nest *nest;
    unsigned serial; /* the axes along which points may meet */
    Shape points;    /* their extents */
    Shape others;
} Scatter;

static Scatter scatter_of(const Nest *nest) {
    Scatter scatter = {.nest = nest};
    scatter.serial = ~nest_independent_axes(nest) & ((1U << nest->extents.rank) - 1);
    for (int axis = 0; axis < nest->extents.rank; axis++) {
        Shape *part = scatter.serial >> axis & 1U ? &scatter.points : &scatter.others;
        *part = shape_append(*part, nest->extents.dims[axis]);
    }
    return scatter;
}

/* An index into the nest, from one into its serial axes and one into the rest. */
static Index weave(const Scatter *scatter, Index points, const Expr *const *others) {
    Index index = {0};
    for (int axis = 0, point = 0; axis < scatter->nest->extents.rank; axis++) {
        index.at[axis] = scatter->serial >> axis & 1U ? points.at[point++] : *others++;
    }
    return index;
}

/* What each point adds or stores, or NULL if it does more with what is there. */
static const Expr *term_of(const Nest *nest) {
    const Expr *value = nest->value;
    if (!value->has_self) {
        return value;
    }
    const bool adds =
        value->kind == EXPR_APPLY && value->function == FUNCTION_ADD &&
        value->operands[0] == expr_self(value->module, value->element, nest->rank, nest->index);
    return adds && !value->operands[1]->has_self ? value->operands[1] : NULL;
}

/* Where a point lands, as far as the serial axes decide, or -1 if it is guarded off. NULL if the
 * other axes have a say in that. */
static const Expr *key_of(const Scatter *scatter, Shape result) {
    const Nest *nest = scatter->nest;
    Module *module = nest->value->module;
    Index place = nest->index;
    for (int axis = 0; axis < nest->rank; axis++) {
        if (place.at[axis]->has_self) {
            return NULL;
        }
        if (!(place.at[axis]->indices & scatter->serial)) {
            place.at[axis] = expr_integer(module, 0);
        }
    }
    const Expr *key = index_flatten(module, place, result);
    if (nest->guard) {
        key =
            expr_select(nest->guard, expr_guard_loads(key, nest->guard), expr_integer(module, -1));
    }
    return key->has_self || key->indices & ~scatter->serial & (USES_COUNTER - 1) ? NULL : key;
}

static Value *group_points(const Scatter *scatter, const Expr *key) {
    Module *module = key->module;
    const Expr *zeros[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) {
        zeros[axis] = expr_integer(module, 0);
    }
    key = expr_substitute(key, weave(scatter, index_of(scatter->points), zeros));
    Value *keys = ir_generate(scatter->points, key);
    Op *call = ir_call(module, "group_keys");
    op_add_argument(call, keys);
    op_set_dim(call, "count", value_count(keys));
    op_add_result(call, ELEMENT_I64, SHAPE(dim_constant(module, 2), value_count(keys)));
    return op_finish(call);
}

/* The nest's own index for the point at `rank` in the sorted order. */
static Index point_at(const Scatter *scatter, Value *groups, const Expr *rank, const Index *axes) {
    const Expr *position = LOAD(groups, expr_integer(groups->module, 0), rank);
    return weave(scatter, index_unflatten(position, scatter->points), axes->at + 1);
}

/* Returns false if the nest is better as it is. */
static bool sort_nest(Nest *nest, Shape result) {
    Module *module = nest->value->module;
    const Scatter scatter = scatter_of(nest);
    const Expr *term = term_of(nest);
    const Dim *count = shape_count(module, scatter.points);
    if (!term || count->most <= FEW_POINTS || shape_estimate(scatter.others) >= MANY_THREADS ||
        !key_of(&scatter, result)) {
        return false;
    }
    Value *groups = group_points(&scatter, key_of(&scatter, result));
    Nest sorted = {.extents = shape_insert(scatter.others, 0, count), .rank = nest->rank};
    const Index axes = index_of(sorted.extents);
    const Expr *end = LOAD(groups, expr_integer(module, 1), axes.at[0]);
    sorted.guard = expr_less(axes.at[0], end);
    for (int axis = 0; axis < nest->rank; axis++) {
        sorted.index.at[axis] =
            expr_substitute(nest->index.at[axis], point_at(&scatter, groups, axes.at[0], &axes));
    }
    const Expr *rank = term == nest->value ? expr_plus(end, -1) : expr_open_counter(module);
    sorted.value = expr_substitute(term, point_at(&scatter, groups, rank, &axes));
    if (term != nest->value) {
        sorted.value =
            expr_add(expr_self(module, term->element, sorted.rank, sorted.index),
                     expr_reduce_between(FUNCTION_ADD, rank, axes.at[0], end, sorted.value));
    }
    *nest = sorted;
    return true;
}

static bool sort_loop(Op *op, void *sides) {
    if (op->definition != &op_loop || op_find_attribute(op, "sorted") ||
        !sides_on_device(sides, op_result(op))) {
        return false;
    }
    const Value *result = op_result(op);
    Op *loop = op_create(op->module, &op_loop);
    Integers sorted = {0};
    EACH(k, op->nests) {
        Nest nest = op->nests.items[k];
        if (sort_nest(&nest, result->shape)) {
            PUSH(op->module->context, &sorted, k);
        }
        op_add_nest(loop, nest);
    }
    if (sorted.count == 0) {
        return false;
    }
    op_set_integers(loop, "sorted", sorted.count, sorted.items);
    op_add_result(loop, result->element, result->shape);
    return op_replace(op, op_finish(loop));
}

void sort_scatters(Module *module) {
    const int64_t limit = module->fold_limit;
    Sides sides = sides_choose(module);
    module->fold_limit = -1;
    module_rewrite(module, sort_loop, &sides);
    module->fold_limit = limit;
}
