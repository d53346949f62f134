/* Error messages in the manner of printf, for code that has stdio. `error` is never NULL.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FAILURE_H
#define PDRT_FAILURE_H

#include "runtime/core/api.h"

#include <stdbool.h>

#ifdef __GNUC__
#define PDRT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define PDRT_PRINTF(format_index)
#endif

/* Puts formatted text before the message, which may be empty. */
PDRT_PRINTF(2) void pdrt_failure_prepend(pdrt_error *error, const char *format, ...);

/* These are false, so that `return PDRT_FAILURE(error, "...", ...)` reports and fails. */
#define PDRT_FAILURE(error, ...)                                                                   \
    ((error)->status = PDRT_BAD_INPUT, (error)->message[0] = '\0',                                 \
     PDRT_FAILURE_WITHIN(error, __VA_ARGS__))
#define PDRT_FAILURE_WITHIN(error, ...) (pdrt_failure_prepend(error, __VA_ARGS__), false)

/* Memory for free(), aligned to 64, or NULL with the failure recorded. */
void *pdrt_allocate_or_fail(uint64_t bytes, pdrt_error *error);

#endif
