/* A training program written as pdcc would generate it, for testing the runtime.
 *
 * Inputs: x float32[?], and ids int64[?], each of which must be below 8. The loss is the mean of x.
 * It has a variable of each role, a dense gradient that ranks add up in slices, and a sparse one.
 * An x of 1e30 has finite gradients, but makes the update overflow. */
#ifndef TESTS_RUNTIME_SAMPLE_TRAINER_H
#define TESTS_RUNTIME_SAMPLE_TRAINER_H

#include "runtime/train/train.h"

enum { DENSE_COUNT = 5000, TABLE_ROWS = 8 };

/* All of a trainer's state, without padding. */
typedef struct Snapshot {
    float dense[DENSE_COUNT];
    float table[TABLE_ROWS][2];
    float velocity[2];
    int64_t seen;
    pdrt_progress progress;
} Snapshot;

Snapshot snapshot_of(const pdrt_context *context);

typedef struct Batch {
    float x[16];
    int64_t ids[16];
    pdrt_tensor inputs[2];
} Batch;

/* The examples from `first` up to `end` of a fixed series. The result points into `batch`. */
const pdrt_tensor *batch_fill(Batch *batch, int first, int end);

#endif
