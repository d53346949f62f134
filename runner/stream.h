/* The bytes of one data file, inflated if it is gzipped. */
#ifndef RUNNER_STREAM_H
#define RUNNER_STREAM_H

#include "support/context.h"

typedef struct Stream Stream;

/* It serves one file after another. What it has open is closed with the context. */
Stream *stream_create(Context *context);
/* Starts on a file, after `offset` bytes of its text. */
void stream_open(Stream *stream, const char *path, int64_t offset);
/* Gives fewer bytes than asked only at the end, or before a problem. */
size_t stream_read(Stream *stream, char *buffer, size_t capacity);
/* Why the file could be read no further, or NULL. */
const char *stream_problem(const Stream *stream);
/* Stored bytes for each of the text, so far. */
double stream_compression(const Stream *stream);

#endif
