/* The arithmetic that a module asks for. */
#ifndef VIEWS_COST_H
#define VIEWS_COST_H

#include "ir/ir.h"

/* Operations on reals, at the sizes that ir/estimate.h guesses. A multiply-add is two, and a
 * function such as exp is one. Each block counts once, and what follows from constants is free. */
typedef struct Cost {
    double operations;
    Map by_origin; /* to a double */
    bool has_blocks;
} Cost;

/* `module` is as imported. */
Cost cost_measure(Module *module);

#endif
