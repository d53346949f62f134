/* The C source of a scheduled module's steps. */
#ifndef CODEGEN_C_STEPS_H
#define CODEGEN_C_STEPS_H

#include "ir/ir.h"

/* A tensor of the weight blob. */
typedef struct StoredTensor {
    const Value *value; /* a constant */
    int64_t offset;     /* from the end of the blob's header */
    int64_t bytes;
} StoredTensor;

/* A variable of a training step. */
typedef struct StoredVariable {
    const char *name;
    const Value *value;
    int64_t initial; /* its offset in the blob */
    int64_t offset;  /* in a context's state, or -1 if the steps use only the blob's */
} StoredVariable;

#define DEVICE_LOOPS_HEADER "generated/device_loops.h"

typedef struct Steps {
    /* A file that defines PDRT_ISA_NAME(pdrt_execute), a pdrt_execute_function. It is written as
     * those under kernels/ are, with pdrt_ prefixes and includes from the project's root. It holds
     * no parameter's value. */
    const char *source;
    /* For a device, the kernels that the steps launch, and the header that they include as
     * DEVICE_LOOPS_HEADER. Otherwise NULL. */
    const char *device_source;
    const char *device_header;
    uint64_t lineage;       /* the module's */
    Strings labels;         /* one per step */
    VECTOR(const Op *) ops; /* the same */
    Dims chunk_bytes;       /* one per chunk: its size, or NULL */
    int array_count;
    bool *lod_is_optional; /* one per input */
    VECTOR(StoredTensor) tensors;
    int64_t weight_bytes;
    bool trains;
    VECTOR(StoredVariable) variables;
    int64_t state_bytes;
} Steps;

Steps steps_generate(Module *module);

#endif
