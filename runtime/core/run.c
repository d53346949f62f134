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
    if (bytes == 0 || !pdrt_context_owns(context, data)) {
        return data;
    }
    if (copies->memory) {
        data = memmove(copies->memory + copies->bytes, data, (size_t)bytes);
    }
    copies->bytes = pdrt_size_add(copies->bytes, pdrt_block_round(bytes));
    return data;
}

static void stage_tensor(pdrt_context *context, staging *copies, pdrt_tensor *tensor,
                         int64_t bytes) {
    tensor->data = stage(context, copies, tensor->data, bytes);
    for (int level = 0; level < tensor->lod_levels; level++) {
        pdrt_offsets *offsets = &tensor->lod[level];
        offsets->values =
            stage(context, copies, offsets->values, offsets->count * (int64_t)sizeof(int64_t));
    }
}

/* Two chunks take turns, since an output may be such a copy and come back as an input. */
static pdrt_status stage_inputs(pdrt_context *context, int64_t bytes) {
    staging copies = {0};
    const int chunk = pdrt_the_program.chunk_count + context->next_staging;
    PDRT_TRY(pdrt_reserve(context, chunk, bytes, &copies.memory));
    context->next_staging = (context->next_staging + 1) % PDRT_STAGING_CHUNKS;
    for (int index = 0; index < pdrt_the_program.signature.input_count; index++) {
        pdrt_tensor *input = &context->inputs[index];
        const int64_t elements = pdrt_product(input->rank, input->shape);
        stage_tensor(context, &copies, input, elements * pdrt_element_bytes(input->element));
    }
    return PDRT_OK;
}

static pdrt_status admit_inputs(pdrt_context *context, const pdrt_tensor *inputs) {
    const pdrt_program *program = &pdrt_the_program;
    staging copies = {0};
    for (int index = 0; index < program->signature.input_count; index++) {
        const pdrt_port *port = &program->signature.inputs[index];
        const bool lod_is_optional = program->lod_is_optional && program->lod_is_optional[index];
        int64_t bytes = 0;
        PDRT_TRY(
            pdrt_validate_input(port, lod_is_optional, &inputs[index], &bytes, context->error));
        pdrt_tensor *input = &context->inputs[index];
        *input = inputs[index];
        if (bytes == 0) {
            input->data = nothing;
        }
        while (input->lod_levels < port->lod_levels) {
            input->lod[input->lod_levels++] = (pdrt_offsets){nothing, 0};
        }
        stage_tensor(context, &copies, input, bytes);
    }
    return copies.bytes > 0 ? stage_inputs(context, copies.bytes) : PDRT_OK;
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

static pdrt_status execute(pdrt_context *context, pdrt_tensor *outputs) {
    const pdrt_signature *signature = &pdrt_the_program.signature;
    for (int index = 0; index < signature->output_count; index++) {
        outputs[index].element = signature->outputs[index].element;
        outputs[index].rank = signature->outputs[index].rank;
        outputs[index].lod_levels = signature->outputs[index].lod_levels;
    }
    const pdrt_model *model = context->model;
    const pdrt_float_mode mode = pdrt_float_mode_enter();
    const pdrt_status status = model->execute(context, model->weights, context->inputs, outputs);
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
    pdrt_status status = admit_inputs(context, inputs);
    if (status == PDRT_OK) {
        status = execute(context, outputs);
    }
    context->error = NULL;
    context->step = -1;
    atomic_flag_clear_explicit(&context->running, memory_order_release);
    return status;
}
