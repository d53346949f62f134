/* Where and when a planned module keeps its tensors, at the sizes that ir/estimate.h guesses. */
#ifndef VIEWS_TIMELINE_H
#define VIEWS_TIMELINE_H

#include "ir/ir.h"

typedef struct TimedBuffer {
    int first; /* the step that fills it; those that work in place keep it alive */
    int last;
    double offset; /* with the segments laid end to end */
    double bytes;
} TimedBuffer;

typedef struct Timeline {
    Ops steps; /* the loops and calls, each block's once */
    VECTOR(TimedBuffer *) buffers;
    double arena_bytes;
    double constant_bytes; /* with the weights, as packed */
    double state_bytes;    /* of the variables that training changes */
} Timeline;

Timeline timeline_create(const Module *module);

#endif
