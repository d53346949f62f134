/* The scalar functions, which elementwise ops and the expressions of loops share.
 *
 * Every function is total. Integers wrap around, an integer divided by 0 is 0, and a cast to an
 * integer of a NaN or of a real beyond 64 bits gives what x86 does: the least int64, wrapped. */
#ifndef IR_FUNCTION_H
#define IR_FUNCTION_H

#include "support/element.h"

typedef enum Function {
    FUNCTION_CAST,
    FUNCTION_NEGATE,
    FUNCTION_ABS,
    FUNCTION_NOT, /* logical on bool and bitwise on integers, as are AND, OR and XOR */
    FUNCTION_FLOOR,
    FUNCTION_CEIL,
    FUNCTION_TRUNC,
    FUNCTION_ROUND, /* halves go away from zero */
    FUNCTION_RINT,  /* halves go to the even neighbour */
    FUNCTION_SQRT,
    FUNCTION_EXP,
    FUNCTION_EXPM1,
    FUNCTION_LOG,
    FUNCTION_LOG1P,
    FUNCTION_SIN,
    FUNCTION_COS,
    FUNCTION_TAN,
    FUNCTION_ASIN,
    FUNCTION_ACOS,
    FUNCTION_ATAN,
    FUNCTION_SINH,
    FUNCTION_COSH,
    FUNCTION_TANH,
    FUNCTION_ASINH,
    FUNCTION_ACOSH,
    FUNCTION_ATANH,
    FUNCTION_ERF,
    FUNCTION_SIGMOID,
    FUNCTION_ADD,
    FUNCTION_SUBTRACT,
    FUNCTION_MULTIPLY,
    FUNCTION_DIVIDE, /* integers round towards zero */
    FUNCTION_FLOOR_DIVIDE,
    FUNCTION_MODULO, /* has the sign of the divisor */
    FUNCTION_POWER,
    FUNCTION_ATAN2,
    FUNCTION_MIN, /* right < left ? right : left, so a NaN on the left stays */
    FUNCTION_MAX, /* left < right ? right : left */
    FUNCTION_AND,
    FUNCTION_OR,
    FUNCTION_XOR,
    FUNCTION_EQUAL,
    FUNCTION_NOT_EQUAL,
    FUNCTION_LESS,
    FUNCTION_LESS_EQUAL,
    FUNCTION_SELECT, /* a bool, the value if true, the value if false */
    FUNCTION_COUNT
} Function;

typedef struct FunctionDefinition {
    const char *name;
    int arity;
    int cost; /* roughly, in additions */
    bool is_comparison;
    /* C for each kind of operand, with $0, $1 and $2 for the operands. NULL where the function
     * takes no such operands. */
    const char *c_float;
    const char *c_double;
    const char *c_integer;
    double (*real)(double left, double right);
    int64_t (*integer)(int64_t left, int64_t right);
} FunctionDefinition;

extern const FunctionDefinition function_table[FUNCTION_COUNT];

/* The function of that name, or FUNCTION_COUNT. */
Function function_find(const char *name);
/* The element type of the result, for any function but a cast. Fails on unsuitable operands. */
Element function_result(Context *context, Function function, const Element *operands);

/* Applies a function to `count` items of each operand. `from` is the type of the last operand,
 * and `to` that of the result. */
void function_evaluate(Function function, Element from, Element to, int count,
                       const Scalar *const *operands, Scalar *results);

/* Reductions use ADD, MULTIPLY, MIN, MAX, AND or OR. Under MIN and MAX, any NaN gives a NaN. */
bool function_reduces(Function function);
/* What a reduction of nothing gives. */
Scalar function_identity(Function function, Element element);

#endif
