/* The integer op for one float op, with its weights rounded and its multipliers worked out. */
#ifndef PASSES_INTEGER_LAYERS_H
#define PASSES_INTEGER_LAYERS_H

#include "passes/integer_roles.h"

/* A grid whose numbers are known. */
typedef struct Levels {
    double scale;
    int zero;
    int low;
    int high;
} Levels;

/* Returns false if the grid is computed at run time, or makes no sense. */
bool grid_read(IntGrid grid, Levels *levels);
/* As weights, which take their names from `name`. That may be NULL. */
IntGrid grid_create(Module *module, const char *name, Levels levels);

/* What one level of a filter stands for, or NaN if a weight is not finite. Weights that were
 * quantised before, perhaps by tensor or to fewer bits, and then scaled by a batch norm, are
 * multiples of some step: they stay exact. */
double filter_step(const float *row, int64_t depth);

/* Each returns the op's result as levels on `output`. It returns NULL, having built nothing, unless
 * the op's sources are dequantized and the ratio of the scales is one that integers can apply. */

/* `op` is a layer or its bias. With no `output`, the result is the reals. */
Value *integer_layer(const Op *op, const Levels *output);
Value *integer_sum(const Op *op, const Levels *output);
Value *integer_average(const Op *op, const Levels *output);

#endif
