/* Checking a caller's tensor against an input of the model.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_VALIDATE_H
#define PDRT_VALIDATE_H

#include "runtime/core/api.h"

#include <stdbool.h>

/* On success, `bytes` is the size of the tensor's data. */
pdrt_status pdrt_validate_input(const pdrt_port *port, bool lod_is_optional,
                                const pdrt_tensor *tensor, int64_t *bytes, pdrt_error *error);

#endif
