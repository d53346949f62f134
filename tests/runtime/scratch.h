/* Files for tests, in a temporary working directory. */
#ifndef TESTS_RUNTIME_SCRATCH_H
#define TESTS_RUNTIME_SCRATCH_H

#include <stddef.h>

/* A group's set-up and tear-down. */
int scratch_enter(void **state);
int scratch_leave(void **state);

void scratch_write(const char *path, const void *data, size_t bytes);
/* Returns the size of a file, which is below `room`, and terminates its contents. */
size_t scratch_read(const char *path, char *contents, size_t room);
/* These return 0 once a file or a tree is gone, or all that the directory held. */
int scratch_remove(const char *path);
int scratch_clear(void);
/* The number of files in the directory. */
int scratch_count(void);

#endif
