/* The C functions that nests become. Equal ones are written once. */
#ifndef CODEGEN_C_LOOPS_H
#define CODEGEN_C_LOOPS_H

#include "codegen/c/body.h"

typedef struct LoopFunctions {
    Text definitions;
    Map names;        /* by the text of a function without its name */
    Map *identifiers; /* of the whole file */
} LoopFunctions;

/* Stands for a function's name until it is known to be new. */
#define FUNCTION_NAME "@"

/* Returns the name of the function that has this text, which it adds if it is new. */
const char *loop_define(LoopFunctions *functions, const char *text, const char *hint);
/* The parameters of the function around `body`. */
Strings loop_declarations(const Body *body, bool with_result);

/* How to call a function. It takes its parameters, and then the result unless it is a tile
 * function. A range or tile function takes them in a `struct NAME`. */
typedef struct LoopFunction {
    const char *name;
    const Body *body;
    /* For a pdrt_range_function: how many points there are to share out, how many make an item,
     * and how many run within each. NULL for a plain function. */
    const Dim *shared_points;
    int64_t grain;
    const Dim *inner_points;
    int64_t cost; /* of one innermost point, in additions */
} LoopFunction;

/* Vectors do about this many additions a cycle, with their loads and stores. */
enum { ADDITIONS_PER_CYCLE = 6 };

LoopFunction loop_function(LoopFunctions *functions, const FlatNest *flat, const char *hint);
/* A pdrt_tile_function for the rest of an epilogue. */
LoopFunction tile_function(LoopFunctions *functions, const FlatNest *flat, const char *hint);

#endif
