/* A run: admitting the inputs, executing the steps and completing the outputs.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/context.h"
#include "runtime/core/describe.h"
#include "runtime/core/float_mode.h"
#include "runtime/core/memory.h"
#include "runtime/core/message.h"
#include "runtime/core/validate.h"

#include <string.h>

/* What the steps get in place of an empty tensor's data, or of offsets that were left out. */
static const _Alignas(PDRT_BLOCK_ALIGNMENT) int64_t nothing[1] = {0};

/* The copies of inputs that lie in chunks, which the steps would overwrite or free. */
typedef struct staging {
    int64_t bytes;
    char *memory; /* NULL while they are only measured */
} staging;

static const void *stage(pdrt_context *context, staging *copies, const void *data, int64_t bytes) {
    if (bytes == 0) {
        return nothing;
    }
    if (!pdrt_context_owns(context, data)) {
        return data;
    }
    if (copies->memory) {
        data = memmove(copies->memory + copies->bytes, data, (size_t)bytes);
    }
    copies->bytes = pdrt_size_add(copies->bytes, pdrt_block_round(bytes));
    return data;
}

static void stage_all(pdrt_context *context, staging *copies) {
    for (int index = 0; index < pdrt_the_program.signature.input_count; index++) {
        pdrt_tensor *input = &context->inputs[index];
        const int64_t elements = pdrt_product(input->rank, input->shape);
        input->data =
            stage(context, copies, input->data, elements * pdrt_element_bytes(input->element));
        for (int level = 0; level < input->lod_levels; level++) {
            pdrt_offsets *offsets = &input->lod[level];
            offsets->values =
                stage(context, copies, offsets->values, offsets->count * (int64_t)sizeof(int64_t));
        }
    }
}

/* Fills the context's own tensors from valid inputs, with all that the steps rely on. */
static pdrt_status adapt_tensors(pdrt_context *context, const pdrt_tensor *inputs) {
    const pdrt_signature *signature = &pdrt_the_program.signature;
    for (int index = 0; index < signature->input_count; index++) {
        pdrt_tensor *input = &context->inputs[index];
        *input = inputs[index];
        while (input->lod_levels < signature->inputs[index].lod_levels) {
            input->lod[input->lod_levels++] = (pdrt_offsets){nothing, 0};
        }
    }
    staging copies = {0};
    stage_all(context, &copies);
    if (copies.bytes > 0) {
        /* Two chunks take turns, since an output may be such a copy and come back as an input. */
        const int chunk = pdrt_the_program.chunk_count + context->next_staging;
        PDRT_TRY(pdrt_reserve(context, chunk, copies.bytes, &copies.memory));
        context->next_staging = (context->next_staging + 1) % PDRT_STAGING_CHUNKS;
        copies.bytes = 0;
        stage_all(context, &copies);
    }
    return PDRT_OK;
}

static bool needs_adapting(pdrt_context *context, const pdrt_port *port, const pdrt_tensor *input,
                           int64_t bytes) {
    for (int level = 0; level < input->lod_levels; level++) {
        if (pdrt_context_owns(context, input->lod[level].values)) {
            return true;
        }
    }
    return bytes == 0 || input->lod_levels < port->lod_levels ||
           pdrt_context_owns(context, input->data);
}

/* Checks the inputs, and replaces them if the steps cannot use them as they are. */
static pdrt_status admit(pdrt_context *context, const pdrt_tensor **inputs,
                         const pdrt_tensor *outputs) {
    const pdrt_program *program = &pdrt_the_program;
    const pdrt_signature *signature = &program->signature;
    const uintptr_t distance = (uintptr_t)outputs - (uintptr_t)*inputs;
    /* The caller may use one array for both. */
    bool adapt = distance < (size_t)signature->input_count * sizeof *outputs ||
                 0 - distance < (size_t)signature->output_count * sizeof *outputs;
    for (int index = 0; index < signature->input_count; index++) {
        const pdrt_port *port = &signature->inputs[index];
        const pdrt_tensor *input = &(*inputs)[index];
        const bool lod_is_optional = program->lod_is_optional && program->lod_is_optional[index];
        int64_t bytes = 0;
        PDRT_TRY(pdrt_validate_input(port, lod_is_optional, input, &bytes, context->error));
        adapt = adapt || needs_adapting(context, port, input, bytes);
    }
    if (adapt) {
        PDRT_TRY(adapt_tensors(context, *inputs));
        *inputs = context->inputs;
    }
    return PDRT_OK;
}

/* Drops the levels that an output inherited from an input that came without them. */
static void drop_absent_levels(pdrt_tensor *output) {
    int kept = 0;
    for (int level = 0; level < output->lod_levels; level++) {
        if (output->lod[level].count > 0) {
            output->lod[kept++] = output->lod[level];
        }
    }
    output->lod_levels = kept;
}

static pdrt_status execute(pdrt_context *context, const pdrt_tensor *inputs, pdrt_tensor *outputs) {
    const pdrt_signature *signature = &pdrt_the_program.signature;
    for (int index = 0; index < signature->output_count; index++) {
        outputs[index].element = signature->outputs[index].element;
        outputs[index].rank = signature->outputs[index].rank;
        outputs[index].lod_levels = signature->outputs[index].lod_levels;
    }
    const pdrt_model *model = context->model;
    const pdrt_float_mode mode = pdrt_float_mode_enter();
    const pdrt_status status = model->execute(context, model->weights, inputs, outputs);
    pdrt_float_mode_set(mode);
    if (context->profile) {
        pdrt_context_charge(context);
    }
    for (int index = 0; index < signature->output_count; index++) {
        if (status == PDRT_OK) {
            drop_absent_levels(&outputs[index]);
        } else {
            outputs[index] = (pdrt_tensor){0};
        }
    }
    return status;
}

pdrt_status pdrt_run_tensors(pdrt_context *context, const pdrt_tensor *inputs, pdrt_tensor *outputs,
                             pdrt_error *error) {
    const pdrt_signature *signature = &pdrt_the_program.signature;
    if (!context) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the context is NULL", NULL);
    }
    if (!inputs && signature->input_count > 0) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the inputs are NULL", NULL);
    }
    if (!outputs && signature->output_count > 0) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the outputs are NULL", NULL);
    }
    if (atomic_flag_test_and_set_explicit(&context->running, memory_order_acquire)) {
        return pdrt_error_set(error, PDRT_BUSY,
                              "the context is running already; give each thread its own", NULL);
    }
    pdrt_error_clear(error);
    context->error = error;
    context->started = context->time_limit > 0 ? pdrt_host_nanoseconds() : 0;
    pdrt_status status = admit(context, &inputs, outputs);
    if (status == PDRT_OK) {
        status = execute(context, inputs, outputs);
    }
    context->error = NULL;
    context->step = -1;
    atomic_flag_clear_explicit(&context->running, memory_order_release);
    return status;
}
