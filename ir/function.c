/* The table of scalar functions, and their evaluation at build time. */
#include "ir/function.h"

#include "kernels/cpu/arithmetic.h"
#include "support/text.h"

#define REAL(name, result)                                                                         \
    static double real_##name(double left, double right) {                                         \
        (void)right;                                                                               \
        return result;                                                                             \
    }
#define INTEGER(name, result)                                                                      \
    static int64_t integer_##name(int64_t left, int64_t right) {                                   \
        (void)right;                                                                               \
        return result;                                                                             \
    }
#define BOTH(name, result) REAL(name, result) INTEGER(name, result)
#define LIBM(name) REAL(name, name(left))

/* clang-format off */
LIBM(floor) LIBM(ceil) LIBM(trunc) LIBM(round) LIBM(rint) LIBM(sqrt) LIBM(exp) LIBM(expm1) LIBM(log)
LIBM(log1p) LIBM(sin) LIBM(cos) LIBM(tan) LIBM(asin) LIBM(acos) LIBM(atan) LIBM(sinh) LIBM(cosh)
LIBM(tanh) LIBM(asinh) LIBM(acosh) LIBM(atanh) LIBM(erf) LIBM(fabs)
REAL(negate, -left)
REAL(sigmoid, 1 / (1 + exp(-left)))
REAL(add, left + right)
REAL(subtract, left - right)
REAL(multiply, (left * right))
REAL(divide, left / right)
REAL(floor_divide, floor(left / right))
INTEGER(same, left)
INTEGER(negate, pdrt_subtract(0, left))
INTEGER(abs, pdrt_abs(left))
INTEGER(not, ~left)
INTEGER(and, (left & right))
INTEGER(or, left | right)
INTEGER(xor, left ^ right)
BOTH(equal, left == right)
BOTH(not_equal, left != right)
BOTH(less, left < right)
BOTH(less_equal, left <= right)

/* From the C library; the same but exact on integers; with a float version of our own. */
#define LIBRARY(name, cost) {#name, 1, cost, false, #name "f($0)", #name "($0)", NULL, real_##name, NULL}
#define ROUNDING(name) {#name, 1, 1, false, #name "f($0)", #name "($0)", "$0", real_##name, integer_same}
#define VECTORISED(name) {#name, 1, 12, false, "pdrt_" #name "($0)", #name "($0)", NULL, real_##name, NULL}
#define ARITHMETIC(name, c, cost) {#name, 2, cost, false, c, c, "pdrt_" #name "($0, $1)", real_##name, pdrt_##name}
#define EXTREME(name) {#name, 2, 1, false, "pdrt_" #name "f($0, $1)", "pdrt_" #name "d($0, $1)", \
                       "pdrt_" #name "($0, $1)", pdrt_##name##d, pdrt_##name}
#define BITWISE(name, c) {#name, 2, 1, false, NULL, NULL, c, NULL, integer_##name}
#define COMPARISON(name, c) {#name, 2, 1, true, c, c, c, real_##name, integer_##name}

