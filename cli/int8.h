/* What --int8, --calibrate and --int8-io do to a module. */
#ifndef CLI_INT8_H
#define CLI_INT8_H

#include "cli/options.h"

/* Takes a module as imported, and leaves one that the pipeline turns into integer layers. */
void int8_prepare(Module *module, const Options *options);

#endif
