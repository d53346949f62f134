/* What the programs that `pdcc build` makes have in common: flags, a context and an exit status.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LAUNCH_H
#define PDRT_LAUNCH_H

#include "runtime/driver/command_line.h"

/* Returns false if it failed, as `error` then explains. */
typedef bool pdrt_job_function(const pdrt_command_line *command, pdrt_context *context,
                               pdrt_error *error);

/* All of main: parses its arguments, opens the model and does the job. Returns the exit status. */
int pdrt_launch(int count, char **words, pdrt_job_function *job);

/* Memory for free(), or NULL with the failure recorded. */
void *pdrt_allocate_zeroed(int64_t count, size_t item_bytes, pdrt_error *error);

/* A run's message speaks of tensors, and the user has files. `path` is NULL if there are several.
 */
void pdrt_explain_in_files(const char *path, pdrt_error *error);

#endif
