/* A directory of compiled files, named by the digests of what they were made from.
 *
 * Entries appear atomically, so any number of builds may share it. It is only a shortcut: where it
 * cannot be read or written, everything is simply compiled again. Entries that go unused for a
 * month are removed, and so are the least recently used beyond a gigabyte of their kind. */
#ifndef CLI_CACHE_H
#define CLI_CACHE_H

#include "support/file.h"
#include "support/hash.h"

/* The path of the entry, or NULL if there is none. */
const char *cache_find(Context *context, Digest key, const char *extension);

/* Its contents, which are empty if there is none. */
Bytes cache_read(Context *context, Digest key, const char *extension);

/* These try to make the entry: a copy of the file at `path`, or the bytes. */
void cache_store(Context *context, Digest key, const char *extension, const char *path);
void cache_write(Context *context, Digest key, const char *extension, Bytes bytes);

#endif
