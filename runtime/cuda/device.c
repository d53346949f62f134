/* A context's stream: its copies, its synchronisations and its graphs; and its device memory.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device.h"

#include "runtime/core/memory.h"
#include "runtime/core/message.h"
#include "runtime/cuda/device_context.h"

#include <string.h>

enum { LEAST_OUTBOX_BYTES = 1 << 16, AMPLE_OUTBOX_BYTES = 1 << 26 };

const pdrt_cuda_queue *pdrt_cuda_queue_of(const pdrt_context *context) {
    return &context->device->queue;
}

int pdrt_cuda_current_step(const pdrt_context *context) {
    return context->step;
}

const void *pdrt_cuda_weights(const pdrt_context *context) {
    return context->model->device->weights.data;
}

void *pdrt_cuda_variables(const pdrt_context *context) {
    return context->device->state.data;
}

static pdrt_status wait_for_stream(pdrt_context *context) {
    const pdrt_status status =
        pdrt_cuda_check(context, cudaStreamSynchronize(context->device->queue.stream));
    context->device->outbox_used = 0;
    if (status != PDRT_OK && !context->profile) {
        pdrt_error_add(context->error,
                       "; an earlier step may be the cause, which a run that profiles will name",
                       NULL);
    }
    return status;
}

pdrt_status pdrt_cuda_queued(pdrt_context *context, int result) {
    PDRT_TRY(pdrt_cuda_check(context, (cudaError_t)result));
    return context->profile ? wait_for_stream(context) : PDRT_OK;
}

static pdrt_status copy(pdrt_context *context, void *target, const void *source, int64_t bytes,
                        enum cudaMemcpyKind kind) {
    const pdrt_cuda_queue *queue = &context->device->queue;
    if (bytes == 0 || queue->replays) {
        return PDRT_OK;
    }
    pdrt_account(context, 0, bytes);
    return pdrt_cuda_queued(context,
                            cudaMemcpyAsync(target, source, (size_t)bytes, kind, queue->stream));
}

pdrt_status pdrt_cuda_synchronize(pdrt_context *context) {
    pdrt_device_context *device = context->device;
    const pdrt_cuda_fault *fault = device->seen_fault;
    PDRT_TRY(pdrt_cuda_check(context,
                             cudaMemcpyAsync(device->seen_fault, device->queue.fault, sizeof *fault,
                                             cudaMemcpyDeviceToHost, device->queue.stream)));
    PDRT_TRY(wait_for_stream(context));
    if (!fault->raised) {
        return PDRT_OK;
    }
    if (fault->status != PDRT_NOT_FINITE) {
        context->step = fault->step;
        return pdrt_fail(context, fault->status, fault->message, fault->values);
    }
    pdrt_error_set(context->error, PDRT_NOT_FINITE, "", NULL);
    pdrt_error_add_name(context->error, fault->message);
    pdrt_error_add(context->error, " is not finite", NULL);
    return PDRT_NOT_FINITE;
}

/* Within reason it grows until a whole run fits, so that a warm one does not wait for room. */
static pdrt_status make_room_in_outbox(pdrt_context *context, int64_t bytes) {
    pdrt_device_context *device = context->device;
    const int64_t capacity = 2 * device->outbox_capacity + bytes + LEAST_OUTBOX_BYTES;
    PDRT_TRY(wait_for_stream(context));
    if (device->outbox_capacity >= AMPLE_OUTBOX_BYTES && bytes <= device->outbox_capacity) {
        return PDRT_OK;
    }
    void *memory = device->outbox;
    device->outbox = NULL;
    device->outbox_capacity = 0;
    PDRT_TRY(pdrt_cuda_check(context, cudaFreeHost(memory)));
    if (cudaMallocHost(&memory, (size_t)capacity) != cudaSuccess) {
        (void)cudaGetLastError();
        pdrt_fail(context, PDRT_OUT_OF_MEMORY, "cannot pin {} bytes of the host's memory",
                  &capacity);
        return PDRT_OUT_OF_MEMORY;
    }
    device->outbox = memory;
    device->outbox_capacity = capacity;
    return PDRT_OK;
}

pdrt_status pdrt_cuda_upload(pdrt_context *context, void *target, const void *source,
                             int64_t bytes) {
    pdrt_device_context *device = context->device;
    if (bytes == 0) {
        return PDRT_OK;
    }
    if (bytes > device->outbox_capacity - device->outbox_used) {
        PDRT_TRY(make_room_in_outbox(context, bytes));
    }
    source = memcpy(device->outbox + device->outbox_used, source, (size_t)bytes);
    device->outbox_used += pdrt_block_round(bytes);
    return copy(context, target, source, bytes, cudaMemcpyHostToDevice);
}

