/* One pass of a network over its data, with the log of each batch and of the whole. */
#ifndef RUNNER_SWEEP_H
#define RUNNER_SWEEP_H

#include "runner/job.h"

typedef struct Sweep Sweep;

struct Sweep {
    Job *job;
    const Runner *runner;
    Network *network;
    int64_t epoch;         /* when training */
    const char *evaluated; /* otherwise: the name of the folder */

    /* How far it is. A resumed one starts with these. */
    int64_t batches;
    Cursor cursor;
    const char *resumed_summary;

    /* When training: what remains after this pass, in passes like it. */
    double later_passes;
    /* Is called after each batch that is to be saved. */
    void (*save_step)(Context *context, const Sweep *sweep);
    void *owner;
};

void sweep_run(Context *context, Sweep *sweep);

#endif
