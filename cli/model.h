/* From the MODEL of a command line to a module, and on to a package. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "cli/options.h"
#include "codegen/package.h"
#include "passes/pipeline.h"

/* Whether MODEL is a file in the IR's text form rather than a saved program. */
bool model_is_text(Context *context, const Options *options);

/* The module before any pass. */
Module *model_load(Context *context, const Options *options);

bool model_needs_pass(const Options *options, const Pass *pass);

/* Runs those that a module needs. */
void model_run_passes(Module *module, const Options *options);
/* Runs the passes, and generates the output. Firmware comes behind the hosted API. */
Package *model_finish(Module *module, const Options *options, Isa isa, bool with_driver);
/* Loads it first. */
Package *model_compile(Context *context, const Options *options, Isa isa, bool with_driver);

#endif