pdrt_status pdrt_cuda_upload_input(pdrt_context *context, void *target, const void *source,
                                   int64_t bytes) {
    return copy(context, target, source, bytes, cudaMemcpyDefault);
}

pdrt_status pdrt_cuda_download(pdrt_context *context, void *target, const void *source,
                               int64_t bytes) {
    return copy(context, target, source, bytes, cudaMemcpyDeviceToHost);
}

pdrt_status pdrt_cuda_download_output(pdrt_context *context, void *target, const void *source,
                                      int64_t bytes, const void **data) {
    const bool stays = context->device->options.outputs_on_device != 0;
    *data = stays ? source : target;
    return stays ? PDRT_OK : pdrt_cuda_download(context, target, source, bytes);
}

pdrt_status pdrt_cuda_copy(pdrt_context *context, void *target, const void *source, int64_t bytes) {
    return target == source ? PDRT_OK
                            : copy(context, target, source, bytes, cudaMemcpyDeviceToDevice);
}

pdrt_status pdrt_cuda_zero(pdrt_context *context, void *target, int64_t bytes) {
    const pdrt_cuda_queue *queue = &context->device->queue;
    return bytes == 0 || queue->replays
               ? PDRT_OK
               : pdrt_cuda_queued(context,
                                  cudaMemsetAsync(target, 0, (size_t)bytes, queue->stream));
}

/* Frees a block, once the stream has done with it. */
static pdrt_status retire(pdrt_context *context, pdrt_cuda_block *block) {
    if (!block->data) {
        return PDRT_OK;
    }
    const pdrt_status status = wait_for_stream(context);
    const cudaError_t result = cudaFree(block->data);
    context->ceiling.used -= block->capacity;
    *block = (pdrt_cuda_block){0};
    return status != PDRT_OK ? status : pdrt_cuda_check(context, result);
}

/* The memory limit is on the host's bytes and the device's together. */
static int64_t bytes_left(const pdrt_context *context) {
    const pdrt_ceiling *ceiling = &context->ceiling;
    return ceiling->limit > 0 ? ceiling->limit - ceiling->used : INT64_MAX;
}

static pdrt_status allocate_exactly(pdrt_context *context, int64_t bytes, void **memory) {
    if (bytes > bytes_left(context)) {
        return pdrt_fail(context, PDRT_OUT_OF_MEMORY,
                         "it needs {} bytes, and the memory limit of {} leaves {}",
                         PDRT_NUMBERS(bytes, context->ceiling.limit, bytes_left(context)));
    }
    const pdrt_status status =
        pdrt_cuda_check(context, bytes == INT64_MAX ? cudaErrorMemoryAllocation
                                                    : cudaMalloc(memory, (size_t)bytes));
    if (status != PDRT_OK) {
        pdrt_error_add(context->error, " (for {} bytes)", &bytes);
    }
    return status;
}

/* Takes `generous` bytes if it can, or else `bytes`. */
static pdrt_status allocate(pdrt_context *context, pdrt_cuda_block *block, int64_t bytes,
                            int64_t generous) {
    void *memory = NULL;
    int64_t capacity = pdrt_block_round(generous);
    if (generous <= bytes || capacity > bytes_left(context) ||
        cudaMalloc(&memory, (size_t)capacity) != cudaSuccess) {
        (void)cudaGetLastError();
        capacity = pdrt_block_round(bytes == 0 ? 1 : bytes);
        PDRT_TRY(allocate_exactly(context, capacity, &memory));
    }
    context->ceiling.used += capacity;
    *block = (pdrt_cuda_block){memory, capacity};
    return PDRT_OK;
}

pdrt_status pdrt_cuda_grow(pdrt_context *context, pdrt_cuda_block *block, int64_t bytes,
                           int64_t kept) {
    if (block->data && (uint64_t)bytes <= (uint64_t)block->capacity) {
        return PDRT_OK;
    }
    const int64_t generous = bytes < 0 ? bytes : block->capacity + block->capacity / 2;
    context->device->epoch++;
    if (kept == 0) {
        PDRT_TRY(retire(context, block));
    }
    pdrt_cuda_block grown = {0};
    PDRT_TRY(allocate(context, &grown, bytes, generous));
    const pdrt_status status = pdrt_cuda_copy(context, grown.data, block->data, kept);
    if (status != PDRT_OK) {
        (void)cudaFree(grown.data);
        context->ceiling.used -= grown.capacity;
        return status;
    }
    pdrt_cuda_block old = *block;
    *block = grown;
    return retire(context, &old);
}

