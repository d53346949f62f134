/* A run on the GPU: bringing the caller's tensors to where the steps expect them and back, and
 * cleaning up after a failure.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_program.h"

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/cuda/device_context.h"

static int64_t bytes_of(const pdrt_tensor *tensor) {
    return pdrt_product(tensor->rank, tensor->shape) * pdrt_element_bytes(tensor->element);
}

/* An output that comes back as an input lies where the steps are about to write. */
static bool lies_in_chunk(const pdrt_device_context *device, const void *address) {
    for (int chunk = 0; chunk < pdrt_the_program.chunk_count + PDRT_CUDA_EXTRA_CHUNKS; chunk++) {
        if ((uintptr_t)address - (uintptr_t)device->chunks[chunk].data <
            (uintptr_t)device->chunks[chunk].capacity) {
            return true;
        }
    }
    return false;
}

enum { STAYS = -1, TO_HOST, TO_DEVICE };

static int move_of(const pdrt_context *context, const pdrt_tensor *inputs, int index) {
    const void *data = inputs[index].data;
    if (pdrt_the_cuda_program.input_is_on_host[index]) {
        return pdrt_cuda_holds(data) ? TO_HOST : STAYS;
    }
    return lies_in_chunk(context->device, data) ? TO_DEVICE : STAYS;
}

static pdrt_status move_inputs(pdrt_context *context, const pdrt_tensor **inputs) {
    pdrt_device_context *device = context->device;
    const int count = pdrt_the_program.signature.input_count;
    int64_t bytes[2] = {0};
    for (int index = 0; index < count; index++) {
        const int move = move_of(context, *inputs, index);
        if (move != STAYS) {
            bytes[move] = pdrt_size_add(bytes[move], pdrt_block_round(bytes_of(&(*inputs)[index])));
        }
    }
    if (bytes[TO_HOST] == 0 && bytes[TO_DEVICE] == 0) {
        return PDRT_OK;
    }
    device->turn = (device->turn + 1) % PDRT_CUDA_INPUT_CHUNKS;
    pdrt_block *host_copies = &device->host_inputs[device->turn];
    PDRT_TRY(pdrt_context_grow(context, host_copies, bytes[TO_HOST], 0));
    char *places[2] = {host_copies->data};
    PDRT_TRY(pdrt_cuda_reserve(context, pdrt_the_program.chunk_count + device->turn,
                               bytes[TO_DEVICE], &places[TO_DEVICE]));
    for (int index = 0; index < count; index++) {
        pdrt_tensor input = (*inputs)[index];
        const int move = move_of(context, *inputs, index);
        if (move != STAYS) {
            PDRT_TRY((move == TO_HOST ? pdrt_cuda_download : pdrt_cuda_copy)(
                context, places[move], input.data, bytes_of(&input)));
            input.data = places[move];
            places[move] += pdrt_block_round(bytes_of(&input));
        }
        context->inputs[index] = input;
    }
    *inputs = context->inputs;
    return bytes[TO_HOST] > 0 ? pdrt_cuda_synchronize(context) : PDRT_OK;
}

/* Uploads the outputs that the host computed. */
static pdrt_status move_outputs(pdrt_context *context, pdrt_tensor *outputs) {
    const int count = pdrt_the_program.signature.output_count;
    int64_t bytes = 0;
    for (int index = 0; index < count; index++) {
        if (!pdrt_cuda_holds(outputs[index].data)) {
            bytes = pdrt_size_add(bytes, pdrt_block_round(bytes_of(&outputs[index])));
        }
    }
    if (bytes == 0) {
        return PDRT_OK;
    }
    char *place = NULL;
    PDRT_TRY(pdrt_cuda_reserve(context, pdrt_the_program.chunk_count + PDRT_CUDA_INPUT_CHUNKS,
                               bytes, &place));
    for (pdrt_tensor *output = outputs; output < outputs + count; output++) {
        if (!pdrt_cuda_holds(output->data)) {
            PDRT_TRY(pdrt_cuda_upload(context, place, output->data, bytes_of(output)));
            output->data = place;
            place += pdrt_block_round(bytes_of(output));
        }
    }
    return pdrt_cuda_synchronize(context);
}

static pdrt_status execute(pdrt_context *context, const void *weights, const pdrt_tensor *inputs,
                           pdrt_tensor *outputs) {
    pdrt_device_context *device = context->device;
    if (device->may_have_fault) {
        PDRT_TRY(pdrt_cuda_zero(context, device->queue.fault, sizeof *device->queue.fault));
        device->may_have_fault = false;
    }
    PDRT_TRY(move_inputs(context, &inputs));
    PDRT_TRY(pdrt_the_cuda_program.steps(context, weights, inputs, outputs));
    return device->options.outputs_on_device ? move_outputs(context, outputs) : PDRT_OK;
}

/* A check that the device has yet to make came before the host's, so its failure is the cause. */
static pdrt_status recover(pdrt_context *context, pdrt_status status) {
    pdrt_device_context *device = context->device;
    pdrt_error *error = context->error;
    pdrt_error earlier = {0};
    pdrt_cuda_abandon_graph(device);
    device->may_have_fault = true;
    context->error = &earlier;
    const pdrt_status found = pdrt_cuda_synchronize(context);
    context->error = error;
    if (found == PDRT_SYSTEM_ERROR) {
        (void)cudaStreamSynchronize(device->queue.stream);
    }
    if (found != PDRT_BAD_INPUT && found != PDRT_NOT_FINITE) {
        return status;
    }
    if (error) {
        *error = earlier;
    }
    return found;
}

pdrt_status pdrt_cuda_execute(pdrt_context *context, const void *weights, const pdrt_tensor *inputs,
                              pdrt_tensor *outputs) {
    int earlier = 0;
    PDRT_TRY(pdrt_cuda_check(context, pdrt_cuda_enter(context->model->device, &earlier)));
    pdrt_status status = execute(context, weights, inputs, outputs);
    if (status != PDRT_OK) {
        status = recover(context, status);
    }
    pdrt_cuda_leave(context->model->device, earlier);
    return status;
}
