/* Indices and loop nests, and the rewriting of their expressions. */
#include "ir/ir.h"

#include <assert.h>

Index index_of(Shape extents) {
    Index index = {0};
    for (int axis = 0; axis < extents.rank; axis++) {
        index.at[axis] = expr_dim(dim_axis(axis, extents.dims[axis]));
    }
    return index;
}

Index index_with(Index index, int axis, const Expr *position) {
    assert(axis >= 0 && axis < MAX_RANK);
    index.at[axis] = position;
    return index;
}

Index index_insert(Index index, int axis, const Expr *position) {
    for (int k = MAX_RANK - 1; k > axis; k--) {
        index.at[k] = index.at[k - 1];
    }
    return index_with(index, axis, position);
}

Index index_remove(Index index, int axis) {
    for (int k = axis; k < MAX_RANK - 1; k++) {
        index.at[k] = index.at[k + 1];
    }
    return index_with(index, MAX_RANK - 1, NULL);
}

/* Gathers the parts of `position * stride` that are dimensions apart from those that are not. */
static void add_position(const Expr *position, const Dim *stride, const Dim **regular,
                         const Expr **irregular) {
    const Dim *dim = expr_known_dim(position);
    const bool is_apply = position->kind == EXPR_APPLY && position->element == ELEMENT_I64;
    if (dim) {
        *regular = dim_add(*regular, dim_multiply(dim, stride));
    } else if (is_apply && position->function == FUNCTION_ADD) {
        add_position(position->operands[0], stride, regular, irregular);
        add_position(position->operands[1], stride, regular, irregular);
    } else {
        *irregular =
            expr_add(*irregular, expr_multiply(expr_cast(position, ELEMENT_I64), expr_dim(stride)));
    }
}

const Expr *index_flatten(Module *module, Index index, Shape shape) {
    const Dim *regular = dim_constant(module, 0);
    const Expr *irregular = expr_integer(module, 0);
    for (int axis = 0; axis < shape.rank; axis++) {
        add_position(index.at[axis], shape_count(module, shape_part(shape, axis + 1, shape.rank)),
                     &regular, &irregular);
    }
    return expr_add(irregular, expr_dim(regular));
}

Index index_unflatten(const Expr *offset, Shape shape) {
    Index index = {0};
    int outermost = 0;
    while (outermost < shape.rank && dim_is(shape.dims[outermost], 1)) {
        index.at[outermost++] = expr_integer(offset->module, 0);
    }
    for (int axis = shape.rank - 1; axis >= outermost; axis--) {
        const Expr *extent = expr_dim(shape.dims[axis]);
        index.at[axis] = axis == outermost ? offset : expr_modulo(offset, extent);
        offset = expr_floor_divide(offset, extent);
    }
    return index;
}

typedef struct Rewriting {
    ExprRewriter *rewrite;
    void *state;
    Map done;
} Rewriting;

static const Expr *with_operands(const Expr *expr, Expr changed) {
    switch (expr->kind) {
    case EXPR_LOAD:
        return expr_load_if(expr_predicate(&changed), expr->value, expr_index(&changed));
    case EXPR_SELF:
        return expr_self(expr->module, expr->element, expr->count, expr_index(&changed));
    case EXPR_REDUCE:
        return expr_reduce_between(expr->function, expr_dim(expr->dim), changed.operands[0],
                                   changed.operands[1], changed.operands[2]);
    default:
        return expr->function == FUNCTION_CAST ? expr_cast(changed.operands[0], expr->element)
                                               : expr_apply(expr->function, changed.operands);
    }
}

