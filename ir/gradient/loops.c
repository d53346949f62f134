/* The gradient of any loop. Its nests are undone from the last: each one's expression is
 * differentiated down to its loads, and the cotangent is brought to what it was before the nest. */
#include "ir/gradient/spread.h"

/* What reaches one load, or one read of the result. */
typedef struct Share {
    const Expr *access;
    const Expr *amount;
    Exprs reductions;
} Share;

typedef struct Walk {
    const Gradients *gradients;
    const Op *loop;
    const Nest *nest;
    Map stored; /* by node: a load of its value */
    VECTOR(Share) shares;
} Walk;

static bool may_carry(const Walk *walk, const Expr *expr, Map *known) {
    static const bool answers[] = {false, true};
    const bool *answer = map_get_pointer(known, expr);
    if (answer) {
        return *answer;
    }
    bool carries = expr->kind == EXPR_SELF ||
                   (expr->kind == EXPR_LOAD && is_active(walk->gradients, expr->value));
    for (int k = 0; k < expr->count && (expr->kind == EXPR_APPLY || expr->kind == EXPR_REDUCE);
         k++) {
        carries |= may_carry(walk, expr->operands[k], known);
    }
    carries &= element_is_float(expr->element);
    map_put_pointer(known, expr, &answers[carries]);
    return carries;
}

static bool carries_gradient(const Walk *walk, const Expr *expr) {
    return may_carry(walk, expr, &(Map){.context = expr->module->context});
}

/* The nodes outside any reduction's body, operands first. */
static void collect_level(const Expr *expr, Map *seen, Exprs *nodes) {
    if (map_get_pointer(seen, expr)) {
        return;
    }
    map_put_pointer(seen, expr, expr);
    for (int k = 0; k < expr->count && expr->kind != EXPR_REDUCE; k++) {
        collect_level(expr->operands[k], seen, nodes);
    }
    PUSH(seen->context, nodes, expr);
}

static Exprs level_of(const Expr *expr) {
    Exprs nodes = {0};
    collect_level(expr, &(Map){.context = expr->module->context}, &nodes);
    return nodes;
}

/* Computes `expr` at every point of the nest, and returns a load of that. */
static const Expr *store(const Walk *walk, const Expr *expr) {
    const Nest *nest = walk->nest;
    const Nest nests[] = {
        nest_map(nest->extents, expr_like(expr, 0)),
        {nest->extents, nest->extents.rank, index_of(nest->extents), expr, nest->guard}};
    return expr_load(ir_loop(expr->element, nest->extents, nests + !nest->guard, 1 + !!nest->guard),
                     index_of(nest->extents));
}

/* Only the first item that equals an extreme gets its adjoint, as in Paddle's pools. */
static const Expr *first_extreme(const Walk *walk, Exprs chain, const Expr *adjoint) {
    const Expr *item = chain.items[chain.count - 1]->operands[2];
    const Expr *place = expr_integer(item->module, 0);
    EACH(k, chain) {
        const Expr *const *bounds = chain.items[k]->operands;
        place = k > 0 ? expr_multiply(place, expr_subtract(bounds[1], bounds[0])) : place;
        place = expr_add(place, expr_subtract(expr_dim(chain.items[k]->dim), bounds[0]));
    }
    const Expr *extreme = map_get_pointer(&walk->stored, chain.items[0]);
    const Expr *first =
        expr_select(expr_equal(item, extreme), place, expr_integer(item->module, INT64_MAX));
    for (int k = chain.count - 1; k >= 0; k--) {
        const Expr *const *bounds = chain.items[k]->operands;
        first = expr_reduce_between(FUNCTION_MIN, expr_dim(chain.items[k]->dim), bounds[0],
                                    bounds[1], first);
    }
    return expr_select(expr_equal(place, store(walk, first)), adjoint, expr_like(adjoint, 0));
}

static void walk_back(Walk *walk, const Expr *root, const Expr *adjoint, Exprs reductions);

static void walk_into(Walk *walk, const Expr *reduction, const Expr *adjoint, Exprs outer) {
    Context *context = reduction->module->context;
    Exprs reductions = {0};
    EACH(k, outer) {
        PUSH(context, &reductions, outer.items[k]);
    }
    const Expr *item = reduction;
    for (; item->kind == EXPR_REDUCE && item->function == reduction->function;
         item = item->operands[2]) {
        PUSH(context, &reductions, item);
    }
    if (reduction->function != FUNCTION_ADD && (outer.count > 0 || reduction->has_self)) {
        fail_to_differentiate(walk->loop, "its reductions depend on one another");
    }
    if (reduction->function == FUNCTION_MULTIPLY) {
        adjoint = expr_divide(expr_multiply(adjoint, reduction), item);
    } else if (reduction->function != FUNCTION_ADD) {
        adjoint = first_extreme(walk, reductions, adjoint);
    }
    walk_back(walk, item, adjoint, reductions);
}

static void walk_back(Walk *walk, const Expr *root, const Expr *adjoint, Exprs reductions) {
    Context *context = root->module->context;
    const Exprs nodes = level_of(root);
    Map adjoints = {.context = context};
    map_put_pointer(&adjoints, root, adjoint);
    for (int n = nodes.count - 1; n >= 0; n--) {
        const Expr *node = nodes.items[n];
        const Expr *own = map_get_pointer(&adjoints, node);
        if (!own || !carries_gradient(walk, node)) {
            continue;
        }
        if (node->kind == EXPR_REDUCE) {
            walk_into(walk, node, own, reductions);
        } else if (node->kind != EXPR_APPLY) {
            PUSH(context, &walk->shares,
                 (Share){node, expr_replace(own, &walk->stored), reductions});
        }
        for (int k = 0; k < node->count && node->kind == EXPR_APPLY; k++) {
            const Expr *share = scalar_adjoint(node, k, own);
            const Expr *earlier = map_get_pointer(&adjoints, node->operands[k]);
            if (share) {
                map_put_pointer(&adjoints, node->operands[k],
                                earlier ? expr_add(earlier, share) : share);
            }
        }
    }
}

