/* Error messages in the manner of printf.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/failure.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void pdrt_failure_prepend(pdrt_error *error, const char *format, ...) {
    char text[sizeof error->message] = "";
    va_list values;
    va_start(values, format);
    /* The cause comes last and matters most, so it is the new text that is cut. */
    vsnprintf(text, sizeof text - strlen(error->message), format, values);
    va_end(values);
    const size_t length = strlen(text);
    memmove(error->message + length, error->message, strlen(error->message) + 1);
    memcpy(error->message, text, length);
}

void *pdrt_allocate_or_fail(uint64_t bytes, pdrt_error *error) {
    void *memory = bytes < PTRDIFF_MAX / 2 ? aligned_alloc(64, (size_t)(bytes | 63) + 1) : NULL;
    if (!memory) {
        (void)PDRT_FAILURE(error, "cannot allocate %" PRIu64 " bytes", bytes);
        error->status = PDRT_OUT_OF_MEMORY;
    }
    return memory;
}
