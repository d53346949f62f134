/* Counter-based random numbers: each depends on the key, the context's seed and step, the
 * iteration and its position alone.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_RANDOM_UNIFORM_H
#define PDRT_RANDOM_UNIFORM_H

#include "runtime/core/step.h"

typedef struct pdrt_random_uniform_shape {
    int64_t count;
    int64_t key;
} pdrt_random_uniform_shape;

/* Fills `numbers` from [0, 1). */
pdrt_status pdrt_random_uniform(pdrt_context *context, const pdrt_random_uniform_shape *shape,
                                const int64_t *iteration, double *numbers);

#endif
