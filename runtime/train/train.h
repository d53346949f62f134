/* The base API of a compiled training program. The program's own header adds a typed step.
 *
 * A context is a trainer: it has its own copy of the variables that steps change, starting from
 * the model's. Use it from one thread at a time: while one thread steps, saves, loads or sets a
 * variable, those calls give another PDRT_BUSY.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_TRAIN_H
#define PDRT_TRAIN_H

#include "runtime/core/api.h"
#include "runtime/train/checkpoint.h"
#include "runtime/train/launcher.h"
#include "runtime/train/ranks.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All that a step's random numbers depend on. A new context has zeros. */
typedef struct pdrt_progress {
    uint64_t seed;
    int64_t step; /* the number of the next one */
} pdrt_progress;

/* What a variable is for. */
typedef enum pdrt_role {
    PDRT_WEIGHT = 0,          /* a parameter, or a running statistic */
    PDRT_OPTIMIZER_STATE = 1, /* an accumulator, the learning rate or its schedule's counter */
    PDRT_METRIC_STATE = 2,    /* a counter or a running total */
    PDRT_OTHER_STATE = 3      /* a result that no step reads */
} pdrt_role;

/* Takes one step on a batch. Inputs and outputs are as for pdrt_run_tensors, but no input may
 * point into the context. A step that fails changes neither the variables nor the progress. Under
 * PDRT_NOT_FINITE, the message names the first op that gave an infinity or a NaN. */
pdrt_status pdrt_train_tensors(pdrt_context *context, const pdrt_tensor *inputs,
                               pdrt_tensor *outputs, pdrt_error *error);

pdrt_progress pdrt_get_progress(const pdrt_context *context);
void pdrt_set_progress(pdrt_context *context, pdrt_progress progress);

/* The persistable variables: parameters, the optimizer's state, statistics and counters. */
int pdrt_variable_count(void);
/* As Paddle names it, or NULL past the last. */
const char *pdrt_variable_name(int index);
/* PDRT_OTHER_STATE past the last. */
pdrt_role pdrt_variable_role(int index);
/* The tensor points into the context or its model, and the next step changes it. */
pdrt_status pdrt_get_variable(const pdrt_context *context, const char *name, pdrt_tensor *tensor,
                              pdrt_error *error);
/* Copies a tensor of the variable's type and shape. It refuses one that no step changes, such as
 * a frozen parameter, which the build may have folded into others. */
pdrt_status pdrt_set_variable(pdrt_context *context, const char *name, const pdrt_tensor *tensor,
                              pdrt_error *error);

/* Writes each variable to a file of its name in Paddle's format, creating the directory if need
 * be. Each file appears whole or not at all. */
pdrt_status pdrt_save_variables(const pdrt_context *context, const char *directory,
                                pdrt_error *error);

#ifdef __cplusplus
}
#endif

#endif
