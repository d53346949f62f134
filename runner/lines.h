/* One pass over the lines of a dataset's files, plain or gzipped, in order or shuffled.
 *
 * A shuffle takes as many lines as its buffer holds, and gives them in a random order. So a cursor
 * of a few numbers is all that it takes to go on exactly. */
#ifndef RUNNER_LINES_H
#define RUNNER_LINES_H

#include "support/hash.h"
#include "support/vector.h"

typedef struct DataFile {
    const char *path;
    int64_t bytes;
} DataFile;

typedef struct DataFiles {
    VECTOR(DataFile) files;
    int64_t bytes;
    Digest digest; /* of their sizes, and their names within the dataset */
} DataFiles;

/* The file at `path`, or all that lie under it and are not hidden, sorted by path. */
DataFiles data_files_list(Context *context, const char *path);

/* A place in a pass. Zeros are its start. */
typedef struct Cursor {
    int64_t file;   /* in the pass's order */
    int64_t offset; /* in its text */
    int64_t line;   /* those before the offset */
    int64_t taken;  /* from the shuffled lines that start there */
} Cursor;

typedef struct Order {
    bool shuffles_files;
    int64_t shuffle_bytes; /* 0 to keep the lines in order */
    uint64_t seed;
    int64_t epoch;
} Order;

typedef struct Origin {
    const char *path;
    int64_t line; /* from 1 */
} Origin;

typedef struct Line {
    const char *text; /* holds until the next line is read */
    size_t length;
    Origin origin;
} Line;

typedef struct Lines Lines;

/* What it opens is closed with the context. */
Lines *lines_open(Context *context, const DataFiles *data, Order order, Cursor start);
/* Passes over blank lines. Returns false at the end. */
bool lines_next(Lines *lines, Line *line);
/* Where the next line is. */
Cursor lines_cursor(const Lines *lines);
/* About how much of the pass has been given, from 0 to 1. */
double lines_fraction(const Lines *lines);

#endif
