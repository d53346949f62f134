/* NumPy's .npy format: one array, after a header that is a Python dictionary.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_NPY_H
#define PDRT_NPY_H

#include "runtime/core/api.h"

#include <stdbool.h>

#define PDRT_NPY_MAGIC "\x93NUMPY"
#define PDRT_NPY_MAX_HEADER 384

/* Turns the contents of a file into a tensor: row-major, in this machine's byte order, and with
 * float16 widened to float32, and uint16 to uint64 as int64. It takes over `contents`, which come
 * from pdrt_allocate_or_fail, and reuses them where it can. The tensor's data is the caller's to
 * free. */
bool pdrt_npy_decode(uint8_t *contents, size_t bytes, pdrt_tensor *tensor, pdrt_error *error);

/* Says what a file is, from its first bytes, if it is one that people mistake for an array: a
 * phrase such as "it is empty". Otherwise NULL. */
const char *pdrt_describe_other_format(const uint8_t *start, size_t bytes);

/* Writes what goes before a tensor's data in a file, and returns its size. */
size_t pdrt_npy_encode_header(const pdrt_tensor *tensor, char header[PDRT_NPY_MAX_HEADER]);

int64_t pdrt_tensor_elements(const pdrt_tensor *tensor);

/* An unsigned number of up to eight bytes. */
static inline uint64_t pdrt_little_endian(const uint8_t *bytes, int count) {
    uint64_t value = 0;
    while (count-- > 0) {
        value = value << 8 | bytes[count];
    }
    return value;
}

#endif
