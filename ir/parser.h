/* The state that the parts of the text form's parser share: tokens, expressions and statements. */
#ifndef IR_PARSER_H
#define IR_PARSER_H

#include "ir/ir.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NEWLINE, /* one for any run of blank lines and comments */
    TOKEN_WORD,
    TOKEN_VALUE,   /* %name */
    TOKEN_BINDING, /* $name */
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING,
    TOKEN_MARK /* punctuation or an operator */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text; /* as written; for a string, what it stands for */
    int line;
    int column;
} Token;

typedef struct Parser {
    Context *context;
    const char *path;
    const Token *token; /* the next one */
    int depth;
    Module *module;
    Map values;  /* by name */
    Map symbols; /* by name, to their Dim */
    Map places;  /* for the verifier */
    /* Within a nest: the op that has it, and its axes, counters and bindings by name. */
    const Op *nest_owner;
    Map locals;
} Parser;

/* Tokens (parse_token.c) */

/* Splits all of `text`, and makes its first token the next. */
void parser_start(Parser *parser, const char *text);
/* Makes failures that follow, the builders' too, name the token's position. Returns that place. */
const char *parser_point_at(Parser *parser, const Token *token);
_Noreturn void parser_fail(Parser *parser, const Token *token, const char *format, ...)
    PRINTF_LIKE(3);
_Noreturn void parser_fail_expecting(Parser *parser, const char *expectation);

/* Whether `token` is that word or mark. */
bool token_is(const Token *token, const char *text);
bool parser_accept(Parser *parser, const char *text);
void parser_expect(Parser *parser, const char *text);
const Token *parser_take(Parser *parser, TokenKind kind, const char *expectation);
void parser_end_line(Parser *parser);
/* Brackets each recursive rule, so that no text exhausts the stack. */
void parser_descend(Parser *parser);
void parser_ascend(Parser *parser);

/* Whether a number comes next, and whether it is a real one. */
bool parser_at_number(const Parser *parser);
bool parser_at_real(const Parser *parser);
/* A number that the element type can hold. */
Scalar parse_scalar(Parser *parser, Element element);
/* The element type of that name, or ELEMENT_COUNT. */
Element element_named(const char *name);

/* Expressions (parse_expr.c) */

Value *parse_use(Parser *parser);
const Dim *parse_dim(Parser *parser);
Shape parse_shape(Parser *parser);
/* The function of a name such as "reduce_add", or FUNCTION_COUNT. */
Function reduction_named(const char *name);
/* What follows "for". */
Nest parse_nest(Parser *parser, const Op *owner);

#endif
