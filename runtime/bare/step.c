/* Failures, the workspace and carried values.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/bare/step.h"

#include <string.h>

pdrt_status pdrt_fail(pdrt_context *context, pdrt_status status, const char *message,
                      const int64_t *values) {
    pdrt_error *error = context->error;
    if (!error) {
        return status;
    }
    error->message = message;
    error->step = context->step;
    int count = 0;
    for (const char *at = message; values && *at && count < PDRT_ERROR_VALUES; at++) {
        if (at[0] == '{' && at[1] == '}') {
            error->values[count] = values[count];
            count++;
        }
    }
    return status;
}

pdrt_status pdrt_workspace(pdrt_context *context, int64_t bytes, void **memory) {
    const int32_t *last = context->chunks + context->chunk_count - 1;
    if (bytes > last[1] - last[0]) {
        return pdrt_fail(context, PDRT_OUT_OF_MEMORY, "no workspace of {} bytes is planned",
                         &bytes);
    }
    *memory = context->arena + last[0];
    return PDRT_OK;
}

pdrt_status pdrt_carry(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                       const void **kept) {
    if (data != *kept) {
        char *first = context->arena + context->chunks[chunk];
        char *spare = *kept == first ? context->arena + context->chunks[chunk + 1] : first;
        *kept = memmove(spare, data, (size_t)bytes);
    }
    return PDRT_OK;
}
