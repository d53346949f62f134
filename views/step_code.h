/* The emitted C of each step, cut from the source that `pdcc emit` would write. */
#ifndef VIEWS_STEP_CODE_H
#define VIEWS_STEP_CODE_H

#include "codegen/c/steps.h"

typedef struct StepCode {
    const char *statements;
    Strings functions; /* the generated ones that they call */
} StepCode;

/* One for each of the steps' labels. `prefix` is the model's name. */
const StepCode *step_code_cut(Context *context, const Steps *steps, const char *prefix);

#endif
