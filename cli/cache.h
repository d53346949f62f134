/* A directory of compiled files, named by the digests of what they were made from.
 *
 * Entries appear atomically and never change, so any number of builds may share it. It is only a
 * shortcut: where it cannot be read or written, everything is simply compiled again. Entries
 * that go unused for a month are removed. */
#ifndef CLI_CACHE_H
#define CLI_CACHE_H

#include "support/hash.h"

/* The path of the entry, or NULL if there is none. */
const char *cache_find(Context *context, Digest key, const char *extension);

/* Tries to make a copy of the file at `path` the entry. */
void cache_store(Context *context, Digest key, const char *extension, const char *path);

#endif
