/* Files and paths. Every failure names the path and the system's reason. */
#ifndef SUPPORT_FILE_H
#define SUPPORT_FILE_H

#include "support/vector.h"

typedef struct Bytes {
    const unsigned char *data;
    size_t size;
} Bytes;

/* The contents of a regular file, followed by a zero byte that `size` does not count. */
Bytes file_read(Context *context, const char *path);
/* Replaces `path` at once, so that nobody sees part of the contents. A path that names a device
 * or a pipe is written directly. */
void file_write(Context *context, const char *path, const void *data, size_t size);
void file_write_executable(Context *context, const char *path, const void *data, size_t size);

bool path_is_file(const char *path);
bool path_is_directory(const char *path);
const char *path_join(Context *context, const char *directory, const char *name);
/* The part after the last slash, and the part before it ("." if there is none). */
const char *path_name(const char *path);
const char *path_parent(Context *context, const char *path);

/* The names in a directory, sorted bytewise, without "." and "..". */
Strings directory_list(Context *context, const char *path);
/* Creates a directory and its missing parents. */
void directory_create(Context *context, const char *path);
/* A new directory inside `parent`. It and the files in it are removed with the context. */
const char *directory_create_temporary(Context *context, const char *parent);

/* Hears of each path before it is tested, listed or read, which is how a cache learns what a result
 * depends on. Code that opens a file by other means must test it with path_is_file first. */
typedef struct FileWatcher {
    void (*notice)(void *state, const char *path); /* may be NULL */
    void *state;
} FileWatcher;

/* Returns the watcher that it replaces. */
FileWatcher file_watch(FileWatcher next);

#endif
