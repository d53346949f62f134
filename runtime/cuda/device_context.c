/* Bringing models and contexts to the GPU and back, and putting CUDA's errors into words.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_context.h"

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/core/message.h"

#include <stdlib.h>

pdrt_status pdrt_cuda_describe(const pdrt_device_model *model, cudaError_t result,
                               pdrt_error *error) {
    (void)cudaGetLastError(); /* or the caller's own checks would find it later */
    const pdrt_status status =
        result == cudaErrorMemoryAllocation ? PDRT_OUT_OF_MEMORY : PDRT_SYSTEM_ERROR;
    const int64_t capability[] = {model->capability, model->capability};
    switch (result) {
    case cudaErrorNoDevice:
        pdrt_error_add(error,
                       "no NVIDIA GPU was found; to run on the CPU, compile the model "
                       "without --target cuda",
                       NULL);
        break;
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
        pdrt_error_add(error,
                       "no NVIDIA GPU can be used: there is no driver, or it is older than "
                       "the CUDA toolkit that built this program",
                       NULL);
        break;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
        pdrt_error_add(error,
                       "the model was not compiled for this GPU, which is sm_{}; compile it "
                       "with --arch sm_{}",
                       capability);
        break;
    case cudaErrorMemoryAllocation:
        pdrt_error_add(error, "the GPU is out of memory", NULL);
        break;
    default:
        pdrt_error_add(error, "CUDA error {}: ", PDRT_NUMBERS(result));
        pdrt_error_add(error, cudaGetErrorString(result), NULL);
    }
    if (error) {
        error->status = status;
    }
    return status;
}

pdrt_status pdrt_cuda_check(pdrt_context *context, cudaError_t result) {
    if (result == cudaSuccess) {
        return PDRT_OK;
    }
    pdrt_fail(context, PDRT_SYSTEM_ERROR, "", NULL);
    return pdrt_cuda_describe(context->model->device, result, context->error);
}

/* The same outside a run. */
static pdrt_status check(const pdrt_device_model *model, cudaError_t result, pdrt_error *error) {
    if (result == cudaSuccess) {
        return PDRT_OK;
    }
    pdrt_error_clear(error);
    return pdrt_cuda_describe(model, result, error);
}

cudaError_t pdrt_cuda_enter(const pdrt_device_model *model, int *earlier) {
    *earlier = model->ordinal;
    const cudaError_t result = cudaGetDevice(earlier);
    return result != cudaSuccess || *earlier == model->ordinal ? result
                                                               : cudaSetDevice(model->ordinal);
}

void pdrt_cuda_leave(const pdrt_device_model *model, int earlier) {
    if (earlier != model->ordinal) {
        (void)cudaSetDevice(earlier);
    }
}

int pdrt_cuda_holds(const void *address) {
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess) {
        (void)cudaGetLastError();
        return 0;
    }
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

/* Work in the default stream would break a capture that another thread has begun in its own. */
static cudaError_t upload_now(void *target, const void *source, size_t bytes) {
    cudaStream_t stream = NULL;
    cudaError_t result = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (result == cudaSuccess) {
        result = cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice, stream);
        result = result == cudaSuccess ? cudaStreamSynchronize(stream) : result;
        (void)cudaStreamDestroy(stream);
    }
    return result;
}

/* Makes a block that holds a copy of the host's `contents`. */
static pdrt_status create_block(const pdrt_device_model *model, pdrt_cuda_block *block,
                                const void *contents, int64_t bytes, pdrt_error *error) {
    if (bytes == 0) {
        return PDRT_OK;
    }
    void *memory = NULL;
    const cudaError_t result = cudaMalloc(&memory, (size_t)bytes);
    if (result != cudaSuccess) {
        const pdrt_status status = check(model, result, error);
        pdrt_error_add(error, " (for {} bytes)", &bytes);
        return status;
    }
    *block = (pdrt_cuda_block){memory, bytes};
    return check(model, upload_now(memory, contents, (size_t)bytes), error);
}

/* The processes that mpirun starts on one machine take its GPUs in turn, unless they have chosen.
 * That GPU stays current: to make GPU 0 so again would give every rank a CUDA context there. */
