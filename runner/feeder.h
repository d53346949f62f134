/* From parsed rows to a model's inputs. */
#ifndef RUNNER_FEEDER_H
#define RUNNER_FEEDER_H

#include "runner/job.h"

typedef struct Feed Feed;

typedef struct Feeder {
    Context *context;
    Slots slots; /* the dataset's, with the widths that the inputs fix */
    const pdrt_signature *signature;
    Feed *feeds;
    pdrt_tensor *tensors;
} Feeder;

/* Fails if an input has no slot, or one that cannot fill it. */
Feeder feeder_create(Context *context, const Network *network);

/* The inputs for `count` rows from `first` on, which hold until the next call. They point into the
 * rows, unless they need converting. No rows give NULL. */
const pdrt_tensor *feeder_inputs(Feeder *feeder, const Rows *rows, int64_t first, int64_t count);

#endif
