/* The sizes and names of element types, and ports as text.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DESCRIBE_H
#define PDRT_DESCRIBE_H

#include "runtime/core/api.h"

static inline int pdrt_element_bytes(pdrt_element element) {
    static const uint8_t bytes[] = {
        [PDRT_BOOL] = 1,  [PDRT_INT8] = 1,  [PDRT_UINT8] = 1,   [PDRT_INT16] = 2,
        [PDRT_INT32] = 4, [PDRT_INT64] = 8, [PDRT_FLOAT32] = 4, [PDRT_FLOAT64] = 8,
    };
    return bytes[element];
}

/* As NumPy names it. Any value is accepted, since callers' tensors may hold any. */
const char *pdrt_element_name(pdrt_element element);

/* Adds to a message the shapes that a port allows, such as "[?,3,32..960/32]". */
void pdrt_error_add_extents(pdrt_error *error, const pdrt_port *port);

#endif