const FunctionDefinition function_table[FUNCTION_COUNT] = {
    [FUNCTION_CAST] = {"cast", 1, 1, false, "$0", "$0", "$0", NULL, NULL},
    [FUNCTION_NEGATE] = {"negate", 1, 1, false, "-$0", "-$0", "pdrt_subtract(0, $0)", real_negate, integer_negate},
    [FUNCTION_ABS] = {"abs", 1, 1, false, "fabsf($0)", "fabs($0)", "pdrt_abs($0)", real_fabs, integer_abs},
    [FUNCTION_NOT] = {"not", 1, 1, false, NULL, NULL, "~$0", NULL, integer_not},
    [FUNCTION_FLOOR] = ROUNDING(floor),
    [FUNCTION_CEIL] = ROUNDING(ceil),
    [FUNCTION_TRUNC] = ROUNDING(trunc),
    [FUNCTION_ROUND] = ROUNDING(round),
    [FUNCTION_RINT] = ROUNDING(rint),
    [FUNCTION_SQRT] = LIBRARY(sqrt, 6),
    [FUNCTION_EXP] = VECTORISED(exp),
    [FUNCTION_EXPM1] = LIBRARY(expm1, 200),
    [FUNCTION_LOG] = VECTORISED(log),
    [FUNCTION_LOG1P] = LIBRARY(log1p, 200),
    [FUNCTION_SIN] = LIBRARY(sin, 200),
    [FUNCTION_COS] = LIBRARY(cos, 200),
    [FUNCTION_TAN] = LIBRARY(tan, 200),
    [FUNCTION_ASIN] = LIBRARY(asin, 200),
    [FUNCTION_ACOS] = LIBRARY(acos, 200),
    [FUNCTION_ATAN] = LIBRARY(atan, 200),
    [FUNCTION_SINH] = LIBRARY(sinh, 200),
    [FUNCTION_COSH] = LIBRARY(cosh, 200),
    [FUNCTION_TANH] = VECTORISED(tanh),
    [FUNCTION_ASINH] = LIBRARY(asinh, 200),
    [FUNCTION_ACOSH] = LIBRARY(acosh, 200),
    [FUNCTION_ATANH] = LIBRARY(atanh, 200),
    [FUNCTION_ERF] = VECTORISED(erf),
    [FUNCTION_SIGMOID] = {"sigmoid", 1, 16, false, "pdrt_sigmoid($0)", "1 / (1 + exp(-$0))", NULL, real_sigmoid, NULL},
    [FUNCTION_ADD] = ARITHMETIC(add, "$0 + $1", 1),
    [FUNCTION_SUBTRACT] = ARITHMETIC(subtract, "$0 - $1", 1),
    [FUNCTION_MULTIPLY] = ARITHMETIC(multiply, "$0 * $1", 1),
    [FUNCTION_DIVIDE] = ARITHMETIC(divide, "$0 / $1", 6),
    [FUNCTION_FLOOR_DIVIDE] = {"floor_divide", 2, 8, false, "floorf($0 / $1)", "floor($0 / $1)",
                               "pdrt_floor_divide($0, $1)", real_floor_divide, pdrt_floor_divide},
    [FUNCTION_MODULO] = {"modulo", 2, 200, false, "(float)pdrt_real_modulo($0, $1)", "pdrt_real_modulo($0, $1)",
                         "pdrt_modulo($0, $1)", pdrt_real_modulo, pdrt_modulo},
    [FUNCTION_POWER] = {"power", 2, 200, false, "powf($0, $1)", "pow($0, $1)", "pdrt_power($0, $1)", pow, pdrt_power},
    [FUNCTION_ATAN2] = {"atan2", 2, 200, false, "atan2f($0, $1)", "atan2($0, $1)", NULL, atan2, NULL},
    [FUNCTION_MIN] = EXTREME(min),
    [FUNCTION_MAX] = EXTREME(max),
    [FUNCTION_AND] = BITWISE(and, "$0 & $1"),
    [FUNCTION_OR] = BITWISE(or, "$0 | $1"),
    [FUNCTION_XOR] = BITWISE(xor, "$0 ^ $1"),
    [FUNCTION_EQUAL] = COMPARISON(equal, "$0 == $1"),
    [FUNCTION_NOT_EQUAL] = COMPARISON(not_equal, "$0 != $1"),
    [FUNCTION_LESS] = COMPARISON(less, "$0 < $1"),
    [FUNCTION_LESS_EQUAL] = COMPARISON(less_equal, "$0 <= $1"),
    [FUNCTION_SELECT] = {"select", 3, 1, false, "$0 ? $1 : $2", "$0 ? $1 : $2", "$0 ? $1 : $2", NULL, NULL},
};
/* clang-format on */

Function function_find(const char *name) {
    int function = 0;
    while (function < FUNCTION_COUNT && !string_equals(function_table[function].name, name)) {
        function++;
    }
    return (Function)function;
}

