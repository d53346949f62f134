/* Matrix inversion, by Gauss-Jordan elimination with partial pivoting.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/inverse.h"

#include <math.h>

/* Swaps row `column` with row `pivot`, scales it to hold 1 in that column, and clears the column
 * from the other rows. */
static void eliminate(double *rows, int64_t order, int64_t column, int64_t pivot) {
    const int64_t width = 2 * order;
    double *lead = rows + column * width;
    const double divisor = rows[pivot * width + column];
    for (int64_t entry = column; entry < width; entry++) {
        const double scaled = rows[pivot * width + entry] / divisor;
        rows[pivot * width + entry] = lead[entry];
        lead[entry] = scaled;
    }
    for (int64_t row = 0; row < order; row++) {
        if (row == column) {
            continue;
        }
        const double factor = rows[row * width + column];
        for (int64_t entry = column; entry < width; entry++) {
            rows[row * width + entry] -= factor * lead[entry];
        }
    }
}

/* Turns [matrix | identity] into [identity | inverse]. Returns whether there is an inverse. */
static int reduce_rows(double *rows, int64_t order) {
    const int64_t width = 2 * order;
    for (int64_t column = 0; column < order; column++) {
        int64_t pivot = column;
        for (int64_t row = column + 1; row < order; row++) {
            if (fabs(rows[row * width + column]) > fabs(rows[pivot * width + column])) {
                pivot = row;
            }
        }
        if (rows[pivot * width + column] == 0) {
            return 0;
        }
        eliminate(rows, order, column, pivot);
    }
    return 1;
}

pdrt_status pdrt_inverse(pdrt_context *context, const pdrt_inverse_shape *shape,
                         const double *matrices, double *inverses) {
    const int64_t order = shape->order;
    if (shape->count == 0) {
        return PDRT_OK;
    }
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, 2 * order * order * (int64_t)sizeof(double), &memory));
    double *rows = memory;
    for (int64_t matrix = 0; matrix < shape->count; matrix++) {
        for (int64_t row = 0; row < order; row++) {
            for (int64_t column = 0; column < order; column++) {
                rows[2 * row * order + column] = *matrices++;
                rows[(2 * row + 1) * order + column] = row == column;
            }
        }
        if (!reduce_rows(rows, order)) {
            return pdrt_fail(context, PDRT_BAD_INPUT, "matrix {} is singular", &matrix);
        }
        for (int64_t row = 0; row < order; row++) {
            for (int64_t column = 0; column < order; column++) {
                *inverses++ = rows[(2 * row + 1) * order + column];
            }
        }
    }
    return PDRT_OK;
}
