/* Composing error messages without stdio.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/message.h"

#include <string.h>

enum { LONGEST_NAME = 300 };

static void add_text(pdrt_error *error, const char *text, size_t length) {
    const size_t used = strlen(error->message);
    const size_t room = sizeof error->message - 1 - used;
    const size_t taken = length < room ? length : room;
    memcpy(error->message + used, text, taken);
    error->message[used + taken] = '\0';
}

static void add_number(pdrt_error *error, int64_t value) {
    char digits[20];
    size_t first = sizeof digits;
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do {
        digits[--first] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    if (value < 0) {
        digits[--first] = '-';
    }
    add_text(error, digits + first, sizeof digits - first);
}

void pdrt_error_add(pdrt_error *error, const char *format, const int64_t *values) {
    if (!error) {
        return;
    }
    for (const char *hole; values && (hole = strstr(format, "{}")) != NULL; format = hole + 2) {
        add_text(error, format, (size_t)(hole - format));
        add_number(error, *values++);
    }
    add_text(error, format, strlen(format));
}

void pdrt_error_add_name(pdrt_error *error, const char *name) {
    if (!error) {
        return;
    }
    const size_t length = strlen(name);
    if (length <= LONGEST_NAME) {
        add_text(error, name, length);
        return;
    }
    add_text(error, name, LONGEST_NAME / 2);
    add_text(error, "...", 3);
    add_text(error, name + length - LONGEST_NAME / 2, LONGEST_NAME / 2);
}

void pdrt_error_add_shape(pdrt_error *error, int rank, const int64_t *shape) {
    pdrt_error_add(error, "[", NULL);
    for (int axis = 0; axis < rank; axis++) {
        pdrt_error_add(error, axis > 0 ? ",{}" : "{}", &shape[axis]);
    }
    pdrt_error_add(error, "]", NULL);
}
