/* The inverses of square matrices.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INVERSE_H
#define PDRT_INVERSE_H

#include "runtime/core/step.h"

typedef struct pdrt_inverse_shape {
    int64_t count;
    int64_t order;
} pdrt_inverse_shape;

/* Both tensors are [count, order, order]. Fails on a singular matrix. */
pdrt_status pdrt_inverse(pdrt_context *context, const pdrt_inverse_shape *shape,
                         const double *matrices, double *inverses);

#endif
