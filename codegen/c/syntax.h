/* The pieces of C that everything generated is made of: names, literals and arithmetic. */
#ifndef CODEGEN_C_SYNTAX_H
#define CODEGEN_C_SYNTAX_H

#include "ir/ir.h"

/* An identifier that resembles `hint` and is not in `taken`, to which it is added. It ends in an
 * underscore and digits, which no keyword does, nor any name in the runtime or the C library. */
const char *c_identifier(Map *taken, const char *hint);
/* `text`, made safe to stand in a comment. */
const char *c_comment_text(Context *context, const char *text);
const char *c_string(Context *context, const char *text);

/* A C expression. */
typedef struct Code {
    const char *text;
    bool is_compound; /* it needs parentheses to be an operand */
} Code;

const char *code_operand(Context *context, Code code);

Code c_constant(Context *context, Element element, Scalar constant);
/* `from` is the type of the last operand, and `to` that of the result. */
Code c_apply(Context *context, Function function, Element from, Element to, const Code *operands);

/* The variable that holds an atom. NULL has a quotient, minimum or maximum written out. */
typedef const char *AtomNamer(const Atom *atom, void *state);
Code c_dim(const Dim *dim, AtomNamer *name, void *state);
/* The same for a dimension that may not fit: a product saturates, and any other wraps around. */
Code c_large_dim(const Dim *dim, AtomNamer *name, void *state);
/* A quotient, minimum or maximum, written out. */
Code c_atom(const Atom *atom, AtomNamer *name, void *state);

#endif
