/* The solutions of square linear systems.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SOLVE_H
#define PDRT_SOLVE_H

#include "runtime/core/step.h"

typedef struct pdrt_solve_shape {
    int64_t count;
    int64_t order;
    int64_t width; /* at least `order` */
} pdrt_solve_shape;

/* systems [count, order, width], each a square matrix followed by the right-hand sides
 * reduced [count, order, width], with the solutions in place of those sides
 * pivots  [count, order], whose product is the determinant
 *
 * A singular matrix has a pivot of 0, and its solutions mean nothing. */
pdrt_status pdrt_solve(pdrt_context *context, const pdrt_solve_shape *shape, const double *systems,
                       double *reduced, double *pivots);

#endif
