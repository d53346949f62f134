/* What the API gains in a model that was compiled for CUDA.
 *
 * A model lives on the GPU that is current when it is opened, and its contexts run there. The
 * `data` of any input may point to device memory; LoD offsets are always the host's. A run returns
 * when the GPU has finished it. Under mpirun, opening a model while GPU 0 is current first makes
 * current the one that has the number of the process's rank on that machine.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_H
#define PDRT_CUDA_H

#include "runtime/core/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A zeroed struct gives what a new context has. */
typedef struct pdrt_cuda_options {
    /* A cudaStream_t of the model's GPU that outlives its use here. A run follows the work that is
     * in it. NULL gives a stream of the context's own, which waits for no other. */
    void *stream;
    int outputs_on_device; /* nonzero for outputs whose `data` points to device memory */
    int without_graphs;    /* nonzero to launch each kernel by itself, in every run */
} pdrt_cuda_options;

/* Call it between runs. */
pdrt_status pdrt_cuda_configure(pdrt_context *context, const pdrt_cuda_options *options,
                                pdrt_error *error);

#ifdef __cplusplus
}
#endif

#endif