Element function_result(Context *context, Function function, const Element *operands) {
    const FunctionDefinition *definition = &function_table[function];
    const Element element = operands[definition->arity - 1];
    if (definition->arity > 1 && operands[definition->arity - 2] != element) {
        context_fail(context, "%s takes operands of one type, not %s and %s", definition->name,
                     element_long_name(operands[definition->arity - 2]),
                     element_long_name(element));
    }
    if (function == FUNCTION_SELECT && operands[0] != ELEMENT_BOOL) {
        context_fail(context, "a condition must be bool, not %s", element_long_name(operands[0]));
    }
    if (!(element_is_float(element) ? definition->c_float : definition->c_integer)) {
        context_fail(context, "%s is not defined on %s", definition->name,
                     element_long_name(element));
    }
    return definition->is_comparison ? ELEMENT_BOOL : element;
}

static int64_t narrow_integer(int64_t integer, Element element) {
    switch (element) {
    case ELEMENT_BOOL:
        return integer != 0;
    case ELEMENT_I8:
        return (int64_t)((uint8_t)integer ^ 0x80U) - 0x80;
    case ELEMENT_U8:
        return (uint8_t)integer;
    case ELEMENT_I16:
        return (int16_t)integer;
    case ELEMENT_I32:
        return (int32_t)integer;
    default:
        return integer;
    }
}

static Scalar from_integer(int64_t integer, Element to) {
    if (element_is_float(to)) {
        return (Scalar){.real = to == ELEMENT_F32 ? (float)integer : (double)integer};
    }
    return (Scalar){.integer = narrow_integer(integer, to)};
}

static Scalar from_real(double real, Element to) {
    if (to == ELEMENT_F32 || to == ELEMENT_F64) {
        return (Scalar){.real = to == ELEMENT_F32 ? (float)real : real};
    }
    return from_integer(to == ELEMENT_BOOL ? real != 0 : pdrt_truncate(real), to);
}

void function_evaluate(Function function, Element from, Element to, int count,
                       const Scalar *const *operands, Scalar *results) {
    const FunctionDefinition *definition = &function_table[function];
    const Scalar *left = operands[0];
    const Scalar *right = operands[definition->arity - 1];
    const bool is_real = element_is_float(from);
    for (int k = 0; k < count; k++) {
        if (function == FUNCTION_SELECT) {
            results[k] = left[k].integer ? operands[1][k] : right[k];
        } else if (function == FUNCTION_CAST) {
            results[k] = is_real ? from_real(left[k].real, to) : from_integer(left[k].integer, to);
        } else if (is_real) {
            results[k] = from_real(definition->real(left[k].real, right[k].real), to);
        } else if (function == FUNCTION_NOT && from == ELEMENT_BOOL) {
            results[k].integer = !left[k].integer;
        } else {
            results[k] = from_integer(definition->integer(left[k].integer, right[k].integer), to);
        }
    }
}

bool function_reduces(Function function) {
    return function == FUNCTION_ADD || function == FUNCTION_MULTIPLY || function == FUNCTION_MIN ||
           function == FUNCTION_MAX || function == FUNCTION_AND || function == FUNCTION_OR;
}

Scalar function_identity(Function function, Element element) {
    static const int64_t greatest[ELEMENT_COUNT] = {1,         INT8_MAX,  UINT8_MAX,
                                                    INT16_MAX, INT32_MAX, INT64_MAX};
    const bool is_signed = element != ELEMENT_BOOL && element != ELEMENT_U8;
    if (function != FUNCTION_MIN && function != FUNCTION_MAX) {
        return from_integer(function == FUNCTION_AND ? -1 : function == FUNCTION_MULTIPLY, element);
    }
    if (element_is_float(element)) {
        return (Scalar){.real = function == FUNCTION_MIN ? INFINITY : -INFINITY};
    }
    return (Scalar){.integer = function == FUNCTION_MIN ? greatest[element]
                               : is_signed              ? -greatest[element] - 1
                                                        : 0};
}
