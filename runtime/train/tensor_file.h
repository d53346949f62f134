/* Paddle's file of one tensor.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_TENSOR_FILE_H
#define PDRT_TENSOR_FILE_H

#include "runtime/train/files.h"

#include <stdbool.h>

/* The size of a valid tensor's data, saturating. */
size_t pdrt_tensor_bytes(const pdrt_tensor *tensor);

enum { PDRT_TENSOR_HEADER_BYTES = 128 };

/* Encodes what comes before a tensor's elements, without LoD, and returns its size. */
size_t pdrt_tensor_file_header(const pdrt_tensor *tensor, uint8_t header[PDRT_TENSOR_HEADER_BYTES]);

/* Writes DIRECTORY/NAME, without LoD, whole or not at all. It creates the directory if need be.
 * `checksum` receives the file's CRC-32, unless it is NULL. */
pdrt_status pdrt_tensor_file_write(const char *directory, const char *name,
                                   const pdrt_tensor *tensor, uint32_t *checksum,
                                   pdrt_error *error);

/* Whether `file` is exactly one tensor of a known type. Its LoD is passed over, and `data` points
 * into the file, at any alignment. */
bool pdrt_tensor_file_parse(pdrt_bytes file, pdrt_tensor *tensor);

#endif
