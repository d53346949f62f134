/* Mathematical functions of one tensor, and tests for infinities and NaNs. */
#include "frontend/maths.h"

#include <math.h>

/* Functions of reals take integers as f32. */
static Value *operand_as_real(Import *import) {
    Value *x = input(import, "X");
    return element_is_float(x->element) ? x : ir_cast(x, ELEMENT_F32);
}

static void import_any_type(Import *import) {
    output(import, "Out", ir_unary((Function)import->variant, input(import, "X")));
}

static void import_real(Import *import) {
    output(import, "Out", ir_unary((Function)import->variant, operand_as_real(import)));
}

static void import_rounding(Import *import) {
    Value *x = input(import, "X");
    output(import, "Out",
           element_is_float(x->element) ? ir_unary((Function)import->variant, x) : x);
}

static void import_round(Import *import) {
    Value *x = input(import, "X");
    int64_t decimals = attribute_integer(import, "decimals", 0);
    /* Only Paddle 2 takes halves away from zero. */
    bool is_second = !saved_before(import, 2, 0) && saved_before(import, 3, 0);
    Function rounding = is_second ? FUNCTION_ROUND : FUNCTION_RINT;
    if (!element_is_float(x->element)) {
        output(import, "Out", x);
    } else if (decimals == 0) {
        output(import, "Out", ir_unary(rounding, x));
    } else {
        Value *unit = ir_like(x, pow(10, fabs((double)decimals)));
        Function forth = decimals > 0 ? FUNCTION_MULTIPLY : FUNCTION_DIVIDE;
        Function back = decimals > 0 ? FUNCTION_DIVIDE : FUNCTION_MULTIPLY;
        output(import, "Out", ir_binary(back, ir_unary(rounding, ir_binary(forth, x, unit)), unit));
    }
}

static void import_rint(Import *import) {
    output(import, "out", ir_unary(FUNCTION_RINT, real_input(import, "x", 0)));
}

/* The variant is the base. Dividing in f64 keeps the logarithms of its powers whole. */
static void import_logarithm(Import *import) {
    Value *x = operand_as_real(import);
    Value *natural = ir_unary(FUNCTION_LOG, ir_cast(x, ELEMENT_F64));
    Value *result = ir_divide(natural, ir_like(natural, log(import->variant)));
    output(import, "Out", ir_cast(result, x->element));
}

static void import_square(Import *import) {
    output(import, "Out", square_of(input(import, "X")));
}

static void import_reciprocal(Import *import) {
    output(import, "Out", reciprocal_of(operand_as_real(import)));
}

static void import_rsqrt(Import *import) {
    output(import, "Out", power_of(operand_as_real(import), -0.5));
}

static void import_sign(Import *import) {
    output(import, "Out", sign_of(input(import, "X")));
}

static void import_logit(Import *import) {
    Value *x = real_input(import, "X", 0);
    double epsilon = attribute_real(import, "eps", 1e-6);
    x = epsilon == 0 ? x : ir_clamp(x, epsilon, 1 - epsilon);
    output(import, "Out", ir_unary(FUNCTION_LOG, ir_divide(x, one_minus(x))));
}

enum { IS_FINITE, IS_INFINITE, IS_NAN };

static Value *classify(Import *import) {
    Value *x = operand_as_real(import);
    if (import->variant == IS_NAN) {
        return ir_binary(FUNCTION_NOT_EQUAL, x, x);
    }
    Function test = import->variant == IS_FINITE ? FUNCTION_LESS : FUNCTION_EQUAL;
    return ir_binary(test, ir_unary(FUNCTION_ABS, x), ir_like(x, INFINITY));
}

static void import_classify_each(Import *import) {
    output(import, "Out", classify(import));
}

/* The first ops of these names ask whether all are finite, or whether any is not. */
static void import_classify_whole(Import *import) {
    Function function = import->variant == IS_FINITE ? FUNCTION_AND : FUNCTION_OR;
    output(import, "Out", at_least_vector(reduce_whole(function, classify(import))));
}

IMPORTERS(unary) = {
    {"abs", import_any_type, FUNCTION_ABS, .lod_from = "X"},
    {"bitwise_not", import_any_type, FUNCTION_NOT, .lod_from = "X"},
    {"floor", import_rounding, FUNCTION_FLOOR, .lod_from = "X"},
    {"ceil", import_rounding, FUNCTION_CEIL, .lod_from = "X"},
    {"trunc", import_rounding, FUNCTION_TRUNC, .lod_from = "X"},
    {"round", import_round, .lod_from = "X",
     .limits =
         "Halves go to even throughout for Paddle 1, whose last few elements go away from zero."},
    {"rint", import_rint, .lod_from = "x"},
    {"sqrt", import_real, FUNCTION_SQRT, .lod_from = "X"},
    {"exp", import_real, FUNCTION_EXP, .lod_from = "X"},
    {"expm1", import_real, FUNCTION_EXPM1, .lod_from = "X"},
    {"log", import_real, FUNCTION_LOG, .lod_from = "X"},
    {"log1p", import_real, FUNCTION_LOG1P, .lod_from = "X"},
    {"log2", import_logarithm, 2, .lod_from = "X"},
    {"log10", import_logarithm, 10, .lod_from = "X"},
    {"sin", import_real, FUNCTION_SIN, .lod_from = "X"},
    {"cos", import_real, FUNCTION_COS, .lod_from = "X"},
    {"tan", import_real, FUNCTION_TAN, .lod_from = "X"},
    {"asin", import_real, FUNCTION_ASIN, .lod_from = "X"},
    {"acos", import_real, FUNCTION_ACOS, .lod_from = "X"},
    {"atan", import_real, FUNCTION_ATAN, .lod_from = "X"},
    {"sinh", import_real, FUNCTION_SINH, .lod_from = "X"},
    {"cosh", import_real, FUNCTION_COSH, .lod_from = "X"},
    {"tanh", import_real, FUNCTION_TANH, .lod_from = "X"},
    {"asinh", import_real, FUNCTION_ASINH, .lod_from = "X"},
    {"acosh", import_real, FUNCTION_ACOSH, .lod_from = "X"},
    {"atanh", import_real, FUNCTION_ATANH, .lod_from = "X"},
    {"erf", import_real, FUNCTION_ERF, .lod_from = "X"},
    {"sigmoid", import_real, FUNCTION_SIGMOID, .lod_from = "X"},
    {"square", import_square, .lod_from = "X"},
    {"reciprocal", import_reciprocal, .lod_from = "X"},
    {"rsqrt", import_rsqrt, .lod_from = "X"},
    {"sign", import_sign, .lod_from = "X"},
    {"logit", import_logit, .lod_from = "X"},
    {"isfinite_v2", import_classify_each, IS_FINITE, .lod_from = "X"},
    {"isinf_v2", import_classify_each, IS_INFINITE, .lod_from = "X"},
    {"isnan_v2", import_classify_each, IS_NAN, .lod_from = "X"},
    {"isfinite", import_classify_whole, .variant = IS_FINITE},
    {"isinf", import_classify_whole, .variant = IS_INFINITE},
    {"isnan", import_classify_whole, .variant = IS_NAN},
    {0},
};