static cudaError_t choose_gpu(int *ordinal) {
    const char *rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    result = result == cudaSuccess ? cudaGetDevice(ordinal) : result;
    if (result != cudaSuccess || !rank || *ordinal != 0 || count < 2) {
        return result;
    }
    *ordinal = (int)(strtoul(rank, NULL, 10) % (unsigned)count);
    return cudaSetDevice(*ordinal);
}

static pdrt_status identify(pdrt_device_model *device, pdrt_error *error) {
    PDRT_TRY(check(device, choose_gpu(&device->ordinal), error));
    static const enum cudaDeviceAttr attributes[] = {cudaDevAttrComputeCapabilityMajor,
                                                     cudaDevAttrComputeCapabilityMinor,
                                                     cudaDevAttrMultiProcessorCount};
    int values[3];
    for (int k = 0; k < 3; k++) {
        PDRT_TRY(check(device, cudaDeviceGetAttribute(&values[k], attributes[k], device->ordinal),
                       error));
    }
    device->capability = 10 * values[0] + values[1];
    device->processors = values[2];
    return PDRT_OK;
}

static pdrt_status open_model(pdrt_model *model, pdrt_error *error) {
    const pdrt_allocator allocator = pdrt_host_allocator();
    pdrt_block self = {0};
    pdrt_device_model *device = pdrt_block_create(&self, &allocator, 1, sizeof *device);
    if (!device) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a model", NULL);
    }
    device->self = self;
    model->device = device;
    PDRT_TRY(identify(device, error));
    return create_block(device, &device->weights, model->weights,
                        pdrt_the_cuda_program.weight_bytes, error);
}

/* What fails while things are being released has no one to be reported to. */
static void release(pdrt_cuda_block block) {
    if (block.data) {
        (void)cudaFree(block.data);
    }
}

static void close_model(pdrt_model *model) {
    const pdrt_allocator allocator = pdrt_host_allocator();
    if (model->device->weights.data) {
        int earlier = 0;
        (void)pdrt_cuda_enter(model->device, &earlier);
        release(model->device->weights);
        pdrt_cuda_leave(model->device, earlier);
    }
    pdrt_block_release(model->device->self, &allocator);
}

static int chunk_count(void) {
    return pdrt_the_program.chunk_count + PDRT_CUDA_EXTRA_CHUNKS;
}

static pdrt_device_context *allocate_with_tables(const pdrt_allocator *allocator) {
    const size_t chunks = sizeof(pdrt_device_context);
    const size_t arrays = chunks + (size_t)chunk_count() * sizeof(pdrt_cuda_block);
    const size_t graphs = arrays + (size_t)pdrt_the_program.array_count * sizeof(pdrt_cuda_array);
    const size_t end = graphs + (size_t)pdrt_the_cuda_program.graph_count * sizeof(pdrt_cuda_graph);
    pdrt_block self = {0};
    pdrt_device_context *device = pdrt_block_create(&self, allocator, 1, end);
    if (device) {
        device->self = self;
        device->chunks = (void *)(self.data + chunks);
        device->arrays = (void *)(self.data + arrays);
        device->graphs = (void *)(self.data + graphs);
    }
    return device;
}

static pdrt_status furnish(pdrt_context *context, pdrt_error *error) {
    const pdrt_device_model *model = context->model->device;
    pdrt_device_context *device = context->device;
    static const pdrt_cuda_fault no_fault = {0};
    void *seen = NULL;
    PDRT_TRY(check(model, cudaMallocHost(&seen, sizeof no_fault), error));
    device->seen_fault = seen;
    PDRT_TRY(
        check(model, cudaStreamCreateWithFlags(&device->own_stream, cudaStreamNonBlocking), error));
    PDRT_TRY(create_block(model, &device->fault_memory, &no_fault, sizeof no_fault, error));
    device->queue = (pdrt_cuda_queue){.stream = device->own_stream,
                                      .fault = (void *)device->fault_memory.data,
                                      .processors = model->processors};
    device->epoch = 1;
    return create_block(model, &device->state, context->state.data, pdrt_the_program.state_bytes,
                        error);
}

