/* Composing error messages without stdio.
 *
 * Each "{}" in a format stands for the next of `values`. If that is NULL, the format is copied as
 * it is, which is how names are added. Text that does not fit is cut. A NULL error is ignored.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_MESSAGE_H
#define PDRT_MESSAGE_H

#include "runtime/core/api.h"

#define PDRT_NUMBERS(...) ((const int64_t[]){__VA_ARGS__})

/* Marks a function that only failures call, which keeps its callers' other paths lean. */
#ifdef __GNUC__
#define PDRT_COLD __attribute__((cold, noinline))
#else
#define PDRT_COLD
#endif

static inline pdrt_status pdrt_error_clear(pdrt_error *error) {
    if (error) {
        error->status = PDRT_OK;
        error->message[0] = '\0';
    }
    return PDRT_OK;
}

void pdrt_error_add(pdrt_error *error, const char *format, const int64_t *values);
/* Adds a name or a path, shortened if it would crowd out the rest of the message. */
void pdrt_error_add_name(pdrt_error *error, const char *name);
/* Adds a shape such as "[2,3]". */
void pdrt_error_add_shape(pdrt_error *error, int rank, const int64_t *shape);

/* Starts a message, and returns `status`. */
static inline pdrt_status pdrt_error_set(pdrt_error *error, pdrt_status status, const char *format,
                                         const int64_t *values) {
    if (error) {
        error->status = status;
        error->message[0] = '\0';
        pdrt_error_add(error, format, values);
    }
    return status;
}

#endif
