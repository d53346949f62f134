/* Writes variables as Paddle's tensor files.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/core/message.h"
#include "runtime/core/step.h"
#include "runtime/train/train.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PREFIX_BYTES = 20, MOST_HEADER_BYTES = 128, MOST_PATH_BYTES = 4096 };

/* Zero versions and levels of LoD, the length of a TensorDesc, and that message. */
static size_t encode_header(const pdrt_tensor *tensor, uint8_t header[MOST_HEADER_BYTES]) {
    enum { TYPE_TAG = 0x08, EXTENT_TAG = 0x10 };
    static const uint8_t codes[] = {
        [PDRT_BOOL] = 0,    [PDRT_INT16] = 1,   [PDRT_INT32] = 2,  [PDRT_INT64] = 3,
        [PDRT_FLOAT32] = 5, [PDRT_FLOAT64] = 6, [PDRT_UINT8] = 20, [PDRT_INT8] = 21,
    };
    memset(header, 0, PREFIX_BYTES);
    size_t size = PREFIX_BYTES;
    header[size++] = TYPE_TAG;
    header[size++] = codes[tensor->element];
    for (int axis = 0; axis < tensor->rank; axis++) {
        header[size++] = EXTENT_TAG;
        uint32_t rest = (uint32_t)tensor->shape[axis];
        for (; rest > 0x7F; rest >>= 7) {
            header[size++] = (uint8_t)(rest | 0x80);
        }
        header[size++] = (uint8_t)rest;
    }
    header[PREFIX_BYTES - 4] = (uint8_t)(size - PREFIX_BYTES);
    return size;
}

/* These return an error number. */

static int create_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const int failure = mkdir(path, 0777) == 0 ? 0 : errno;
        *slash = '/';
        if (failure != 0 && failure != EEXIST) {
            return failure;
        }
    }
    return 0;
}

static int write_tensor(const char *path, const pdrt_tensor *tensor) {
    FILE *stream = fopen(path, "wb");
    if (!stream) {
        return errno;
    }
    uint8_t header[MOST_HEADER_BYTES];
    const size_t header_bytes = encode_header(tensor, header);
    const size_t bytes =
        (size_t)(pdrt_product(tensor->rank, tensor->shape) * pdrt_element_bytes(tensor->element));
    const bool is_written = fwrite(header, 1, header_bytes, stream) == header_bytes &&
                            fwrite(tensor->data, 1, bytes, stream) == bytes;
    const int failure = is_written ? 0 : errno;
    return fclose(stream) != 0 && failure == 0 ? errno : failure;
}

static bool leaves_directory(const char *name) {
    return strncmp(name, "../", 3) == 0 || strstr(name, "/../");
}

static int save_tensor(const char *directory, const char *name, const pdrt_tensor *tensor) {
    char path[MOST_PATH_BYTES];
    char partial[MOST_PATH_BYTES];
    if (leaves_directory(name)) {
        return EINVAL;
    }
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path ||
        snprintf(partial, sizeof partial, "%s.partial", path) >= (int)sizeof partial) {
        return ENAMETOOLONG;
    }
    int failure = create_parents(path);
    failure = failure != 0 ? failure : write_tensor(partial, tensor);
    if (failure == 0 && rename(partial, path) != 0) {
        failure = errno;
    }
    if (failure != 0) {
        remove(partial);
    }
    return failure;
}

pdrt_status pdrt_save_variables(const pdrt_context *context, const char *directory,
                                pdrt_error *error) {
    if (!directory || directory[0] == '\0') {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the directory is NULL or empty", NULL);
    }
    for (int index = 0; index < pdrt_variable_count(); index++) {
        const char *name = pdrt_variable_name(index);
        pdrt_tensor tensor;
        PDRT_TRY(pdrt_get_variable(context, name, &tensor, error));
        const int failure = save_tensor(directory, name, &tensor);
        if (failure != 0) {
            pdrt_error_set(error, PDRT_SYSTEM_ERROR, "cannot write ", NULL);
            pdrt_error_add_name(error, directory);
            pdrt_error_add(error, "/", NULL);
            pdrt_error_add_name(error, name);
            pdrt_error_add(error, ": ", NULL);
            pdrt_error_add(error, strerror(failure), NULL);
            return PDRT_SYSTEM_ERROR;
        }
    }
    return pdrt_error_clear(error);
}
