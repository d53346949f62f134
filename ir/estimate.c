/* Evaluates dimensions at typical values of their symbols, and weighs nests. */
#include "ir/estimate.h"

#include <math.h>

enum { TYPICAL_EXTENT = 224, TYPICAL_ROWS = 32, TYPICAL_SEGMENT = 16 };

static void note_input(Module *module, const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        const Dim *dim = shape->dims[axis];
        if (dim->count == 1) {
            const double extent = axis > 0 ? TYPICAL_EXTENT : shape->rank > 2 ? 1 : TYPICAL_ROWS;
            double *typical = NEW(module->context, double);
            *typical = ceil(extent / (double)dim->terms[0].coefficient);
            map_put_pointer(&module->typical_extents, dim->terms[0].factors[0], typical);
        }
    }
}

static double symbol_estimate(const Atom *symbol) {
    Module *module = symbol->dim->module;
    while (module->estimated_inputs < module->inputs.count) {
        note_input(module, &module->inputs.items[module->estimated_inputs++].value->shape);
    }
    const double *typical = map_get_pointer(&module->typical_extents, symbol);
    return fmin(fmax(typical ? *typical : TYPICAL_ROWS, (double)symbol->least),
                (double)symbol->most);
}

static double atom_estimate(const Atom *atom) {
    if (!atom->left) {
        return atom->kind == ATOM_SYMBOL ? symbol_estimate(atom) : 0;
    }
    const double left = dim_estimate(atom->left);
    const double right = dim_estimate(atom->right);
    if (atom->kind == ATOM_FLOOR_DIVIDE) {
        return right == 0 ? 0 : floor(left / right);
    }
    return atom->kind == ATOM_MIN ? fmin(left, right) : fmax(left, right);
}

double dim_estimate(const Dim *dim) {
    double sum = (double)dim->constant;
    EACH(t, *dim) {
        double product = (double)dim->terms[t].coefficient;
        EACH(k, dim->terms[t]) {
            product *= atom_estimate(dim->terms[t].factors[k]);
        }
        sum += product;
    }
    return sum;
}

double shape_estimate(Shape shape) {
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        count *= fmax(dim_estimate(shape.dims[axis]), 1);
    }
    return count;
}

double points_estimate(Shape extents, const Expr *expr) {
    while (extents.rank > 0 && !(expr->indices >> (extents.rank - 1) & 1U)) {
        extents.rank--;
    }
    return shape_estimate(extents);
}

/* `seen` holds the nodes that have been paid for. A reduction outside all others runs once for all
 * points of the later axes of `extents`, which is otherwise NULL. */
static double expr_cost(const Expr *expr, const Shape *extents, Map *seen) {
    if (!expr || map_get_pointer(seen, expr)) {
        return 0;
    }
    map_put_pointer(seen, expr, expr);
    if (expr->kind == EXPR_REDUCE) {
        const Dim *extent = dim_as_atom(expr->dim)->extent;
        const double trips = extent ? fmax(dim_estimate(extent), 1) : TYPICAL_SEGMENT;
        const double sharers =
            extents ? shape_estimate(*extents) / points_estimate(*extents, expr) : 1;
        return trips * (1 + expr_cost(expr->operands[2], NULL, seen)) / sharers;
    }
    double cost = expr->kind == EXPR_APPLY ? function_table[expr->function].cost
                                           : expr->kind == EXPR_LOAD || expr->kind == EXPR_SELF;
    EACH(k, *expr) {
        cost += expr_cost(expr->operands[k], extents, seen);
    }
    return cost;
}

double nest_cost(const Nest *nest) {
    Map seen = map_borrow(nest->value->module->context);
    const double cost = expr_cost(nest->value, &nest->extents, &seen) +
                        expr_cost(nest->guard, &nest->extents, &seen);
    map_give_back(&seen);
    return cost;
}
