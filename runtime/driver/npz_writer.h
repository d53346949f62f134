/* Writing tensors to an .npz file.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_NPZ_WRITER_H
#define PDRT_NPZ_WRITER_H

#include "runtime/core/api.h"

#include <stdbool.h>

/* Writes each tensor under the name of its port, followed by its LoD as NAME.lod0 and so on. A
 * name that repeats is written once. The file appears whole or not at all, unless `path` is a
 * device or a pipe, and its bytes depend on nothing but the tensors. */
bool pdrt_npz_write(const char *path, int count, const pdrt_port *ports, const pdrt_tensor *tensors,
                    pdrt_error *error);

#endif
