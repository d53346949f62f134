/* Running other programs, never through a shell. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "support/vector.h"

/* The program's path, then its arguments. */
typedef VECTOR(Strings) CommandLines;

/* The value of an environment variable, or NULL if it is unset or empty. */
const char *environment_get(const char *name);

/* The command in an environment variable, with its program's path in full; no words if it is unset.
 */
Strings environment_command(Context *context, const char *name);

/* Splits at white space, as make does with $CFLAGS. `string` may be NULL. */
void words_append(Context *context, Strings *words, const char *string);

/* A new directory in $TMPDIR or /tmp, which is removed with the context. */
const char *process_scratch_directory(Context *context);

/* The path of the program that a shell would run for `name`, or NULL. */
const char *process_find_program(Context *context, const char *name);

/* Returns the program's exit status. Fails if it cannot start, or a signal ends it. */
int process_run(Context *context, Strings command);

/* Runs the commands in order, as many at once as there are cores. After one exits with a status
 * other than 0 it starts no more, and returns that one's index. Otherwise it returns -1.
 * The status line says `task`, and how far it is. */
int process_run_all(Context *context, CommandLines commands, const char *task);

#endif
