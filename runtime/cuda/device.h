/* What generated steps and device kernels ask of the GPU. Each call only queues its work, unless
 * it says otherwise, and turns an error of CUDA's into a failure of the current step.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_H
#define PDRT_DEVICE_H

#ifdef __cplusplus
extern "C" {
#endif

#include "runtime/core/step.h"

/* The first check that has failed on the device. While it is raised, kernels do nothing, so that
 * none follows a bad index. The next synchronisation makes a status of it. */
typedef struct pdrt_cuda_fault {
    int raised;
    int step;
    pdrt_status status;
    const char *message; /* the host's */
    int64_t values[3];
    unsigned long long from_end; /* how far the first bad element is from the end, or 0 */
} pdrt_cuda_fault;

typedef struct pdrt_cuda_queue {
    void *stream;
    pdrt_cuda_fault *fault; /* on the device */
    int processors;
    int replays; /* a graph has the work already, so nothing is to be queued */
} pdrt_cuda_queue;

const pdrt_cuda_queue *pdrt_cuda_queue_of(const pdrt_context *context);
int pdrt_cuda_current_step(const pdrt_context *context);

/* Takes the cudaError_t of a call that queued work. A context that profiles waits for that work. */
pdrt_status pdrt_cuda_queued(pdrt_context *context, int result);
/* Waits for the stream, and fails if a check on the device has. */
pdrt_status pdrt_cuda_synchronize(pdrt_context *context);

/* The host's memory may change as soon as this returns. */
pdrt_status pdrt_cuda_upload(pdrt_context *context, void *target, const void *source,
                             int64_t bytes);
/* The same for the data of an input, which stays as it is, and may be on the device already. */
pdrt_status pdrt_cuda_upload_input(pdrt_context *context, void *target, const void *source,
                                   int64_t bytes);
pdrt_status pdrt_cuda_download(pdrt_context *context, void *target, const void *source,
                               int64_t bytes);
/* The same for an output, unless the caller wants it on the device. Sets `data` to either. */
pdrt_status pdrt_cuda_download_output(pdrt_context *context, void *target, const void *source,
                                      int64_t bytes, const void **data);
pdrt_status pdrt_cuda_copy(pdrt_context *context, void *target, const void *source, int64_t bytes);
pdrt_status pdrt_cuda_zero(pdrt_context *context, void *target, int64_t bytes);

/* These are the functions of step.h and memory.h, for device memory. */
pdrt_status pdrt_cuda_workspace(pdrt_context *context, int64_t bytes, void **memory);
pdrt_status pdrt_cuda_reserve(pdrt_context *context, int chunk, int64_t bytes, char **memory);
pdrt_status pdrt_cuda_reserve_plan(pdrt_context *context, int chunk, int buffer_count,
                                   const int32_t *plan, const int64_t *sizes, int64_t *offsets,
                                   char **memory);
pdrt_status pdrt_cuda_carry(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                            const void **kept);

const void *pdrt_cuda_weights(const pdrt_context *context);
void *pdrt_cuda_variables(const pdrt_context *context);

/* Between these two lie steps that only queue work, the same for the same `key`. The second time
 * in a row that a key comes, the work is captured as a graph, and from then on it is replayed. */
pdrt_status pdrt_cuda_graph_begin(pdrt_context *context, int graph, int key_length,
                                  const int64_t *key);
pdrt_status pdrt_cuda_graph_end(pdrt_context *context, int graph);

#ifdef __cplusplus
}
#endif

#endif
