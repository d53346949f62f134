/* What a model costs to run, as far as that can be told. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "cli/options.h"
#include "views/cost.h"
#include "views/timeline.h"

typedef struct Measures {
    /* Why the model cannot be compiled, unsupported ops aside; or NULL. */
    const char *problem;
    const Module *module; /* NULL if there is no cost */
    Cost cost;
    bool has_memory;
    Timeline memory;
} Measures;

/* The module, with stand-ins for unsupported ops and absent weights; or NULL. `problem` is set if
 * anything but unsupported ops stood in the way. Neither function fails. */
Module *measure_load(Context *context, const Options *options, const char **problem);
Measures measure_model(Context *context, const Options *options);

#endif
