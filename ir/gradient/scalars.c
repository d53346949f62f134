/* The derivatives of the scalar functions. At a kink, each takes the side that Paddle does. */
#include "ir/gradient/rules.h"

#include <math.h>

static const Expr *square(const Expr *x) {
    return expr_multiply(x, x);
}

static const Expr *one_minus(const Expr *x) {
    return expr_subtract(expr_like(x, 1), x);
}

static const Expr *reciprocal(const Expr *x) {
    return expr_divide(expr_like(x, 1), x);
}

static const Expr *reciprocal_root(const Expr *x) {
    return reciprocal(expr_unary(FUNCTION_SQRT, x));
}

static const Expr *negated(const Expr *x) {
    return expr_unary(FUNCTION_NEGATE, x);
}

/* The slope of y = f(x), for the functions whose slope may be infinite. */
static const Expr *steep_slope(Function function, const Expr *x, const Expr *y) {
    switch (function) {
    case FUNCTION_SQRT:
        return expr_divide(expr_like(y, 0.5), y);
    case FUNCTION_EXP:
        return y;
    case FUNCTION_EXPM1:
        return expr_plus(y, 1);
    case FUNCTION_LOG:
        return reciprocal(x);
    case FUNCTION_LOG1P:
        return reciprocal(expr_plus(x, 1));
    case FUNCTION_TAN:
        return expr_plus(square(y), 1);
    case FUNCTION_ASIN:
        return reciprocal_root(one_minus(square(x)));
    case FUNCTION_ACOS:
        return negated(reciprocal_root(one_minus(square(x))));
    case FUNCTION_SINH:
        return expr_unary(FUNCTION_COSH, x);
    case FUNCTION_COSH:
        return expr_unary(FUNCTION_SINH, x);
    case FUNCTION_ACOSH:
        return reciprocal_root(expr_plus(square(x), -1));
    case FUNCTION_ATANH:
        return reciprocal(one_minus(square(x)));
    default:
        return NULL;
    }
}

static const Expr *bounded_slope(Function function, const Expr *x, const Expr *y) {
    const Expr *zero = expr_like(x, 0);
    switch (function) {
    case FUNCTION_ABS:
        return expr_select(expr_less(zero, x), expr_like(x, 1),
                           expr_select(expr_less(x, zero), expr_like(x, -1), zero));
    case FUNCTION_SIN:
        return expr_unary(FUNCTION_COS, x);
    case FUNCTION_COS:
        return negated(expr_unary(FUNCTION_SIN, x));
    case FUNCTION_ATAN:
        return reciprocal(expr_plus(square(x), 1));
    case FUNCTION_TANH:
        return one_minus(square(y));
    case FUNCTION_ASINH:
        return reciprocal_root(expr_plus(square(x), 1));
    case FUNCTION_ERF:
        return expr_times(expr_unary(FUNCTION_EXP, negated(square(x))), M_2_SQRTPI);
    case FUNCTION_SIGMOID:
        return expr_multiply(y, one_minus(y));
    default:
        return NULL;
    }
}

/* An adjoint of 0 stays 0. A select computes both arms, and the one that it drops may have
 * overflowed; its slope must not turn into a NaN. */
static const Expr *unless_zero(const Expr *adjoint, const Expr *product) {
    const Expr *zero = expr_like(adjoint, 0);
    return expr_select(expr_equal(adjoint, zero), zero, product);
}

static const Expr *only_if(const Expr *condition, bool holds, const Expr *adjoint) {
    const Expr *zero = expr_like(adjoint, 0);
    return expr_select(condition, holds ? adjoint : zero, holds ? zero : adjoint);
}

static const Expr *binary_adjoint(const Expr *y, int k, const Expr *adjoint) {
    const Expr *left = y->operands[0];
    const Expr *right = y->operands[1];
    switch (y->function) {
    case FUNCTION_ADD:
        return adjoint;
    case FUNCTION_SUBTRACT:
        return k == 0 ? adjoint : negated(adjoint);
    case FUNCTION_MULTIPLY:
        return expr_multiply(adjoint, y->operands[1 - k]);
    case FUNCTION_DIVIDE: {
        const Expr *quotient =
            expr_divide(k == 0 ? adjoint : negated(expr_multiply(adjoint, y)), right);
        return right->kind == EXPR_CONSTANT ? quotient : unless_zero(adjoint, quotient);
    }
    case FUNCTION_MODULO:
        return k == 0 ? adjoint : negated(expr_multiply(adjoint, expr_floor_divide(left, right)));
    case FUNCTION_POWER: {
        const Expr *slope =
            k == 0 ? expr_multiply(right, expr_binary(FUNCTION_POWER, left, expr_plus(right, -1)))
                   : expr_multiply(y, expr_unary(FUNCTION_LOG, left));
        /* x^0 does not depend on x, nor 0^y on y. */
        slope = unless_zero(k == 0 ? right : y, slope);
        return unless_zero(adjoint, expr_multiply(adjoint, slope));
    }
    case FUNCTION_ATAN2:
        return expr_divide(expr_multiply(adjoint, k == 0 ? right : negated(left)),
                           expr_add(square(left), square(right)));
    /* By the result, so that what an activation was applied to need not be kept. */
    case FUNCTION_MIN:
        return only_if(expr_less(y, right), k == 0, adjoint);
    case FUNCTION_MAX:
        return only_if(expr_less(right, y), k == 0, adjoint);
    default:
        return NULL;
    }
}

const Expr *scalar_adjoint(const Expr *node, int k, const Expr *adjoint) {
    const Expr *operand = node->operands[k];
    if (!element_is_float(operand->element) || !element_is_float(node->element)) {
        return NULL;
    }
    if (node->function == FUNCTION_SELECT) {
        return only_if(node->operands[0], k == 1, adjoint);
    }
    if (node->count == 2) {
        return binary_adjoint(node, k, adjoint);
    }
    if (node->function == FUNCTION_CAST) {
        return expr_cast(adjoint, operand->element);
    }
    if (node->function == FUNCTION_NEGATE) {
        return negated(adjoint);
    }
    const Expr *steep = steep_slope(node->function, operand, node);
    const Expr *slope = steep ? steep : bounded_slope(node->function, operand, node);
    const Expr *product = slope ? expr_multiply(adjoint, slope) : NULL;
    return steep ? unless_zero(adjoint, product) : product;
}
