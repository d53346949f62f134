/* Flattens the subscripts of a nest, splits the axes that they divide, and merges the axes that
 * all of them step through as one. */
#include "ir/flat_nest.h"

#include "ir/estimate.h"

typedef struct Flattener {
    FlatNest *flat;
    const Shape *result; /* NULL if reads of it stay as they are */
    Map shared;          /* the values that several nodes load */
} Flattener;

static const Dim *at_origin(const Atom *atom, void *state) {
    (void)state;
    return atom->kind == ATOM_SYMBOL ? NULL : dim_constant(atom->dim->module, 0);
}

/* Where a subscript starts, if a pointer may be moved there; otherwise 0. */
static const Dim *start_of(const Expr *subscript) {
    const Dim *dim = expr_as_dim(subscript);
    const Dim *start = dim ? dim_substitute(dim, at_origin, NULL) : NULL;
    return start && start->least >= 0 ? start : dim_constant(subscript->module, 0);
}

static const FlatOperand *operand_of(Flattener *flattener, const Expr *load,
                                     const Expr *subscript) {
    FlatNest *flat = flattener->flat;
    Value *value = load->value;
    EACH(k, flat->operands) {
        if (flat->operands.items[k].value == value) {
            return &flat->operands.items[k];
        }
    }
    const bool moves = !expr_predicate(load) && !map_get_pointer(&flattener->shared, value);
    PUSH(load->module->context, &flat->operands,
         (FlatOperand){value, moves ? start_of(subscript) : dim_constant(load->module, 0),
                       value_create(load->module, value->element, SHAPE(value_count(value)))});
    return &flat->operands.items[flat->operands.count - 1];
}

static const Expr *flatten_access(const Expr *expr, void *state) {
    Flattener *flattener = state;
    if (expr->kind == EXPR_SELF && flattener->result) {
        const Expr *subscript = index_flatten(expr->module, expr_index(expr), *flattener->result);
        return expr_self(expr->module, expr->element, 1, (Index){{subscript}});
    }
    if (expr->kind != EXPR_LOAD) {
        return expr;
    }
    const Expr *subscript = index_flatten(expr->module, expr_index(expr), expr->value->shape);
    const FlatOperand *operand = operand_of(flattener, expr, subscript);
    return expr_load_if(expr_predicate(expr), operand->flat,
                        (Index){{expr_subtract(subscript, expr_dim(operand->offset))}});
}

static FlatNest flatten(const Nest *nest, const Shape *result) {
    Module *module = nest->value->module;
    FlatNest flat = {.result_offset = dim_constant(module, 0),
                     .independent_axes = nest_independent_axes(nest)};
    Flattener flattener = {&flat, result, map_borrow(module->context)};
    Map loaded = {.context = flattener.shared.context};
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        const Value *value = nodes.items[k]->value;
        if (value) {
            map_put_pointer(map_get_pointer(&loaded, value) ? &flattener.shared : &loaded, value,
                            value);
        }
    }
    flat.nest = nest_rewrite(nest, flatten_access, &flattener);
    map_give_back(&flattener.shared);
    return flat;
}

FlatNest flat_nest_of_epilogue(const Nest *nest) {
    return flatten(nest, NULL);
}

const Dim *subscript_slope(const Expr *subscript, const Dim *position) {
    if (!(subscript->indices & position->indices)) {
        return dim_constant(position->module, 0);
    }
    if (subscript->kind == EXPR_DIM) {
        return dim_coefficient(subscript->dim, dim_as_atom(position));
    }
    if (subscript->kind != EXPR_APPLY || subscript->function != FUNCTION_ADD) {
        return NULL;
    }
    const Dim *left = subscript_slope(subscript->operands[0], position);
    const Dim *right = subscript_slope(subscript->operands[1], position);
    return left && right ? dim_add(left, right) : NULL;
}

static bool can_merge(const FlatNest *flat, Exprs nodes, int outer, int inner) {
    const Dim *const *extents = flat->nest.extents.dims;
    if ((flat->independent_axes >> outer ^ flat->independent_axes >> inner) & 1U) {
        return false;
    }
    EACH(k, nodes) {
        if (nodes.items[k]->kind != EXPR_DIM) {
            continue;
        }
        const Dim *far = subscript_slope(nodes.items[k], dim_axis(outer, extents[outer]));
        const Dim *near = subscript_slope(nodes.items[k], dim_axis(inner, extents[inner]));
        if (!far || !near || far->indices != 0 || far != dim_multiply(near, extents[inner])) {
            return false;
        }
    }
    return true;
}

static void merge_axes(FlatNest *flat) {
    const Shape extents = flat->nest.extents;
    const Exprs nodes = nest_nodes(&flat->nest);
    Shape merged = {0};
    int innermost[MAX_RANK] = {0}; /* the last of the axes that each merged one stands for */
    Index index = {0};
    unsigned independent = 0;
    for (int axis = 0; axis < extents.rank; axis++) {
        index.at[axis] = expr_integer(flat->nest.value->module, 0);
        if (dim_is(extents.dims[axis], 1)) {
            continue;
        }
        const int last = merged.rank - 1;
        if (last >= 0 && can_merge(flat, nodes, innermost[last], axis)) {
            merged.dims[last] = dim_multiply(merged.dims[last], extents.dims[axis]);
        } else {
            independent |= (flat->independent_axes >> axis & 1U) << merged.rank;
            merged = shape_append(merged, extents.dims[axis]);
        }
        innermost[merged.rank - 1] = axis;
    }
    for (int axis = 0; axis < merged.rank; axis++) {
        index.at[innermost[axis]] = expr_dim(dim_axis(axis, merged.dims[axis]));
    }
    flat->nest = nest_substitute(&flat->nest, merged, index);
    flat->independent_axes = independent;
}

