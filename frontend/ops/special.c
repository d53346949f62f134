/* Special functions, from series in f64. libm lacks most, and its lgamma writes to a global. */
#include "frontend/maths.h"

#include <math.h>

static const double PI = 3.14159265358979323846;

/* The asymptotic series are exact enough from this far on. */
enum { SHIFT = 10, TERMS = 5 };

static const Expr *inverse_of(const Expr *x) {
    return expr_divide(expr_like(x, 1), x);
}

static const Expr *log_of(const Expr *x) {
    return expr_unary(FUNCTION_LOG, x);
}

static const Expr *magnitude_of(const Expr *x) {
    return expr_unary(FUNCTION_ABS, x);
}

/* The sum of coefficients[k] / x^(2k). */
static const Expr *even_series(const Expr *x, const double coefficients[TERMS]) {
    const Expr *step = inverse_of(expr_multiply(x, x));
    const Expr *sum = expr_like(x, coefficients[TERMS - 1]);
    for (int k = TERMS - 2; k >= 0; k--) {
        sum = expr_plus(expr_multiply(sum, step), coefficients[k]);
    }
    return sum;
}

static const Expr *is_negative(const Expr *x) {
    return expr_less(x, expr_like(x, 0));
}

/* Below 0, the gamma functions follow from their values at 1 - x. */
static const Expr *reflected(const Expr *x) {
    return expr_select(is_negative(x), expr_subtract(expr_like(x, 1), x), x);
}

/* pi * x, less whole half turns, so that it is exactly 0 at the poles. */
static const Expr *reduced_angle(const Expr *x) {
    return expr_times(expr_subtract(x, expr_unary(FUNCTION_RINT, x)), PI);
}

static const Expr *log_gamma(const Expr *x) {
    static const double stirling[TERMS] = {1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188};
    const Expr *near = reflected(x);
    const Expr *far = expr_plus(near, SHIFT);
    const Expr *value = expr_subtract(expr_multiply(expr_plus(far, -0.5), log_of(far)), far);
    value =
        expr_add(expr_plus(value, log(2 * PI) / 2), expr_divide(even_series(far, stirling), far));
    for (int k = 0; k < SHIFT; k++) {
        value = expr_subtract(value, log_of(expr_plus(near, k)));
    }
    const Expr *sine = magnitude_of(expr_unary(FUNCTION_SIN, reduced_angle(x)));
    const Expr *mirrored = expr_subtract(log_of(expr_times(inverse_of(sine), PI)), value);
    const Expr *infinity = expr_like(x, INFINITY);
    return expr_select(expr_equal(magnitude_of(x), infinity), infinity,
                       expr_select(is_negative(x), mirrored, value));
}

static const Expr *digamma(const Expr *x) {
    static const double series[TERMS] = {1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132};
    const Expr *near = reflected(x);
    const Expr *far = expr_plus(near, SHIFT);
    const Expr *tail = expr_plus(expr_divide(even_series(far, series), far), 0.5);
    const Expr *value = expr_subtract(log_of(far), expr_divide(tail, far));
    for (int k = 0; k < SHIFT; k++) {
        value = expr_subtract(value, inverse_of(expr_plus(near, k)));
    }
    const Expr *angle = reduced_angle(x);
    const Expr *cotangent = inverse_of(expr_unary(FUNCTION_TAN, angle));
    value = expr_select(is_negative(x), expr_subtract(value, expr_times(cotangent, PI)), value);
    const Expr *is_pole = expr_and(is_negative(x), expr_equal(angle, expr_like(x, 0)));
    return expr_select(is_pole, expr_like(x, NAN), value);
}

/* Winitzki's estimate, refined by Newton's method. */
static const Expr *inverse_erf(const Expr *y) {
    enum { REFINEMENTS = 3 };
    const double fitted = 0.147;
    const Expr *size = magnitude_of(y);
    const Expr *logarithm = expr_unary(FUNCTION_LOG1P, expr_times(expr_multiply(y, y), -1));
    const Expr *middle = expr_plus(expr_times(logarithm, 0.5), 2 / (PI * fitted));
    const Expr *radicand =
        expr_subtract(expr_multiply(middle, middle), expr_times(logarithm, 1 / fitted));
    const Expr *x = expr_unary(
        FUNCTION_SQRT, magnitude_of(expr_subtract(expr_unary(FUNCTION_SQRT, radicand), middle)));
    for (int k = 0; k < REFINEMENTS; k++) {
        const Expr *error = expr_subtract(expr_unary(FUNCTION_ERF, x), size);
        const Expr *flatness = expr_unary(FUNCTION_EXP, expr_multiply(x, x));
        x = expr_subtract(x, expr_times(expr_multiply(error, flatness), sqrt(PI) / 2));
    }
    x = expr_select(expr_equal(size, expr_like(y, 1)), expr_like(y, INFINITY), x);
    return expr_select(is_negative(y), expr_unary(FUNCTION_NEGATE, x), x);
}

static Value *applied(const Expr *(*function)(const Expr *), Value *x) {
    const Expr *wide = expr_cast(expr_load(x, index_of(x->shape)), ELEMENT_F64);
    return ir_generate(x->shape, expr_cast(function(wide), x->element));
}

static void import_lgamma(Import *import) {
    output(import, "Out", applied(log_gamma, real_input(import, "X", 0)));
}

static void import_digamma(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *y = applied(digamma, x);
    if (saved_before(import, 3, 0)) {
        y = ir_select(ir_equal(x, ir_like(x, 0)), ir_like(y, NAN), y);
    }
    output(import, "Out", y);
}

static void import_erfinv(Import *import) {
    output(import, "Out", applied(inverse_erf, real_input(import, "X", 0)));
}

IMPORTERS(special) = {
    {"lgamma", import_lgamma, .lod_from = "X"},
    {"digamma", import_digamma, .lod_from = "X"},
    {"erfinv", import_erfinv, .lod_from = "X"},
    {0},
};
