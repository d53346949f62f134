/* Gives a device more to do at once where a loop has few points and long reductions. Nested
 * reductions become one, whose terms the threads of a block can share. One that is still too long
 * is done in two steps, of which the first gives partial results for many blocks. */
#include "passes/device.h"

#include <math.h>

enum {
    MANY_POINTS = 1 << 15,
    FEWEST_SHARED_TERMS = 64,
    PART_TERMS = 512, /* at least */
    FEWEST_PARTS = 4,
    MOST_PARTS = 256
};

typedef struct Spreader {
    const Nest *nest;
    double points;
    Map seen;
    Map replacements;
} Spreader;

/* The number of terms of a reduction that runs over all of its counter's extent, or NULL. */
static const Dim *full_extent(const Expr *expr) {
    const Dim *extent = expr->kind == EXPR_REDUCE ? dim_as_atom(expr->dim)->extent : NULL;
    return extent && expr->operands[0] == expr_integer(expr->module, 0) &&
                   expr->operands[1] == expr_dim(extent)
               ? extent
               : NULL;
}

/* Reductions of one kind that lie directly within each other. */
typedef struct Tower {
    Shape extents;
    const Atom *counters[MAX_RANK];
    const Expr *term;
    Index positions; /* to put in place of the counters */
} Tower;

static Tower tower_of(const Expr *reduction) {
    Tower tower = {.term = reduction};
    while (full_extent(tower.term) && tower.term->function == reduction->function &&
           tower.extents.rank < MAX_RANK) {
        tower.counters[tower.extents.rank] = dim_as_atom(tower.term->dim);
        tower.extents = shape_append(tower.extents, full_extent(tower.term));
        tower.term = tower.term->operands[2];
    }
    return tower;
}

static const Expr *position_of(const Atom *atom, void *state) {
    const Tower *tower = state;
    for (int level = 0; level < tower->extents.rank; level++) {
        if (tower->counters[level] == atom) {
            return tower->positions.at[level];
        }
    }
    return NULL;
}

static const Expr *term_at(Tower tower, const Expr *number) {
    tower.positions = index_unflatten(number, tower.extents);
    return nest_replace_atoms(&(Nest){.value = tower.term}, position_of, &tower).value;
}

/* [parts, the nest's extents...] */
static Value *reduce_parts(const Nest *nest, Function function, Tower tower, int64_t most_parts) {
    Module *module = tower.term->module;
    const Dim *terms = shape_count(module, tower.extents);
    const Dim *one = dim_constant(module, 1);
    const Dim *parts =
        dim_max(dim_min(dim_over(terms, PART_TERMS), dim_constant(module, most_parts)), one);
    const Dim *length = dim_ceil_divide(terms, parts);
    const Shape shape = shape_insert(nest->extents, 0, parts);
    const Index index = index_of(shape);
    tower.term = expr_substitute(tower.term, index_remove(index, 0));
    const Expr *begin = expr_multiply(index.at[0], expr_dim(length));
    const Expr *end = expr_min(expr_add(begin, expr_dim(length)), expr_dim(terms));
    const Expr *counter = expr_open_counter(module);
    return ir_generate(shape,
                       expr_reduce_between(function, counter, begin, end, term_at(tower, counter)));
}

static const Expr *spread(const Spreader *spreader, const Expr *reduction) {
    const Tower tower = tower_of(reduction);
    const Dim *terms = shape_count(reduction->module, tower.extents);
    const int64_t most_parts = (int64_t)fmin(MANY_POINTS / spreader->points, MOST_PARTS);
    if (dim_estimate(terms) < FEWEST_SHARED_TERMS || tower.term->has_reduce) {
        return NULL;
    }
    if (most_parts >= FEWEST_PARTS && terms->most >= (int64_t)FEWEST_PARTS * PART_TERMS &&
        dim_estimate(terms) >= PART_TERMS && spreader->nest->extents.rank < MAX_RANK) {
        Value *partial = reduce_parts(spreader->nest, reduction->function, tower, most_parts);
        const Expr *part = expr_counter(partial->shape.dims[0]);
        const Index index = index_insert(index_of(spreader->nest->extents), 0, part);
        return expr_reduce(reduction->function, part, expr_load(partial, index));
    }
    if (tower.extents.rank < 2) {
        return NULL;
    }
    const Expr *counter = expr_counter(terms);
    return expr_reduce(reduction->function, counter, term_at(tower, counter));
}

static void visit_outermost(Spreader *spreader, const Expr *expr) {
    if (!expr->has_reduce || map_get_pointer(&spreader->seen, expr)) {
        return;
    }
    map_put_pointer(&spreader->seen, expr, expr);
    const Expr *replacement = full_extent(expr) ? spread(spreader, expr) : NULL;
    if (replacement) {
        map_put_pointer(&spreader->replacements, expr, replacement);
    }
    for (int k = 0; expr->kind != EXPR_REDUCE && k < expr->count; k++) {
        visit_outermost(spreader, expr->operands[k]);
    }
}

static bool spread_loop(Op *op, void *sides) {
    const Expr *element = op_map_value(op);
    if (!element || !element->has_reduce || !sides_on_device(sides, op_result(op))) {
        return false;
    }
    Context *context = op->module->context;
    const Shape shape = op_result(op)->shape;
    Spreader spreader = {
        &op->nests.items[0], shape_estimate(shape), {.context = context}, {.context = context}};
    if (spreader.points < MANY_POINTS) {
        visit_outermost(&spreader, element);
    }
    return spreader.replacements.count > 0 &&
           op_replace(op, ir_generate(shape, expr_replace(element, &spreader.replacements)));
}

void spread_reductions(Module *module) {
    const int64_t limit = module->fold_limit;
    Sides sides = sides_choose(module);
    module->fold_limit = -1;
    module_rewrite(module, spread_loop, &sides);
    module->fold_limit = limit;
}
