/* What the generated sources give the runtime.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_PROGRAM_H
#define PDRT_PROGRAM_H

#include "runtime/core/api.h"

/* Runs the steps. The inputs have been checked against their ports, and their `data` is never
 * NULL. It sets `data`, `shape` and `lod` of each output; the runtime has set the other fields. */
typedef pdrt_status pdrt_execute_function(pdrt_context *context, const void *weights,
                                          const pdrt_tensor *inputs, pdrt_tensor *outputs);

/* A persistable variable of a training program. Its shape is fixed. */
typedef struct pdrt_variable {
    pdrt_port port;
    int64_t initial; /* the offset of its first value among the weights */
    int64_t offset;  /* in a context's state, or -1 if it never changes */
    int role;        /* a pdrt_role */
} pdrt_variable;

/* Its type and shape, without data. */
static inline pdrt_tensor pdrt_variable_type(const pdrt_variable *variable) {
    pdrt_tensor tensor = {.element = variable->port.element, .rank = variable->port.rank};
    for (int axis = 0; axis < tensor.rank; axis++) {
        tensor.shape[axis] = variable->port.shape[axis].least;
    }
    return tensor;
}

typedef struct pdrt_device_model pdrt_device_model;
typedef struct pdrt_device_context pdrt_device_context;

/* What a device adds to models and contexts. Once a hook has set their `device`, even if it then
 * fails, its counterpart is called in the end. */
typedef struct pdrt_device_hooks {
    pdrt_status (*open_model)(pdrt_model *model, pdrt_error *error);
    void (*close_model)(pdrt_model *model);
    pdrt_status (*create_context)(pdrt_context *context, pdrt_error *error);
    void (*destroy_context)(pdrt_context *context);
    /* Nonzero for an address in the device's memory. */
    int (*holds)(const void *address);
    /* The device has the variables. This copies one to or from the context's own state. */
    pdrt_status (*copy_variable)(const pdrt_context *context, const pdrt_variable *variable,
                                 int to_device, pdrt_error *error);
} pdrt_device_hooks;

typedef struct pdrt_program {
    pdrt_signature signature;
    /* For each input, nonzero if its LoD only passes through to outputs. It may then be left
     * out: the steps see levels of no offsets, and outputs that inherit them have no LoD. */
    const uint8_t *lod_is_optional;
    uint64_t fingerprint;
    uint64_t weight_bytes; /* of the blob, after its header */
    /* The steps for the best instruction set that this CPU has, or NULL if it has none of those
     * that they were compiled for. `instruction_sets` lists those, for the message. */
    pdrt_execute_function *(*choose_execute)(void);
    const char *instruction_sets;
    const char *const *step_labels;
    int step_count;
    int chunk_count;
    int array_count;
    int trains; /* nonzero if a run is a step of training */
    const pdrt_variable *variables;
    int variable_count;
    int64_t state_bytes;
    const pdrt_device_hooks *device; /* NULL if all runs on the CPU */
} pdrt_program;

/* Generated, as is pdrt_model_open_embedded. */
extern const pdrt_program pdrt_the_program;

#endif
