/* The statements of a generated loop function. */
#ifndef CODEGEN_C_BODY_H
#define CODEGEN_C_BODY_H

#include "codegen/c/syntax.h"
#include "ir/flat_nest.h"
#include "support/text.h"

typedef struct Scope Scope;

/* What a function takes: an operand as `x0`, `x1`, ..., or an atom as `d0`, `d1`, ... */
typedef struct Parameter {
    const char *name;
    const FlatOperand *operand;
    const Atom *atom;
} Parameter;

/* Parameters are named as they are met, so that equal work gives equal text. */
typedef struct Body {
    Context *context;
    const FlatNest *flat;
    VECTOR(Parameter) parameters;
    const char *tile_element; /* in an epilogue, the C for the element in hand */
    bool is_for_device;       /* rather than for a C compiler to vectorise */
    Scope *scope;             /* the innermost open one */
    Map users;                /* how many nodes use each node */
    Map names;                /* of parameters and counters */
    int pointer_count;
    int size_count;
    int variable_count;
} Body;

Body *body_create(const FlatNest *flat);
/* Closes every scope, and returns the statements. */
const char *body_finish(Body *body);

/* Adds a line to the innermost scope. */
void body_line(Body *body, const char *format, ...) PRINTF_LIKE(2);
/* Opens the loop of an axis. What does not depend on that axis is computed before it. `pragma`
 * may be NULL. */
void body_open_axis(Body *body, int axis, const char *pragma, const char *first, const char *end);
/* Opens a block that may not run at all, so nothing is moved out of it. */
void body_open(Body *body, const char *header);

Code body_dim(Body *body, const Dim *dim);
Code body_expr(Body *body, const Expr *expr);

/* Computes a reduction here, with its terms shared among the members of `crew`, a pdrt_crew. */
void body_reduce_in_crew(Body *body, const Expr *reduction);

/* The reductions that are best run on a strip of the last axis at once, as their loads are
 * adjacent along it. */
Exprs body_strip_reductions(const Body *body);
/* Opens a loop over strips of the last axis, runs those reductions, and opens the axis's own loop
 * within the strip. */
void body_open_strips(Body *body, Exprs reductions, const char *first, const char *end);

#endif
