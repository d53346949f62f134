/* The runners of a PaddleRec project, over models that have been compiled. */
#ifndef RUNNER_JOB_H
#define RUNNER_JOB_H

#include "runner/config.h"
#include "runner/engine.h"
#include "runner/journal.h"
#include "runner/lines.h"
#include "runner/summary.h"

typedef struct Job {
    Journal journal;
    pdrt_collective ranks;
    int64_t seed;
    bool resumes;
} Job;

/* A phase, with all that running it takes. */
typedef struct Network {
    const Phase *phase;
    DataFiles data;
    bool has_checked_slots; /* against the data, which is done once */
    Strings feeds;          /* the input for each slot of the dataset */
    Metrics metrics;
    Summaries summaries;
    Digest identity; /* of the model and its hyper-parameters */
    Engine *engine;

    /* If inference models are saved. */
    Bytes inference_program;
    Strings inference_variables;
} Network;

/* Runs a runner of the class `train`, with a network for each phase. `start` says where their
 * first values came from, which a resumed job must say again. */
void job_train(Context *context, Job *job, const Runner *runner, Network *networks,
               const char *start);

/* The folders under init_model_path that a runner of the class `infer` evaluates, in order. */
Strings job_list_evaluated(Context *context, const Runner *runner);
/* Evaluates one of them, with the network that holds its weights. */
void job_infer(Context *context, Job *job, const Runner *runner, Network *network,
               const char *folder);

#endif
