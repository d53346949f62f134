/* The file of runner_result_dump_path: a JSON list, with each batch's metrics by their variables.
 */
#ifndef RUNNER_DUMP_H
#define RUNNER_DUMP_H

#include "runner/job.h"

typedef struct Dump Dump;

/* Nothing appears at `path` unless the dump is finished before the context ends. */
Dump *dump_start(Context *context, const char *path);
/* Adds the results of the network's latest step. */
void dump_add(Dump *dump, const Network *network);
/* Returns the path. */
const char *dump_finish(Dump *dump);

#endif
