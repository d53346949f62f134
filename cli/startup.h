/* Initial values from a startup program. */
#ifndef CLI_STARTUP_H
#define CLI_STARTUP_H

#include "cli/options.h"

/* Compiles and runs the program that --startup names. Each persistable variable of `program` that
 * it sets gets that value as its data. */
void startup_initialise(Context *context, const Options *options, SourceProgram *program);

#endif