static pdrt_status create_context(pdrt_context *context, pdrt_error *error) {
    const pdrt_device_model *model = context->model->device;
    context->device = allocate_with_tables(&context->allocator);
    if (!context->device) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a context", NULL);
    }
    int earlier = 0;
    PDRT_TRY(check(model, pdrt_cuda_enter(model, &earlier), error));
    const pdrt_status status = furnish(context, error);
    pdrt_cuda_leave(model, earlier);
    return status;
}

static void release_tables(pdrt_device_context *device, const pdrt_allocator *allocator) {
    for (int graph = 0; graph < pdrt_the_cuda_program.graph_count; graph++) {
        if (device->graphs[graph].instance) {
            (void)cudaGraphExecDestroy(device->graphs[graph].instance);
        }
        pdrt_block_release(device->graphs[graph].key, allocator);
    }
    for (int chunk = 0; chunk < chunk_count(); chunk++) {
        release(device->chunks[chunk]);
    }
    for (int array = 0; array < pdrt_the_program.array_count; array++) {
        release(device->arrays[array].store);
        pdrt_block_release(device->arrays[array].places, allocator);
    }
    for (int turn = 0; turn < PDRT_CUDA_INPUT_CHUNKS; turn++) {
        pdrt_block_release(device->host_inputs[turn], allocator);
    }
}

static void destroy_context(pdrt_context *context) {
    pdrt_device_context *device = context->device;
    int earlier = 0;
    (void)pdrt_cuda_enter(context->model->device, &earlier);
    release_tables(device, &context->allocator);
    if (device->disconnect) {
        device->disconnect(device->link.data);
    }
    pdrt_block_release(device->link, &context->allocator);
    pdrt_block_release(device->exchanged, &context->allocator);
    if (device->blas) {
        device->destroy_blas(device->blas);
    }
    release(device->blas_workspace);
    release(device->fault_memory);
    release(device->workspace);
    release(device->state);
    (void)cudaFreeHost(device->outbox);
    (void)cudaFreeHost(device->seen_fault);
    if (device->own_stream) {
        (void)cudaStreamDestroy(device->own_stream);
    }
    pdrt_cuda_leave(context->model->device, earlier);
    pdrt_block_release(device->self, &context->allocator);
}

static pdrt_status copy_variable(const pdrt_context *context, const pdrt_variable *variable,
                                 int to_device, pdrt_error *error) {
    const pdrt_device_model *model = context->model->device;
    const pdrt_tensor type = pdrt_variable_type(variable);
    const int64_t bytes = pdrt_product(type.rank, type.shape) * pdrt_element_bytes(type.element);
    char *ends[] = {context->state.data + variable->offset,
                    context->device->state.data + variable->offset};
    cudaStream_t stream = context->device->queue.stream;
    int earlier = 0;
    cudaError_t result = pdrt_cuda_enter(model, &earlier);
    if (result == cudaSuccess) {
        result = cudaMemcpyAsync(ends[to_device != 0], ends[!to_device], (size_t)bytes,
                                 cudaMemcpyDefault, stream);
    }
    result = result == cudaSuccess ? cudaStreamSynchronize(stream) : result;
    pdrt_cuda_leave(model, earlier);
    return check(model, result, error);
}

const pdrt_device_hooks pdrt_cuda_hooks = {.open_model = open_model,
                                           .close_model = close_model,
                                           .create_context = create_context,
                                           .destroy_context = destroy_context,
                                           .holds = pdrt_cuda_holds,
                                           .copy_variable = copy_variable};

pdrt_status pdrt_cuda_configure(pdrt_context *context, const pdrt_cuda_options *options,
                                pdrt_error *error) {
    if (!context || !options) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                              context ? "the options are NULL" : "the context is NULL", NULL);
    }
    if (atomic_flag_test_and_set_explicit(&context->running, memory_order_acquire)) {
        return pdrt_error_set(error, PDRT_BUSY, "the context is running", NULL);
    }
    pdrt_device_context *device = context->device;
    device->options = *options;
    device->queue.stream = options->stream ? options->stream : device->own_stream;
    atomic_flag_clear_explicit(&context->running, memory_order_release);
    return pdrt_error_clear(error);
}
