/* The passes, in order. */
#ifndef PASSES_PIPELINE_H
#define PASSES_PIPELINE_H

#include "ir/ir.h"

/* The level of the pass that runs under --blas, and under no -O level alone. */
enum { LEVEL_BLAS = 100 };

typedef struct Pass {
    const char *name;
    int level; /* the least -O level that runs it */
    void (*run)(Module *module);
    unsigned targets; /* a bit for each Target that runs it */
} Pass;

/* Names are unique. After the last pass, a module is ready for the code generator. */
extern const Pass pipeline[];
extern const int pipeline_length;

/* Whether a module still compiles, and means the same, without it. */
bool pass_is_optional(const Pass *pass);

/* Runs one pass, removes the dead code that it leaves, and verifies the module. */
void pass_run(const Pass *pass, Module *module);

#endif
