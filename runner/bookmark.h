/* Saving a runner's place with its networks' state, and going on from there. */
#ifndef RUNNER_BOOKMARK_H
#define RUNNER_BOOKMARK_H

#include "runner/job.h"

/* A runner that trains. */
typedef struct Training {
    Job *job;
    const Runner *runner;
    Network *networks;
    const char *start;
} Training;

/* How far it has come. Zeros are its start. */
typedef struct Bookmark {
    int64_t epoch;
    int64_t phase;
    int64_t batches; /* of that phase in that epoch */
    bool ends_pass;
    Cursor cursor;
    const char *summary; /* of the metrics after the last batch */
} Bookmark;

/* Writes the checkpoint of the bookmark's phase to `folder`. Those of other phases, which are
 * needed only for resuming, go to hidden folders beside it. */
void bookmark_save(Context *context, const Training *training, const Bookmark *bookmark,
                   const char *folder);

/* The newest checkpoint under the runner's paths, or NULL. */
const char *bookmark_find_latest(Context *context, const Runner *runner);

/* Restores every network. Fails if the job that saved it had other settings, and names one. */
Bookmark bookmark_load(Context *context, const Training *training, const char *folder);

#endif
