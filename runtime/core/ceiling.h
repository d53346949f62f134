/* An allocator that holds another to a limit on the bytes in use.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CEILING_H
#define PDRT_CEILING_H

#include "runtime/core/api.h"

#include <stdbool.h>

typedef struct pdrt_ceiling {
    pdrt_allocator below;
    int64_t limit;
    int64_t used;
    bool has_refused; /* the latest request */
} pdrt_ceiling;

/* It points to `ceiling`. */
pdrt_allocator pdrt_ceiling_allocator(pdrt_ceiling *ceiling);

#endif
