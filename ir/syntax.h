/* What the printer and the parser of the text form agree on. */
#ifndef IR_SYNTAX_H
#define IR_SYNTAX_H

#include "ir/function.h"

#define TEXT_MAGIC "pdcc-ir"
enum { TEXT_VERSION = 1 };

enum { PRECEDENCE_ANY = 0, PRECEDENCE_SUM = 5, PRECEDENCE_PRODUCT = 6, PRECEDENCE_PRIMARY = 7 };

/* Operators group from the left. Every other function is written as a call. */
typedef struct Operator {
    const char *spelling;
    Function function;
    int precedence;
} Operator;

static const Operator text_operators[] = {
    {"|", FUNCTION_OR, 1},
    {"^", FUNCTION_XOR, 2},
    {"&", FUNCTION_AND, 3},
    {"==", FUNCTION_EQUAL, 4},
    {"!=", FUNCTION_NOT_EQUAL, 4},
    {"<", FUNCTION_LESS, 4},
    {"<=", FUNCTION_LESS_EQUAL, 4},
    {"+", FUNCTION_ADD, PRECEDENCE_SUM},
    {"-", FUNCTION_SUBTRACT, PRECEDENCE_SUM},
    {"*", FUNCTION_MULTIPLY, PRECEDENCE_PRODUCT},
    {"/", FUNCTION_DIVIDE, PRECEDENCE_PRODUCT},
};

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static inline bool is_word_character(char character) {
    return is_digit(character) || character == '_' || character == '.' ||
           (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

#endif
