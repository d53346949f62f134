/* A compiled model, loaded into this process, with one context of its runtime. */
#ifndef RUNNER_ENGINE_H
#define RUNNER_ENGINE_H

#include "runtime/train/ranks.h"
#include "runtime/train/train.h"
#include "support/file.h"

/* The --name to compile with, which keeps the runtime's own names. */
#define ENGINE_NAME "pdrt"

typedef pdrt_status StepFunction(pdrt_context *, const pdrt_tensor *, pdrt_tensor *, pdrt_error *);

typedef struct Engine {
    const pdrt_signature *signature;
    pdrt_context *context;
    pdrt_tensor *outputs; /* of the latest step */
    StepFunction *step;   /* it trains, or else runs */

    /* The model's own copies of these functions, if it trains. */
    pdrt_status (*get_variable)(const pdrt_context *, const char *, pdrt_tensor *, pdrt_error *);
    pdrt_progress (*get_progress)(const pdrt_context *);
    pdrt_status (*set_collective)(pdrt_context *, const pdrt_collective *, pdrt_error *);
    pdrt_status (*ranks_agree)(pdrt_context *, pdrt_status, pdrt_error *);
    pdrt_status (*checkpoint_save)(pdrt_context *, const char *, const void *, size_t,
                                   pdrt_error *);
    pdrt_status (*checkpoint_load)(pdrt_context *, const char *, void *, size_t *, pdrt_error *);
} Engine;

/* It keeps a copy of the weights, and lasts as long as `owner`. */
Engine *engine_load(Context *context, Context *owner, const char *path, Bytes weights, bool trains);
/* Creates the runtime's context. That copies the variables, so it is best done once the compiler's
 * memory has gone. */
void engine_start(Context *context, Engine *engine, int threads);

/* An output of the latest step, or else a variable of a model that trains. */
pdrt_tensor engine_result(Context *context, const Engine *engine, const char *name);

/* Fails with the error's message unless the status is PDRT_OK. */
void engine_check(Context *context, pdrt_status status, const pdrt_error *error);

#endif