/* A divisor of the axis's extent by which `dim` divides the axis, or NULL. */
static const Dim *divisor_of(const Dim *dim, const Atom *axis) {
    EACH(t, *dim) {
        EACH(k, dim->terms[t]) {
            const Atom *atom = dim->terms[t].factors[k];
            if (!atom->left || !(atom->indices & axis->indices)) {
                continue;
            }
            const Dim *inner = divisor_of(atom->left, axis);
            const Dim *slope = inner ? NULL : dim_coefficient(atom->left, axis);
            if (inner ||
                (atom->kind == ATOM_FLOOR_DIVIDE && slope && dim_is(slope, 1) &&
                 atom->right->indices == 0 && atom->right->least >= 0 &&
                 atom->right != axis->extent && dim_is(dim_modulo(axis->extent, atom->right), 0))) {
                return inner ? inner : atom->right;
            }
        }
    }
    return NULL;
}

static void split_axis(FlatNest *flat, int axis, const Dim *divisor) {
    Shape extents = flat->nest.extents;
    extents.dims[axis] = dim_floor_divide(extents.dims[axis], divisor);
    extents = shape_insert(extents, axis + 1, divisor);
    const Index split = index_of(extents);
    const Expr *whole =
        expr_add(expr_multiply(split.at[axis], expr_dim(divisor)), split.at[axis + 1]);
    flat->nest =
        nest_substitute(&flat->nest, extents, index_with(index_remove(split, axis), axis, whole));
    const unsigned earlier = flat->independent_axes & ((2U << axis) - 1);
    flat->independent_axes = earlier | flat->independent_axes >> axis << (axis + 1);
}

static bool split_once(FlatNest *flat) {
    const Shape extents = flat->nest.extents;
    const Exprs nodes = nest_nodes(&flat->nest);
    for (int axis = 0; axis < extents.rank && extents.rank < MAX_RANK; axis++) {
        const Atom *atom = dim_as_atom(dim_axis(axis, extents.dims[axis]));
        for (int k = 0; atom && k < nodes.count; k++) {
            const Expr *node = nodes.items[k];
            const Dim *divisor = node->kind == EXPR_DIM ? divisor_of(node->dim, atom) : NULL;
            if (divisor) {
                split_axis(flat, axis, divisor);
                return true;
            }
        }
    }
    return false;
}

FlatNest flat_nest_create(const Nest *nest, Shape result) {
    FlatNest flat = flatten(nest, &result);
    const Expr *subscript = index_flatten(nest->value->module, flat.nest.index, result);
    if (!nest->guard && !nest->value->has_self && !subscript->has_self) {
        flat.result_offset = start_of(subscript);
    }
    flat.nest.rank = 1;
    flat.nest.index = (Index){{expr_subtract(subscript, expr_dim(flat.result_offset))}};
    int splits = 0;
    do {
        merge_axes(&flat);
    } while (splits++ < MAX_RANK && split_once(&flat));
    return flat;
}

bool flat_nest_is_regular(const FlatNest *flat) {
    const Shape extents = flat->nest.extents;
    const int last = extents.rank - 1;
    if (last < 0 || extents.dims[last]->most <= MOST_UNROLLED) {
        return true;
    }
    const Exprs nodes = nest_nodes(&flat->nest);
    EACH(k, nodes) {
        if (nodes.items[k]->kind == EXPR_DIM &&
            !subscript_slope(nodes.items[k], dim_axis(last, extents.dims[last]))) {
            return false;
        }
    }
    return true;
}

enum { TILE = 32, LINE_ELEMENTS = 8, SHORTEST_TILED = 128 };

/* The axis along which a load is contiguous while the last axis leaps between lines, or -1. */
static int crossed_axis(const Nest *nest) {
    const int last = nest->extents.rank - 1;
    const Index index = index_of(nest->extents);
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        const Expr *subscript =
            nodes.items[k]->kind == EXPR_LOAD ? nodes.items[k]->operands[0] : NULL;
        const Dim *leap = subscript ? subscript_slope(subscript, index.at[last]->dim) : NULL;
        for (int axis = 0; leap && dim_estimate(leap) >= LINE_ELEMENTS && axis < last; axis++) {
            const Dim *slope = subscript_slope(subscript, index.at[axis]->dim);
            if (slope && dim_is(slope, 1)) {
                return axis;
            }
        }
    }
    return -1;
}

void flat_nest_tile(FlatNest *flat) {
    const Shape extents = flat->nest.extents;
    const int last = extents.rank - 1;
    if (last < 1 || extents.rank == MAX_RANK || flat->nest.value->has_reduce ||
        flat->independent_axes != (1U << extents.rank) - 1 ||
        dim_estimate(extents.dims[last]) < SHORTEST_TILED || nest_is_conditional(&flat->nest)) {
        return;
    }
    const int crossed = crossed_axis(&flat->nest);
    if (crossed < 0) {
        return;
    }
    /* The other axes come first, then the tiles, the crossed axis, and the places in a tile. */
    const Dim *length = extents.dims[last];
    const Dim *tile = dim_constant(length->module, TILE);
    const Shape tiled =
        shape_join(shape_remove(shape_part(extents, 0, last), crossed),
                   SHAPE(dim_ceil_divide(length, tile), extents.dims[crossed], tile));
    const Index axes = index_of(tiled);
    const Expr *start = expr_times(axes.at[last - 1], TILE);
    const Index index = index_with(index_insert(axes, crossed, axes.at[last]), last,
                                   expr_add(start, axes.at[last + 1]));
    flat->nest = nest_substitute(&flat->nest, tiled, index);
    flat->independent_axes = (1U << tiled.rank) - 1;
    flat->last_end = dim_min(dim_subtract(length, expr_as_dim(start)), tile);
}
