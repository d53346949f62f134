/* The losses that fine-tuning can attach to a model. */
#ifndef FRONTEND_TUNING_LOSS_H
#define FRONTEND_TUNING_LOSS_H

#include "frontend/tuner.h"

typedef struct TuningLoss {
    const char *mean; /* the loss itself */
    Strings compared; /* the model's variables that it reads: the prediction first */
} TuningLoss;

/* Fails unless `flag`, the value of --loss, starts with a kind of loss. */
void tuning_loss_check(Context *context, const char *flag);

/* Appends the ops of the loss, and an input `label` unless the program has such a variable. */
TuningLoss tuning_loss_append(const Tuner *tuner, const char *flag, const char *label);

#endif
