/* The facts about a model that `pdcc inspect` and the page give. */
#ifndef VIEWS_SUMMARY_H
#define VIEWS_SUMMARY_H

#include "frontend/frontend.h"

typedef struct SummaryPort {
    const char *name;
    const SourceVariable *variable; /* or NULL if it is not declared */
} SummaryPort;

typedef VECTOR(SummaryPort) SummaryPorts;

typedef struct OpCount {
    const char *type;
    int count;
    bool is_supported;
} OpCount;

typedef struct Summary {
    const SourceProgram *program;
    SummaryPorts inputs;
    SummaryPorts outputs;
    int op_count;
    VECTOR(OpCount *) op_types; /* the commonest first */
    Strings unsupported;
    int64_t parameter_tensors;
    int64_t parameters;
    int64_t parameter_bytes;
} Summary;

/* It needs no weights and imports nothing. */
Summary summary_create(Context *context, const SourceProgram *program,
                       const FrontendOptions *options);

/* The extents that costs are estimated at. */
Integers summary_guess_shape(const Value *value);
/* Those of the first few inputs, such as "image [1,3,224,224]". */
const char *summary_guess_inputs(const Module *module);

#endif