static const Expr *rewrite_node(Rewriting *rewriting, const Expr *expr) {
    const Expr *result = map_get_pointer(&rewriting->done, expr);
    if (result) {
        return result;
    }
    Expr changed = *expr;
    bool differs = false;
    EACH(k, *expr) {
        changed.operands[k] = rewrite_node(rewriting, expr->operands[k]);
        differs |= changed.operands[k] != expr->operands[k];
    }
    result = differs ? with_operands(expr, changed) : expr;
    /* A node that simplified away is made of parts that were rewritten already. */
    bool is_operand = result->kind != expr->kind;
    EACH(k, *expr) {
        is_operand |= differs && result == changed.operands[k];
    }
    result = is_operand ? result : rewriting->rewrite(result, rewriting->state);
    map_put_pointer(&rewriting->done, expr, result);
    return result;
}

const Expr *expr_rewrite(const Expr *expr, ExprRewriter *rewrite, void *state) {
    return nest_rewrite(&(Nest){.value = expr}, rewrite, state).value;
}

static const Expr *keep(const Expr *expr, void *state) {
    (void)state;
    return expr;
}

const Expr *expr_replace(const Expr *expr, const Map *replacements) {
    Rewriting rewriting = {keep, NULL, map_borrow(expr->module->context)};
    const Exprs nodes = nest_nodes(&(Nest){.value = expr});
    EACH(k, nodes) {
        map_put_pointer(&rewriting.done, nodes.items[k],
                        map_get_pointer(replacements, nodes.items[k]));
    }
    const Expr *result = rewrite_node(&rewriting, expr);
    map_give_back(&rewriting.done);
    return result;
}

static const Expr *guard_load(const Expr *expr, void *condition) {
    if (expr->kind != EXPR_LOAD) {
        return expr;
    }
    const Expr *own = expr_predicate(expr);
    return expr_load_if(own ? expr_and(condition, own) : condition, expr->value, expr_index(expr));
}

const Expr *expr_guard_loads(const Expr *expr, const Expr *condition) {
    return expr_rewrite(expr, guard_load, (void *)condition);
}

typedef struct Expansion {
    AtomExpander *expand;
    void *state;
    bool stays_dim;
} Expansion;

static const Dim *atom_as_dim(const Atom *atom, void *state) {
    Expansion *expansion = state;
    const Expr *expr = expansion->expand(atom, expansion->state);
    const Dim *dim = expr ? expr_as_dim(expr) : NULL;
    expansion->stays_dim &= !expr || dim;
    return dim;
}

static const Expr *expand_dim(const Dim *dim, Expansion *expansion);

static const Expr *expand_atom(const Atom *atom, Expansion *expansion) {
    if (!atom->left) {
        const Expr *expr = expansion->expand(atom, expansion->state);
        return expr ? expr : expr_dim(atom->dim);
    }
    const Expr *left = expand_dim(atom->left, expansion);
    return expr_binary(atom->kind == ATOM_MIN   ? FUNCTION_MIN
                       : atom->kind == ATOM_MAX ? FUNCTION_MAX
                                                : FUNCTION_FLOOR_DIVIDE,
                       left, expand_dim(atom->right, expansion));
}

static const Expr *expand_dim(const Dim *dim, Expansion *expansion) {
    expansion->stays_dim = true;
    const Dim *substituted = dim_substitute(dim, atom_as_dim, expansion);
    if (expansion->stays_dim) {
        return expr_dim(substituted);
    }
    const Expr *sum = expr_integer(dim->module, dim->constant);
    EACH(t, *dim) {
        const Expr *product = expr_integer(dim->module, dim->terms[t].coefficient);
        EACH(k, dim->terms[t]) {
            product = expr_multiply(product, expand_atom(dim->terms[t].factors[k], expansion));
        }
        sum = expr_add(sum, product);
    }
    return sum;
}

static const Expr *expand_node(const Expr *expr, void *expansion) {
    return expr->kind == EXPR_DIM ? expand_dim(expr->dim, expansion) : expr;
}

Nest nest_replace_atoms(const Nest *nest, AtomExpander *expand, void *state) {
    return nest_rewrite(nest, expand_node, &(Expansion){expand, state, true});
}

static const Expr *axis_position(const Atom *atom, void *index) {
    return atom->kind == ATOM_AXIS ? ((const Index *)index)->at[atom->axis] : NULL;
}

