/* Gauss-Jordan elimination with partial pivoting.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/solve.h"

#include <math.h>

static int64_t largest_below(const pdrt_solve_shape *shape, const double *rows, int64_t column) {
    int64_t best = column;
    for (int64_t row = column + 1; row < shape->order; row++) {
        if (fabs(rows[row * shape->width + column]) > fabs(rows[best * shape->width + column])) {
            best = row;
        }
    }
    return best;
}

/* Leaves 1 on the diagonal of a column and 0 elsewhere. Returns the pivot, negated by a swap. */
static double eliminate(const pdrt_solve_shape *shape, double *rows, int64_t column) {
    double *lead = rows + column * shape->width;
    double *chosen = rows + largest_below(shape, rows, column) * shape->width;
    const double pivot = chosen[column];
    if (pivot == 0) {
        return 0;
    }
    for (int64_t entry = column; entry < shape->width; entry++) {
        const double scaled = chosen[entry] / pivot;
        chosen[entry] = lead[entry];
        lead[entry] = scaled;
    }
    for (int64_t index = 0; index < shape->order; index++) {
        double *row = rows + index * shape->width;
        const double factor = row[column];
        for (int64_t entry = column; row != lead && entry < shape->width; entry++) {
            row[entry] -= factor * lead[entry];
        }
    }
    return chosen == lead ? pivot : -pivot;
}

pdrt_status pdrt_solve(pdrt_context *context, const pdrt_solve_shape *shape, const double *systems,
                       double *reduced, double *pivots) {
    const int64_t size = shape->order * shape->width;
    for (int64_t entry = 0; entry < shape->count * size; entry++) {
        reduced[entry] = systems[entry];
    }
    for (int64_t system = 0; system < shape->count; system++) {
        for (int64_t column = 0; column < shape->order; column++) {
            *pivots++ = eliminate(shape, reduced + system * size, column);
        }
    }
    pdrt_account(context, 2 * shape->count * size * shape->order,
                 2 * shape->count * size * (int64_t)sizeof(double));
    return PDRT_OK;
}
