/* The values that a phase's variables start with. They are read before compiling, so that frozen
 * ones can be folded. */
#ifndef CLI_PROJECT_WEIGHTS_H
#define CLI_PROJECT_WEIGHTS_H

#include "frontend/frontend.h"
#include "runner/journal.h"

/* Whether a folder has a file for one of the program's variables, or a combined one. */
bool project_has_weights(Context *context, const SourceProgram *program, const char *folder);

/* Reads every variable, as load_persistables does. Warns if that replaces the learning rate that
 * `startup` sets, which may be NULL. */
void project_load_all(Context *context, const Journal *journal, SourceProgram *program,
                      const SourceProgram *startup, const char *path);

/* Replaces the values of the parameters and running statistics that `path` has, and says which
 * variables keep their first values. */
void project_load_weights(Context *context, const Journal *journal, SourceProgram *program,
                          const char *path);

/* Reads what the fetches need, from `path` or with NULL from beside the program. The counters of
 * metrics start from zero. */
void project_load_for_evaluation(Context *context, SourceProgram *program,
                                 const FrontendOptions *options, const char *path);

#endif
