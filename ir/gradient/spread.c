/* Turns loads into stores. Where each element is loaded along whole axes, its gradient is a sum
 * over the others; anything else is scattered into zeros. */
#include "ir/gradient/spread.h"

typedef struct Binding {
    const Atom *counter;
    const Expr *position;
} Binding;

static const Expr *bind_atom(const Atom *atom, void *state) {
    const Binding *binding = state;
    return atom == binding->counter ? binding->position : NULL;
}

static const Expr *both(const Expr *condition, const Expr *other) {
    return condition && other ? expr_and(condition, other) : condition ? condition : other;
}

/* The greatest of `length` over the points of `extents`. */
static const Dim *longest(Shape extents, const Expr *length) {
    enum { SHORT = 16 };
    const Dim *known = expr_as_dim(length);
    if (known && (known->indices == 0 || known->most <= SHORT)) {
        return dim_max(known->indices ? dim_constant(known->module, known->most) : known,
                       dim_constant(known->module, 0));
    }
    for (int axis = 0; axis < extents.rank; axis++) {
        if (!(length->indices >> axis & 1U)) {
            extents.dims[axis] = dim_constant(length->module, 1);
        }
    }
    return ir_bind(ir_reduce(FUNCTION_MAX, ir_generate(extents, length), ~0U), 0, MAX_EXTENT);
}

/* Adds an axis at `place` for a counter that runs between the first two `bounds`. The others are
 * those of the reductions within, and are rewritten to suit. */
static void open_reduction(Nest *nest, int place, const Expr **bounds, int bound_count,
                           const Atom *counter) {
    const Expr *length = expr_subtract(bounds[1], bounds[0]);
    const Shape extents = shape_insert(nest->extents, place, longest(nest->extents, length));
    const Index axes = index_of(extents);
    const Index old = index_remove(axes, place);
    *nest = nest_substitute(nest, extents, old);
    for (int k = 0; k < bound_count; k++) {
        bounds[k] = expr_substitute(bounds[k], old);
    }
    Binding binding = {counter, expr_add(bounds[0], axes.at[place])};
    *nest = nest_replace_atoms(nest, bind_atom, &binding);
    for (int k = 2; k < bound_count; k++) {
        bounds[k] = nest_replace_atoms(&(Nest){.value = bounds[k]}, bind_atom, &binding).value;
    }
    nest->guard = both(nest->guard, expr_less(binding.position, bounds[1]));
}

static bool has_load(const Expr *expr) {
    const Exprs nodes = nest_nodes(&(Nest){.value = expr});
    EACH(k, nodes) {
        if (nodes.items[k]->kind == EXPR_LOAD) {
            return true;
        }
    }
    return false;
}

Nest spread_nest(const Op *loop, const Nest *nest, Exprs reductions, const Expr *load,
                 const Expr *amount) {
    /* The predicate rides in the index, to be tested only where the guard holds. */
    const int rank = load->count - (expr_predicate(load) != NULL);
    Nest spread = {nest->extents, rank, expr_index(load), amount, nest->guard};
    const Expr *predicate = expr_predicate(load);
    if (amount->has_reduce || nest->extents.rank + reductions.count > MAX_RANK ||
        rank == MAX_RANK) {
        fail_to_differentiate(loop, "its loops are nested too deeply");
    }
    spread.index.at[spread.rank++] =
        predicate ? predicate : expr_number(load->module, ELEMENT_BOOL, 1);
    const Expr *bounds[2 * MAX_RANK];
    EACH(k, reductions) {
        for (int side = 0; side < 2; side++) {
            const Expr *bound = bounds[2 * k + side] = reductions.items[k]->operands[side];
            if (has_load(bound) && (nest->guard || bound->indices & USES_COUNTER)) {
                fail_to_differentiate(loop, "its loops have bounds that depend on one another");
            }
        }
    }
    /* New axes go before the last, so that the innermost loop stays as it was. */
    const int first_place = nest->extents.rank > 0 ? nest->extents.rank - 1 : 0;
    EACH(k, reductions) {
        open_reduction(&spread, first_place + k, bounds + 2 * (ptrdiff_t)k,
                       2 * (reductions.count - k), dim_as_atom(reductions.items[k]->dim));
    }
    predicate = spread.index.at[--spread.rank];
    const Expr *guard = spread.guard;
    if (guard && has_load(predicate)) {
        predicate = expr_guard_loads(predicate, guard);
    }
    guard = both(guard, predicate);
    spread.guard = guard->kind == EXPR_CONSTANT && guard->constant.integer ? NULL : guard;
    return spread;
}

/* The gradient as an expression over the target's own axes, or NULL. */
static const Expr *as_sum(const Nest *spread, Shape shape) {
    const Index axes = index_of(spread->extents);
    const Index own = index_of(shape);
    Index index = {0};
    for (int place = 0; place < shape.rank; place++) {
        int axis = 0;
        while (axis < spread->extents.rank && axes.at[axis] != spread->index.at[place]) {
            axis++;
        }
        if (dim_is(shape.dims[place], 1) && spread->index.at[place] == own.at[place]) {
            continue;
        }
        if (axis == spread->extents.rank || index.at[axis] ||
            spread->extents.dims[axis] != shape.dims[place]) {
            return NULL;
        }
        index.at[axis] = own.at[place];
    }
    bool is_summed[MAX_RANK] = {false};
    for (int axis = 0; axis < spread->extents.rank; axis++) {
        is_summed[axis] = !index.at[axis];
        index.at[axis] = index.at[axis] ? index.at[axis] : expr_counter(spread->extents.dims[axis]);
    }
    const Expr *sum = expr_substitute(spread->value, index);
    for (int axis = spread->extents.rank - 1; axis >= 0; axis--) {
        sum = is_summed[axis] ? expr_reduce(FUNCTION_ADD, index.at[axis], sum) : sum;
    }
    return sum;
}

Value *spread_sum(const Value *target, Nests spreads) {
    Module *module = target->module;
    const Expr *sum = expr_number(module, target->element, 0);
    Nests nests = {0};
    PUSH(module->context, &nests, (Nest){0});
    EACH(k, spreads) {
        Nest spread = spreads.items[k];
        const Expr *own = spread.guard ? NULL : as_sum(&spread, target->shape);
        if (own) {
            sum = expr_add(sum, own);
        } else {
            spread.value = expr_add(expr_self(module, target->element, spread.rank, spread.index),
                                    spread.value);
            PUSH(module->context, &nests, spread);
        }
    }
    nests.items[0] = nest_map(target->shape, sum);
    return ir_loop(target->element, target->shape, nests.items, nests.count);
}
