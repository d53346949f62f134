/* The opening of a step in several ranks.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/shard.h"

#include "runtime/core/checksum.h"
#include "runtime/core/message.h"
#include "runtime/core/step.h"
#include "runtime/core/validate.h"
#include "runtime/train/group.h"
#include "runtime/train/state.h"
#include "runtime/train/tensor_file.h"

/* It needs no valid inputs, since an empty shard may be zeroed, or too small for the program. */
static bool is_empty(const pdrt_tensor *inputs) {
    const pdrt_signature *signature = &pdrt_the_program.signature;
    bool has_empty = false;
    for (int index = 0; index < signature->input_count; index++) {
        const pdrt_tensor *input = &inputs[index];
        if (input->rank == 0 ? !input->data : input->shape[0] == 0) {
            if (input->lod_levels > 0 && input->lod[0].count > 1) {
                return false;
            }
            has_empty = true;
        } else if (pdrt_port_is_batched(&signature->inputs[index])) {
            return false;
        }
    }
    return has_empty;
}

/* Those of the first input that has any and a free size. Fixed shapes make all shards equal. */
static int64_t count_examples(const pdrt_tensor *inputs) {
    const pdrt_signature *signature = &pdrt_the_program.signature;
    for (int index = 0; index < signature->input_count; index++) {
        if (pdrt_port_is_batched(&signature->inputs[index]) &&
            pdrt_example_count(&inputs[index]) > 0) {
            return pdrt_example_count(&inputs[index]);
        }
    }
    return 1;
}

pdrt_status pdrt_batch_validate(const pdrt_tensor *inputs, pdrt_error *error) {
    const pdrt_program *program = &pdrt_the_program;
    for (int index = 0; index < program->signature.input_count; index++) {
        int64_t bytes = 0;
        PDRT_TRY(pdrt_validate_input(&program->signature.inputs[index],
                                     program->lod_is_optional && program->lod_is_optional[index],
                                     &inputs[index], &bytes, error));
    }
    return PDRT_OK;
}

/* A packed batch is its tensors, then the data and the offsets of each. */
typedef struct packer {
    char *memory; /* NULL while it only measures */
    int64_t bytes;
    bool copies;
} packer;

static const void *place(packer *batch, const void *data, size_t bytes) {
    char *at = batch->memory ? batch->memory + batch->bytes : NULL;
    if (at && data && batch->copies) {
        memcpy(at, data, bytes);
    }
    batch->bytes += pdrt_block_round((int64_t)bytes);
    return at;
}

/* Measures, or points the tensors in `memory` at their parts. It copies those there first, unless
 * `inputs` is that memory. */
static int64_t lay_out(const pdrt_tensor *inputs, void *memory) {
    const int count = pdrt_the_program.signature.input_count;
    packer batch = {memory, 0, memory != inputs};
    place(&batch, inputs, (size_t)count * sizeof *inputs);
    for (int index = 0; index < count; index++) {
        pdrt_tensor tensor = inputs[index];
        tensor.data = place(&batch, tensor.data, pdrt_tensor_bytes(&tensor));
        for (int level = 0; level < tensor.lod_levels; level++) {
            pdrt_offsets *offsets = &tensor.lod[level];
            offsets->values =
                place(&batch, offsets->values, (size_t)offsets->count * sizeof(int64_t));
        }
        if (memory) {
            ((pdrt_tensor *)memory)[index] = tensor;
        }
    }
    return batch.bytes;
}

static pdrt_status lend(pdrt_context *context, int lender, const pdrt_tensor **inputs,
                        pdrt_error *error) {
    pdrt_group *group = pdrt_group_of(context);
    const int own = group->collective.rank;
    const bool borrows = group->members[own].examples == 0;
    const int64_t bytes = group->members[lender].vote.bytes;
    pdrt_block *batch = &context->lent_batch;
    pdrt_vote vote = {.topic = PDRT_TOPIC_MEMORY};
    if ((borrows || own == lender) && !pdrt_block_fits(batch, bytes) &&
        !pdrt_block_grow(batch, &context->allocator, bytes, 0)) {
        vote.status = pdrt_error_set(error, PDRT_OUT_OF_MEMORY,
                                     "cannot allocate {} bytes for a batch", &bytes);
    }
    PDRT_TRY(pdrt_group_vote(context, vote, error));
    if (own == lender && *inputs) {
        lay_out(*inputs, batch->data);
    }
    for (int rank = 0; rank < group->collective.count; rank++) {
        const bool sends = own == lender && group->members[rank].examples == 0;
        group->transfers[rank] =
            (pdrt_transfer){batch->data, sends ? (size_t)bytes : 0, batch->data,
                            borrows && rank == lender ? (size_t)bytes : 0};
    }
    PDRT_TRY(pdrt_group_transfer(group, error));
    if (borrows) {
        *inputs = (const void *)batch->data;
        lay_out(*inputs, batch->data);
    }
    return PDRT_OK;
}

/* Of all that must be the same on each rank. Steps keep the variables so. */
static uint64_t digest(const pdrt_context *context) {
    const bool is_checked = pdrt_group_of(context)->is_checked;
    uint32_t checksum = 0;
    for (int index = 0; !is_checked && index < pdrt_the_program.variable_count; index++) {
        const pdrt_tensor tensor = pdrt_variable_at(context, index);
        checksum = pdrt_crc32(checksum, tensor.data, pdrt_tensor_bytes(&tensor));
    }
    return pdrt_random_round(context) ^ (uint64_t)checksum << 32;
}

/* A shard may have to be lent, which the host does. */
static pdrt_status validate(const pdrt_tensor *inputs, pdrt_error *error) {
    const pdrt_device_hooks *device = pdrt_the_program.device;
    for (int index = 0; device && index < pdrt_the_program.signature.input_count; index++) {
        if (device->holds(inputs[index].data)) {
            return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                                  "with several ranks, the inputs must be in the host's memory",
                                  NULL);
        }
    }
    return pdrt_batch_validate(inputs, error);
}

pdrt_status pdrt_shard_open(pdrt_context *context, const pdrt_tensor **inputs, pdrt_error *error) {
    pdrt_group *group = pdrt_group_of(context);
    static const pdrt_tensor none = {0};
    *inputs = pdrt_the_program.signature.input_count > 0 ? *inputs : &none;
    pdrt_vote vote = {.topic = PDRT_TOPIC_STEP};
    vote.status = pdrt_variables_fetch(
        context, 0, group->is_checked ? 0 : pdrt_the_program.variable_count, error);
    vote.detail = digest(context);
    if (vote.status == PDRT_OK && *inputs && !is_empty(*inputs) &&
        (vote.status = validate(*inputs, error)) == PDRT_OK) {
        vote.weight = (double)count_examples(*inputs);
        vote.bytes = lay_out(*inputs, NULL);
    }
    PDRT_TRY(pdrt_group_vote(context, vote, error));
    group->is_checked = true;
    int lender = -1;
    bool is_needed = false;
    for (int rank = group->collective.count - 1; rank >= 0; rank--) {
        pdrt_member *member = &group->members[rank];
        member->examples = member->vote.weight;
        lender = member->examples > 0 ? rank : lender;
        is_needed |= member->examples == 0;
    }
    if (lender < 0) {
        return pdrt_error_set(error, PDRT_BAD_INPUT, "no rank has any examples", NULL);
    }
    return is_needed ? lend(context, lender, inputs, error) : PDRT_OK;
}
