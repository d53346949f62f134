/* Failures as messages. */
#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void failure_set(Failure *failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
}

void *allocate(size_t count, size_t size, Failure *failure) {
    void *memory = calloc(count > 0 ? count : 1, size);
    if (!memory) {
        failure_set(failure, "out of memory");
    }
    return memory;
}
