/* A training step. Its persistable variables belong to the context, and it has two parts:
 *
 * `grad` reads the variables, and gives gradients and staged state such as statistics and counters.
 * Once those are combined across ranks and known to be finite, `apply` clips, regularises and runs
 * the optimizers. */
#ifndef FRONTEND_TRAINING_H
#define FRONTEND_TRAINING_H

#include "frontend/state.h"

/* The variables that the program may change, and what each holds as a step begins. */
typedef struct TrainedVariables {
    FlowVariables variables;
    Values values;
} TrainedVariables;

/* Whether `variable` is part of what training keeps and saves. */
bool is_kept_in_training(const FlowVariable *variable);

/* Imports the main block. With a `clip_norm` above 0, gradients are scaled to no more than that
 * global norm between the two parts. */
TrainedVariables training_import(Import *import, double clip_norm);
/* Ends the module, once it has its outputs. */
void training_commit(const Import *import, TrainedVariables trained);

#endif
