/* A step of Adam or AdamW, in one pass over a table and its two moments.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ADAM_H
#define PDRT_ADAM_H

#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_adam_shape {
    int64_t rows; /* of the table */
    int64_t width;
    int64_t sparse; /* the gradient has only `given` rows, those that the rising `ids` name */
    int64_t given;
    int64_t lazy; /* the other rows keep their moments; otherwise their gradient is zero */
    /* Where there is a gradient, epsilon is added to the second moment's unbiased root. */
    int64_t unbiased_epsilon;
    double decay; /* every row first shrinks by this times the rate */
} pdrt_adam_shape;

/* The last three pointers may be the first three. Those from `rate` on hold one number each. */
#define pdrt_adam PDRT_ISA_NAME(pdrt_adam)
pdrt_status pdrt_adam(pdrt_context *context, const pdrt_adam_shape *shape, const float *table,
                      const float *first, const float *second, const float *gradient,
                      const int64_t *ids, const float *rate, const float *beta1, const float *beta2,
                      const float *epsilon, const float *beta1_power, const float *beta2_power,
                      float *next_table, float *next_first, float *next_second);

#endif
