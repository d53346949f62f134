/* Refuses what the steps could not survive.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/bare/admit.h"

#define NUMBERS(...) ((const int64_t[]){__VA_ARGS__})

static int is_misaligned(const void *address, size_t alignment) {
    return !address || ((uintptr_t)address & (alignment - 1)) != 0;
}

pdrt_status pdrt_admit_call(pdrt_context *context, const void *inputs, const void *outputs) {
    if (is_misaligned(context->arena, PDRT_ARENA_ALIGNMENT)) {
        return pdrt_fail(context, PDRT_INVALID_ARGUMENT, "the arena is null or misaligned", NULL);
    }
    return inputs && outputs
               ? PDRT_OK
               : pdrt_fail(context, PDRT_INVALID_ARGUMENT, "inputs or outputs is null", NULL);
}

pdrt_status pdrt_admit_data(pdrt_context *context, int input, const void *data,
                            size_t element_bytes) {
    const uintptr_t arena_bytes = (uintptr_t)context->chunks[context->chunk_count];
    if (is_misaligned(data, element_bytes) ||
        (uintptr_t)data - (uintptr_t)context->arena < arena_bytes) {
        return pdrt_fail(context, PDRT_INVALID_ARGUMENT,
                         "input {} is null, misaligned or in the arena", NUMBERS(input));
    }
    return PDRT_OK;
}

pdrt_status pdrt_admit_shape(pdrt_context *context, int input, int rank, const int32_t *shape,
                             const pdrt_extent *allowed) {
    for (int axis = 0; axis < rank; axis++) {
        const pdrt_extent extent = allowed[axis];
        if (shape[axis] < extent.least || shape[axis] > extent.most) {
            return pdrt_fail(context, PDRT_BAD_INPUT, "input {}: axis {} must be from {} to {}",
                             NUMBERS(input, axis, extent.least, extent.most));
        }
        if ((shape[axis] - extent.least) % extent.step != 0) {
            return pdrt_fail(context, PDRT_BAD_INPUT,
                             "input {}: axis {} must be {} plus a multiple of {}",
                             NUMBERS(input, axis, extent.least, extent.step));
        }
    }
    return PDRT_OK;
}

pdrt_status pdrt_admit_lod(pdrt_context *context, int input, int levels, const pdrt_offsets *lod,
                           int32_t rows, int32_t most_sequences) {
    for (int level = levels - 1; level >= 0; level--) {
        const int64_t *offsets = lod[level].values;
        if (lod[level].count < 1 || lod[level].count - 1 > most_sequences) {
            return pdrt_fail(context, PDRT_BAD_INPUT,
                             "input {}: LoD level {} must have from 1 to {} offsets",
                             NUMBERS(input, level, most_sequences + 1));
        }
        PDRT_TRY(pdrt_admit_data(context, input, offsets, sizeof *offsets));
        const int32_t sequences = lod[level].count - 1;
        int is_valid = offsets[0] == 0 && offsets[sequences] == rows;
        for (int32_t index = 0; index < sequences; index++) {
            is_valid &= offsets[index] <= offsets[index + 1];
        }
        if (!is_valid) {
            return pdrt_fail(context, PDRT_BAD_INPUT,
                             "input {}: LoD level {} must run from 0 to {} and never fall",
                             NUMBERS(input, level, rows));
        }
        rows = sequences;
    }
    return PDRT_OK;
}
