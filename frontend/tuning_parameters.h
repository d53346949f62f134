/* What fine-tuning can train in a program, and how that program differs from the one trained. */
#ifndef FRONTEND_TUNING_PARAMETERS_H
#define FRONTEND_TUNING_PARAMETERS_H

#include "frontend/source.h"

typedef struct TunedParameters {
    VECTOR(const SourceVariable *) parameters;
    Strings warnings;
} TunedParameters;

/* The saved reals that the variables in `compared` depend on, less statistics and those that a
 * shell pattern in `frozen` matches. Fails if that leaves none, or if a pattern matches none. */
TunedParameters tuning_parameters(Context *context, const SourceProgram *program, Strings compared,
                                  Strings frozen);

#endif
