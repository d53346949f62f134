/* Batches of a dataset, which a thread parses ahead of their use. */
#ifndef RUNNER_BATCHES_H
#define RUNNER_BATCHES_H

#include "runner/config.h"
#include "runner/lines.h"

/* Every rank walks all the lines, and parses its own run of each batch's. */
typedef struct BatchOptions {
    const Dataset *dataset;
    Slots slots; /* the dataset's, with any widths that the model fixes */
    const DataFiles *data;
    Order order;
    Cursor start;
    int rank;
    int rank_count;
    bool warns; /* of slots that only the config has, or only the data */
} BatchOptions;

typedef struct Batch {
    Rows rows;              /* this rank's */
    VECTOR(Origin) origins; /* of those */
    int64_t size;           /* over all ranks; 0 at the end of the pass */
    Origin first;           /* of those */
    Cursor next;
    double fraction; /* of the pass, with this batch */
    Strings warnings;
} Batch;

typedef struct Batches Batches;

/* The thread ends with the context. */
Batches *batches_open(Context *context, BatchOptions options);

/* The batch holds until the next call. A bad line fails the call that would have given it. */
const Batch *batches_next(Batches *batches);

#endif
