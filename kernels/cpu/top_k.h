/* The positions of each row's smallest or largest elements, in order.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_TOP_K_H
#define PDRT_TOP_K_H

#include "runtime/core/step.h"

typedef struct pdrt_top_k_shape {
    int64_t rows;
    int64_t length;
    int64_t kept;     /* at most `length` */
    int64_t key_type; /* a pdrt_key_type, which tells the type of the input */
    int64_t largest;
} pdrt_top_k_shape;

/* [rows, length] -> [rows, kept]. Of equal elements, the earlier comes first. */
pdrt_status pdrt_top_k(pdrt_context *context, const pdrt_top_k_shape *shape, const void *input,
                       int64_t *positions);

#endif
