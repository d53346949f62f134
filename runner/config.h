/* PaddleRec 1.8's config.yaml, checked and resolved. Reading it touches no other file. */
#ifndef RUNNER_CONFIG_H
#define RUNNER_CONFIG_H

#include "runner/document.h"
#include "runner/slots.h"

typedef struct Dataset {
    const char *name;
    const char *place; /* of its path in the config, as "config.yaml:7" */
    const char *path;
    int64_t batch_size;
    Slots slots; /* the dense ones first, as PaddleRec feeds them */
    int64_t padding;
    int64_t shuffle_bytes; /* 0 to keep the order */
    bool drops_last;
    Digest slots_digest; /* of their names and shapes */
} Dataset;

/* A result that the logs show. */
typedef struct Metric {
    const char *name;
    const char *variable;
} Metric;

typedef VECTOR(Metric) Metrics;

typedef struct Phase {
    const char *name;
    const char *place; /* of its model */
    const char *model;
    Dataset dataset;
    int threads;
    bool shuffles_files;
    Metrics metrics; /* if the config chooses them */
} Phase;

typedef struct Saving {
    const char *path; /* NULL if there are no such saves */
    int64_t interval; /* 0 if only the last epoch is saved */
} Saving;

typedef struct Runner {
    const char *name;
    const char *place;
    bool trains;
    bool uses_gpu;
    VECTOR(Phase) phases;
    int64_t epochs;
    int64_t print_interval;
    const char *init_model_path;
    const char *dump_path;
    Saving checkpoints;
    Saving steps;
    Saving inference;
    Strings inference_feeds;
    Strings inference_fetches;
} Runner;

typedef VECTOR(int) Gpus;

typedef struct Config {
    const char *path;
    const Node *root;
    VECTOR(Runner) runners; /* those of `mode`, in its order */
    Gpus gpus;              /* of the whole job, with a process for each */
    const char *gpus_place;
    Strings warnings;
} Config;

/* `path` is for messages. Keys are checked everywhere, and values wherever `mode` uses them. */
const Config *config_parse(Context *context, const char *path, Bytes contents);

#endif
