/* Initial values from a startup program. */
#ifndef CLI_STARTUP_H
#define CLI_STARTUP_H

#include "cli/arrays.h"
#include "cli/options.h"

/* Compiles and runs the program that --startup names. Each persistable variable of `program` that
 * it sets gets that value as its data. */
void startup_initialise(Context *context, const Options *options, SourceProgram *program);

/* Its first and last steps, for a caller that runs the program by other means: the options to
 * compile it with, and the use of its outputs. */
Options startup_options(Context *context, const Options *options, const SourceProgram *program);
void startup_assign(Context *context, const Options *options, SourceProgram *program,
                    Arrays arrays);

#endif
