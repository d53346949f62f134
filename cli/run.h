/* Running a model through a cached program. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "cli/options.h"

/* Builds the model unless it is cached, runs it with these arguments, and returns its status. */
int run_model(Context *context, const Options *options, Strings arguments);

#endif
