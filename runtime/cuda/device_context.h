/* The device's part of models and contexts, shared by the files of runtime/cuda.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_CONTEXT_H
#define PDRT_DEVICE_CONTEXT_H

#include "runtime/core/context.h"
#include "runtime/cuda/cuda.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/device_program.h"

#include <cuda_runtime_api.h>

/* Device memory. A zeroed one is empty. */
typedef struct pdrt_cuda_block {
    char *data;
    int64_t capacity;
} pdrt_cuda_block;

struct pdrt_device_model {
    int ordinal;
    int capability; /* such as 86 */
    int processors;
    pdrt_cuda_block weights;
    pdrt_block self;
};

typedef struct pdrt_cuda_graph {
    cudaGraphExec_t instance; /* or NULL */
    pdrt_block key;
    int64_t epoch; /* as the last complete pass left it, or 0 */
} pdrt_cuda_graph;

/* The elements of a tensor array's items. The host's array has their types. */
typedef struct pdrt_cuda_array {
    pdrt_block places; /* in the store, for each index that has ever been written */
    int64_t place_count;
    pdrt_cuda_block store;
    int64_t stored_bytes;
} pdrt_cuda_array;

/* Chunks that the runtime adds after the program's. Those for inputs take turns. */
enum { PDRT_CUDA_INPUT_CHUNKS = 2, PDRT_CUDA_EXTRA_CHUNKS = PDRT_CUDA_INPUT_CHUNKS + 1 };

struct pdrt_device_context {
    pdrt_cuda_queue queue;
    pdrt_cuda_options options;
    cudaStream_t own_stream;
    pdrt_cuda_fault *seen_fault; /* pinned */
    bool may_have_fault;
    bool is_capturing;
    int64_t epoch; /* rises whenever device memory moves, which graphs do not survive */

    pdrt_cuda_block *chunks;
    pdrt_cuda_array *arrays;
    pdrt_cuda_graph *graphs;
    pdrt_cuda_block fault_memory;
    pdrt_cuda_block workspace;
    pdrt_cuda_block state;

    /* Pinned memory that uploads pass through. A synchronisation frees all of it. */
    char *outbox;
    int64_t outbox_capacity;
    int64_t outbox_used;

    pdrt_block
        host_inputs[PDRT_CUDA_INPUT_CHUNKS]; /* copies of device inputs that the host reads */
    int turn;

    void *blas; /* cuBLAS's handle, once a product has needed it */
    void (*destroy_blas)(void *blas);
    pdrt_cuda_block blas_workspace;

    pdrt_block link; /* to NCCL, once an exchange has needed it */
    void (*disconnect)(void *link);
    pdrt_block exchanged; /* the host's copies of what does not go through NCCL */

    pdrt_block self; /* this struct and its tables */
};

/* Describes a result of CUDA's in `error`, after what that holds, and returns its status. */
pdrt_status pdrt_cuda_describe(const pdrt_device_model *model, cudaError_t result,
                               pdrt_error *error);
/* Fails the current step unless `result` is a success. */
pdrt_status pdrt_cuda_check(pdrt_context *context, cudaError_t result);

/* Makes the model's GPU current, and sets `earlier` to what pdrt_cuda_leave will put back. */
cudaError_t pdrt_cuda_enter(const pdrt_device_model *model, int *earlier);
void pdrt_cuda_leave(const pdrt_device_model *model, int earlier);

int pdrt_cuda_holds(const void *address);

/* As pdrt_context_grow. */
pdrt_status pdrt_cuda_grow(pdrt_context *context, pdrt_cuda_block *block, int64_t bytes,
                           int64_t kept);

/* Ends any capture or replay that a failure has cut short. */
void pdrt_cuda_abandon_graph(pdrt_device_context *device);

#endif
