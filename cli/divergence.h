/* Finding where a model first departs from a recording of Paddle's intermediate variables. */
#ifndef CLI_DIVERGENCE_H
#define CLI_DIVERGENCE_H

#include "cli/arrays.h"

typedef struct Recording Recording;

/* NULL unless some of `expected` are intermediate variables of the model. */
Recording *recording_open(Context *context, const Options *options, Arrays expected);
/* Whether an array of that name is a variable of the saved program, or the LoD of one. */
bool recording_has_variable(const Recording *recording, const char *name);

/* Compares the variables, given the outputs of an ordinary run. If any differ, it prints the first
 * op that is wrong and the pass that makes it so. */
bool recording_diverges(Recording *recording, Arrays outputs);

#endif
