/* Runs a recurrent cell over a batch of sequences.
 *
 * Each thread steps several sequences together, so that they share one pass over the weights, and
 * gives the place of one that ends to the next. What a sequence yields does not depend on the
 * others.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_RECURRENCE_H
#define PDRT_RECURRENCE_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

/* Position p of sequence s is row starts[s] + p * stride. */
typedef struct pdrt_walk {
    int64_t rows;
    int64_t sequences;
    int64_t stride;
    int64_t directions; /* 1 or 2; the second runs against the first */
    int64_t reverse;    /* whether the first runs from the end */
} pdrt_walk;

/* The hidden state, or an LSTM's cell. */
typedef struct pdrt_state {
    int64_t size;         /* 0 if the cell has no such state */
    const float *initial; /* [directions, sequences, size] */
    float *history;       /* [rows, directions, size]; zero in rows of no sequence; or NULL */
    float *final;         /* [directions, sequences, size] */
} pdrt_state;

enum { PDRT_HIDDEN, PDRT_CELL, PDRT_STATES };
enum { PDRT_MAX_LIVE = 24 };

/* The sequences that take a step together. */
typedef struct pdrt_live {
    int64_t count;
    int64_t direction;
    pdrt_context *context; /* if the other threads are free to share its products; or NULL */
    const float *inputs[PDRT_MAX_LIVE]; /* [gates] each */
    float *states[PDRT_STATES];         /* [count, size] each, to update in place */
    float *scratch;                     /* [count, gates], then [count, the larger size] */
} pdrt_live;

typedef struct pdrt_recurrence {
    pdrt_walk walk;
    const int64_t *starts;
    const int64_t *lengths;
    int64_t gates;
    const float *input; /* [rows, directions, gates] */
    pdrt_state states[PDRT_STATES];
    void (*step)(const void *cell, const pdrt_live *live);
    const void *cell;
    int64_t more_scratch; /* for each live sequence, beyond what pdrt_live promises */
} pdrt_recurrence;

#define pdrt_recur PDRT_ISA_NAME(pdrt_recur)
pdrt_status pdrt_recur(pdrt_context *context, const pdrt_recurrence *recurrence);

#endif
