/* What the line at the end of a pass says of the metrics. */
#ifndef RUNNER_SUMMARY_H
#define RUNNER_SUMMARY_H

#include "runner/engine.h"
#include "support/text.h"

/* A plain result, or an object of one of the classes in paddlerec.core.metrics. */
typedef struct Summary {
    const char *kind;  /* "Variable", or the name of the class */
    const char *name;  /* of the result */
    Strings variables; /* the result, or the object's counters in the order that it declares them */
} Summary;

typedef VECTOR(Summary) Summaries;

/* Such as ", global metrics: AUC=[0.5]", from the engine's latest step. */
const char *summaries_text(Context *context, const Engine *engine, Summaries summaries);

#endif
