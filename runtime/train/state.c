/* The checks that guard a context's variables.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/state.h"

#include "runtime/core/message.h"
#include "runtime/train/group.h"
#include "runtime/train/tensor_file.h"

#include <math.h>

enum { BLOCK = 256, BLOCK_CYCLES = 100 };

void *pdrt_variable_memory(pdrt_context *context) {
    return context->state.data;
}

pdrt_tensor pdrt_variable_at(const pdrt_context *context, int index) {
    const pdrt_variable *variable = &pdrt_the_program.variables[index];
    pdrt_tensor tensor = pdrt_variable_type(variable);
    tensor.data = variable->offset < 0 ? (const char *)context->model->weights + variable->initial
                                       : context->state.data + variable->offset;
    return tensor;
}

static pdrt_status copy_variable(const pdrt_context *context, int index, bool to_device,
                                 pdrt_error *error) {
    const pdrt_variable *variable = &pdrt_the_program.variables[index];
    return context->device && variable->offset >= 0
               ? pdrt_the_program.device->copy_variable(context, variable, to_device, error)
               : PDRT_OK;
}

pdrt_status pdrt_variables_fetch(const pdrt_context *context, int first, int count,
                                 pdrt_error *error) {
    for (int index = first; index < first + count; index++) {
        PDRT_TRY(copy_variable(context, index, false, error));
    }
    return PDRT_OK;
}

pdrt_status pdrt_variable_put(pdrt_context *context, int index, const void *elements,
                              pdrt_error *error) {
    const pdrt_variable *variable = &pdrt_the_program.variables[index];
    const pdrt_tensor type = pdrt_variable_type(variable);
    if (pdrt_tensor_bytes(&type) > 0) {
        memmove(context->state.data + variable->offset, elements, pdrt_tensor_bytes(&type));
    }
    return copy_variable(context, index, true, error);
}

pdrt_status pdrt_claim(pdrt_context *context, pdrt_error *error) {
    if (!context) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the context is NULL", NULL);
    }
    if (atomic_exchange_explicit(&context->is_claimed, true, memory_order_acquire)) {
        return pdrt_error_set(error, PDRT_BUSY, "another thread is using the context", NULL);
    }
    return PDRT_OK;
}

pdrt_status pdrt_release(pdrt_context *context, const pdrt_error *outcome, pdrt_error *error) {
    atomic_store_explicit(&context->is_claimed, false, memory_order_release);
    return pdrt_error_set(error, outcome->status, outcome->message, NULL);
}

typedef struct search {
    const float *reals;
    atomic_bool *has_found;
} search;

/* Only an exponent of all ones carries into the sign. */
static void search_blocks(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const search *job = arguments;
    uint32_t carries = 0;
    for (const float *block = job->reals + begin * BLOCK; begin < end; begin++, block += BLOCK) {
        for (int index = 0; index < BLOCK; index++) {
            uint32_t bits = 0;
            memcpy(&bits, &block[index], sizeof bits);
            carries |= (bits & UINT32_C(0x7F800000)) + UINT32_C(0x00800000);
        }
    }
    if (carries >> 31) {
        atomic_store_explicit(job->has_found, true, memory_order_relaxed);
    }
}

static double real_at(const void *reals, int64_t index, pdrt_element element) {
    return element == PDRT_FLOAT32 ? ((const float *)reals)[index] : ((const double *)reals)[index];
}

bool pdrt_are_finite(pdrt_context *context, const void *reals, int64_t count,
                     pdrt_element element) {
    const int64_t blocks = element == PDRT_FLOAT32 ? count / BLOCK : 0;
    atomic_bool has_found = false;
    pdrt_parallel(context, blocks, BLOCK_CYCLES, search_blocks, &(search){reals, &has_found});
    for (int64_t index = blocks * BLOCK; index < count; index++) {
        if (!isfinite(real_at(reals, index, element))) {
            return false;
        }
    }
    return !atomic_load_explicit(&has_found, memory_order_relaxed);
}

pdrt_status pdrt_check_finite(pdrt_context *context, const void *reals, int64_t count,
                              pdrt_element element, const char *what) {
    if (pdrt_are_finite(context, reals, count, element)) {
        return PDRT_OK;
    }
    pdrt_error_set(context->error, PDRT_NOT_FINITE, "", NULL);
    pdrt_error_add_name(context->error, what);
    pdrt_error_add(context->error, " is not finite", NULL);
    return PDRT_NOT_FINITE;
}

void pdrt_watch(pdrt_context *context, const void *reals, int64_t count, pdrt_element element) {
    pdrt_culprits *culprits = context->culprits;
    if (!culprits || culprits->of_nan >= 0 || pdrt_are_finite(context, reals, count, element)) {
        return;
    }
    for (int64_t index = 0; index < count; index++) {
        if (isnan(real_at(reals, index, element))) {
            culprits->of_nan = context->step;
            return;
        }
    }
    if (culprits->of_infinity < 0) {
        culprits->of_infinity = context->step;
    }
}

pdrt_status pdrt_commit(pdrt_context *context) {
    return context->culprits
               ? PDRT_NOT_FINITE
               : pdrt_group_vote(context, (pdrt_vote){.topic = PDRT_TOPIC_COMMIT}, context->error);
}
