/* Paths and whole files, for what training saves.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FILES_H
#define PDRT_FILES_H

#include "runtime/core/api.h"

#define PDRT_PATH_BYTES 4096

typedef struct pdrt_bytes {
    const void *data;
    size_t size;
} pdrt_bytes;

/* These return 0 or an error number. */

/* Refuses a name that would leave the directory. */
int pdrt_path_join(char path[PDRT_PATH_BYTES], const char *directory, const char *name);
int pdrt_create_parents(const char *path);
/* Writes the parts in turn to a file that appears whole or not at all. */
int pdrt_file_write(const char *directory, const char *name, int count, const pdrt_bytes *parts);

/* Records "ACTION DIRECTORY/NAME: what the number means". `name` may be NULL. */
pdrt_status pdrt_file_failure(pdrt_error *error, const char *action, const char *directory,
                              const char *name, int number);
/* Records PDRT_BAD_WEIGHTS, with "DIRECTORY/NAME" and the problem. `name` may be NULL. */
pdrt_status pdrt_file_reject(pdrt_error *error, const char *directory, const char *name,
                             const char *problem, const int64_t *values);

#endif
