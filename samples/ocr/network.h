/* The three compiled models behind one interface. Each has its own types, by its prefix. */
#ifndef OCR_NETWORK_H
#define OCR_NETWORK_H

#include "failure.h"

/* A model's first output. It holds until the context's next run. */
typedef struct Output {
    const float *values;
    int shape[4];
} Output;

typedef struct Network {
    /* The one height of image that the model was compiled for, or the least. */
    int (*height)(void);
    /* Likewise its width. */
    int (*width)(void);
    void *(*open)(Failure *failure);
    void (*close)(void *model);
    void *(*create_context)(const void *model, int threads, Failure *failure);
    void (*destroy_context)(void *context);
    /* Runs on [1, 3, height, width]. The output must be of float32, and have this rank. */
    bool (*run)(void *context, const float *values, int width, int height, int rank, Output *output,
                Failure *failure);
} Network;

extern const Network detector_network, classifier_network, recogniser_network;

#endif
