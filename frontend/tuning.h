/* Fine-tuning: making a training program of one that was saved for inference. */
#ifndef FRONTEND_TUNING_H
#define FRONTEND_TUNING_H

#include "frontend/source.h"

#define TUNING_OPTIMIZERS "sgd|momentum|adagrad|adam|adamw"

/* The flags, each as the user typed its value. Strings are NULL where their flag is absent. */
typedef struct TuningOptions {
    const char *loss; /* --loss KIND[=VAR] */
    const char *label;
    const char *optimizer;
    double learning_rate; /* 0 for the optimizer's usual one */
    Strings frozen;       /* --freeze PATTERN */
} TuningOptions;

/* Fails on flags that are wrong usage, whatever the model. */
void tuning_check_options(Context *context, const TuningOptions *options);

/* Appends a loss, its gradients and an optimizer to a program whose weights have been read, and
 * makes the loss its one fetch. Returns warnings about what export has taken out of it. */
Strings tuning_extend(Context *context, SourceProgram *program, const TuningOptions *options);

#endif