static void find_shares(Walk *walk, const Expr *adjoint) {
    walk->shares.count = 0;
    walk_back(walk, walk->nest->value, adjoint, (Exprs){0});
}

/* Slopes are often in terms of values that were costly to compute. */
static void store_costly_nodes(Walk *walk) {
    const Nest *nest = walk->nest;
    const Exprs nodes = level_of(nest->value);
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        if (node == nest->value && node->kind != EXPR_LOAD && op_map_value(walk->loop)) {
            map_put_pointer(&walk->stored, node, expr_load(op_result(walk->loop), nest->index));
        } else if (node->kind == EXPR_REDUCE && !node->has_self) {
            map_put_pointer(&walk->stored, node, store(walk, node));
        }
    }
}

static const Expr *own_element(const Walk *walk) {
    const Nest *nest = walk->nest;
    return expr_self(nest->value->module, nest->value->element, nest->rank, nest->index);
}

static Value *copy_then(Value *start, const Nest *nest) {
    const Nest nests[] = {nest_map(start->shape, expr_load(start, index_of(start->shape))), *nest};
    return ir_loop(start->element, start->shape, nests, COUNT_OF(nests));
}

/* A scan reads what it wrote earlier, and each element once: slopes take those from the result. */
static const Expr *from_result(const Expr *expr, void *state) {
    const Walk *walk = state;
    if (expr->kind != EXPR_SELF) {
        return expr;
    }
    if (expr == own_element(walk)) {
        fail_to_differentiate(walk->loop, "it overwrites values that its gradient needs");
    }
    return expr_load(op_result(walk->loop), expr_index(expr));
}

/* Adds to the cotangent of each element that of the later ones computed from it. */
static Value *through_scan(Walk *walk, Value *cotangent) {
    const Nest *nest = walk->nest;
    find_shares(walk, expr_like(nest->value, 1));
    const Share *link = NULL;
    EACH(k, walk->shares) {
        const Share *share = &walk->shares.items[k];
        if (share->access->kind == EXPR_SELF && share->access != own_element(walk)) {
            if (link || share->reductions.count > 0) {
                fail_to_differentiate(walk->loop, "an element depends on several earlier ones");
            }
            link = share;
        }
    }
    if (!link) {
        return cotangent;
    }
    const Expr *slope = expr_rewrite(link->amount, from_result, walk);
    const Nest step = {nest->extents, nest->rank, expr_index(link->access),
                       expr_add(link->access, expr_multiply(slope, own_element(walk))),
                       nest->guard};
    Index backwards = index_of(nest->extents);
    const unsigned independent = nest_independent_axes(nest);
    for (int axis = 0; axis < nest->extents.rank; axis++) {
        if (!(independent >> axis & 1U)) {
            backwards.at[axis] =
                expr_subtract(expr_dim(dim_plus(nest->extents.dims[axis], -1)), backwards.at[axis]);
        }
    }
    const Nest reversed = nest_substitute(&step, nest->extents, backwards);
    return copy_then(cotangent, &reversed);
}

/* The cotangent of the result as it was before the nest ran. */
static Value *before_nest(Walk *walk, Value *cotangent) {
    Nest nest = *walk->nest;
    const Expr *given = expr_load(cotangent, nest.index);
    nest.value = expr_like(given, 0);
    EACH(k, walk->shares) {
        if (walk->shares.items[k].access == own_element(walk)) {
            nest.value = expr_rewrite(walk->shares.items[k].amount, from_result, walk);
        }
    }
    return nest.value == given ? cotangent : copy_then(cotangent, &nest);
}

void differentiate_loop(Gradients *gradients, const Op *loop) {
    Context *context = loop->module->context;
    Nests *spreads = NEW_ARRAY(context, Nests, loop->operands.count);
    Value *cotangent = cotangent_of(gradients, op_result(loop));
    for (int n = loop->nests.count - 1; n >= 0; n--) {
        const Nest *nest = &loop->nests.items[n];
        Walk walk = {gradients, loop, nest, {.context = context}, {0}};
        store_costly_nodes(&walk);
        cotangent = nest->value->has_self ? through_scan(&walk, cotangent) : cotangent;
        find_shares(&walk, expr_load(cotangent, nest->index));
        EACH(s, walk.shares) {
            const Share *share = &walk.shares.items[s];
            EACH(k, loop->operands) {
                if (loop->operands.items[k] == share->access->value) {
                    const Expr *amount = expr_rewrite(share->amount, from_result, &walk);
                    PUSH(context, &spreads[k],
                         spread_nest(loop, nest, share->reductions, share->access, amount));
                }
            }
        }
        cotangent = n > 0 ? before_nest(&walk, cotangent) : cotangent;
    }
    EACH(k, loop->operands) {
        if (spreads[k].count > 0) {
            gradients_add(gradients, loop->operands.items[k],
                          spread_sum(loop->operands.items[k], spreads[k]));
        }
    }
}
