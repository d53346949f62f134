/* Failures as messages. A function that returns false, or NULL, has filled in its Failure. */
#ifndef OCR_FAILURE_H
#define OCR_FAILURE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Failure {
    char message[1280];
} Failure;

__attribute__((format(printf, 2, 3))) void failure_set(Failure *failure, const char *format, ...);

/* This is false, so that `return FAIL(failure, "...", ...)` reports and fails. */
#define FAIL(...) (failure_set(__VA_ARGS__), false)

/* Zeroed memory for free(). A count of zero is no failure. */
void *allocate(size_t count, size_t size, Failure *failure);

#endif