pdrt_status pdrt_cuda_workspace(pdrt_context *context, int64_t bytes, void **memory) {
    PDRT_TRY(pdrt_cuda_grow(context, &context->device->workspace, bytes, 0));
    *memory = context->device->workspace.data;
    return PDRT_OK;
}

pdrt_status pdrt_cuda_reserve(pdrt_context *context, int chunk, int64_t bytes, char **memory) {
    PDRT_TRY(pdrt_cuda_grow(context, &context->device->chunks[chunk], bytes, 0));
    *memory = context->device->chunks[chunk].data;
    return PDRT_OK;
}

pdrt_status pdrt_cuda_reserve_plan(pdrt_context *context, int chunk, int buffer_count,
                                   const int32_t *plan, const int64_t *sizes, int64_t *offsets,
                                   char **memory) {
    return pdrt_cuda_reserve(context, chunk, pdrt_lay_out(buffer_count, plan, sizes, offsets),
                             memory);
}

pdrt_status pdrt_cuda_carry(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                            const void **kept) {
    if (data == *kept) {
        return PDRT_OK;
    }
    const bool in_first = *kept && *kept == context->device->chunks[chunk].data;
    char *memory = NULL;
    PDRT_TRY(pdrt_cuda_reserve(context, in_first ? chunk + 1 : chunk, bytes, &memory));
    *kept = memory;
    return pdrt_cuda_copy(context, memory, data, bytes);
}

static pdrt_status forget_instance(pdrt_context *context, pdrt_cuda_graph *graph) {
    cudaGraphExec_t instance = graph->instance;
    graph->instance = NULL;
    return instance ? pdrt_cuda_check(context, cudaGraphExecDestroy(instance)) : PDRT_OK;
}

pdrt_status pdrt_cuda_graph_begin(pdrt_context *context, int graph, int key_length,
                                  const int64_t *key) {
    pdrt_device_context *device = context->device;
    pdrt_cuda_graph *own = &device->graphs[graph];
    const size_t key_bytes = (size_t)key_length * sizeof *key;
    const bool is_familiar =
        own->epoch == device->epoch && memcmp(own->key.data, key, key_bytes) == 0;
    own->epoch = 0;
    if (!is_familiar) {
        PDRT_TRY(forget_instance(context, own));
        PDRT_TRY(pdrt_context_grow(context, &own->key, (int64_t)key_bytes, 0));
        memcpy(own->key.data, key, key_bytes);
        return PDRT_OK;
    }
    /* A profile and the search for a NaN wait for each step. The legacy stream has no capture. */
    if (device->options.without_graphs || context->profile || context->culprits ||
        device->queue.stream == cudaStreamLegacy) {
        return PDRT_OK;
    }
    if (own->instance) {
        device->queue.replays = 1;
        return PDRT_OK;
    }
    PDRT_TRY(pdrt_cuda_check(
        context, cudaStreamBeginCapture(device->queue.stream, cudaStreamCaptureModeThreadLocal)));
    device->is_capturing = true;
    return PDRT_OK;
}

static pdrt_status finish_capture(pdrt_context *context, pdrt_cuda_graph *own) {
    cudaGraph_t captured = NULL;
    cudaGraphExec_t instance = NULL;
    context->device->is_capturing = false;
    PDRT_TRY(
        pdrt_cuda_check(context, cudaStreamEndCapture(context->device->queue.stream, &captured)));
    const cudaError_t made = cudaGraphInstantiateWithFlags(&instance, captured, 0);
    const cudaError_t destroyed = cudaGraphDestroy(captured);
    own->instance = made == cudaSuccess ? instance : NULL;
    return pdrt_cuda_check(context, made == cudaSuccess ? destroyed : made);
}

pdrt_status pdrt_cuda_graph_end(pdrt_context *context, int graph) {
    pdrt_device_context *device = context->device;
    pdrt_cuda_graph *own = &device->graphs[graph];
    const bool is_held_back = device->is_capturing || device->queue.replays;
    device->queue.replays = 0;
    if (device->is_capturing) {
        PDRT_TRY(finish_capture(context, own));
    }
    if (is_held_back) {
        PDRT_TRY(pdrt_cuda_check(context, cudaGraphLaunch(own->instance, device->queue.stream)));
    }
    own->epoch = device->epoch;
    return PDRT_OK;
}

void pdrt_cuda_abandon_graph(pdrt_device_context *device) {
    cudaGraph_t captured = NULL;
    if (device->is_capturing &&
        cudaStreamEndCapture(device->queue.stream, &captured) == cudaSuccess) {
        (void)cudaGraphDestroy(captured);
    }
    (void)cudaGetLastError();
    device->is_capturing = false;
    device->queue.replays = 0;
}