const Expr *expr_substitute(const Expr *expr, Index index) {
    return nest_replace_atoms(&(Nest){.value = expr}, axis_position, &index).value;
}

Nest nest_map(Shape shape, const Expr *value) {
    return (Nest){shape, shape.rank, index_of(shape), value, NULL};
}

bool nest_is_map(const Nest *nest, Shape shape) {
    bool is_map = shape_equals(nest->extents, shape) && !nest->guard && !nest->value->has_self;
    const Index axes = index_of(shape);
    for (int axis = 0; is_map && axis < shape.rank; axis++) {
        is_map = nest->index.at[axis] == axes.at[axis];
    }
    return is_map;
}

bool nest_is_conditional(const Nest *nest) {
    const Exprs nodes = nest_nodes(nest);
    bool is_conditional = nest->guard != NULL;
    EACH(k, nodes) {
        is_conditional |= expr_predicate(nodes.items[k]) != NULL;
    }
    return is_conditional;
}

Nest nest_rewrite(const Nest *nest, ExprRewriter *rewrite, void *state) {
    Rewriting rewriting = {rewrite, state, map_borrow(nest->value->module->context)};
    Nest result = *nest;
    for (int axis = 0; axis < nest->rank; axis++) {
        result.index.at[axis] = rewrite_node(&rewriting, nest->index.at[axis]);
    }
    result.value = rewrite_node(&rewriting, nest->value);
    result.guard = nest->guard ? rewrite_node(&rewriting, nest->guard) : NULL;
    map_give_back(&rewriting.done);
    return result;
}

Nest nest_substitute(const Nest *nest, Shape extents, Index index) {
    Nest result = nest_replace_atoms(nest, axis_position, &index);
    result.extents = extents;
    return result;
}

static void collect_nodes(const Expr *expr, Map *seen, Exprs *nodes) {
    if (!expr || map_get_pointer(seen, expr)) {
        return;
    }
    map_put_pointer(seen, expr, expr);
    EACH(k, *expr) {
        collect_nodes(expr->operands[k], seen, nodes);
    }
    PUSH(seen->context, nodes, expr);
}

Exprs nest_nodes(const Nest *nest) {
    Context *context = nest->value->module->context;
    Map seen = map_borrow(context);
    Exprs nodes = {0};
    for (int axis = 0; axis < nest->rank; axis++) {
        collect_nodes(nest->index.at[axis], &seen, &nodes);
    }
    collect_nodes(nest->guard, &seen, &nodes);
    collect_nodes(nest->value, &seen, &nodes);
    nodes.items = COPY_ARRAY(context, const Expr *, nodes.items, nodes.count);
    nodes.capacity = nodes.count;
    map_give_back(&seen);
    return nodes;
}

/* Whether `position` differs wherever the axis does, whatever the other axes are. */
static bool separates(const Expr *position, const Dim *axis) {
    if (position->kind != EXPR_DIM || position->indices != axis->indices) {
        return false;
    }
    const Dim *slope = dim_coefficient(position->dim, dim_as_atom(axis));
    return slope && (slope->least > 0 || slope->most < 0);
}

unsigned nest_independent_axes(const Nest *nest) {
    const Exprs nodes = nest_nodes(nest);
    unsigned independent = 0;
    for (int axis = 0; axis < nest->extents.rank; axis++) {
        const Dim *dim = dim_axis(axis, nest->extents.dims[axis]);
        bool is_independent = dim_is_constant(dim);
        for (int place = 0; place < nest->rank && !is_independent; place++) {
            is_independent = separates(nest->index.at[place], dim);
            EACH(k, nodes) {
                is_independent &= nodes.items[k]->kind != EXPR_SELF ||
                                  nodes.items[k]->operands[place] == nest->index.at[place];
            }
        }
        independent |= (unsigned)is_independent << axis;
    }
    return independent;
}
