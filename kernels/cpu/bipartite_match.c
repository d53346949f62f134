/* Greedy matching. Each free row remembers its best free column, and looks again only when another
 * row takes that.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/bipartite_match.h"

#include <float.h>

/* Paddle takes less than this for no overlap, unless an image has many rows. */
#define LEAST_SIMILARITY 1e-6f
enum { MANY_ROWS = 130, NONE = -1 };

typedef struct table {
    const float *cells;
    int64_t rows;
    int64_t columns;
    int64_t *matches;
} table;

static float cell(const table *image, int64_t row, int64_t column) {
    return image->cells[row * image->columns + column];
}

static int64_t best_free_column(const table *image, int64_t row) {
    const float least = image->rows < MANY_ROWS ? LEAST_SIMILARITY : FLT_MIN;
    int64_t best = NONE;
    for (int64_t column = 0; column < image->columns; column++) {
        if (image->matches[column] == NONE && cell(image, row, column) >= least &&
            (best == NONE || cell(image, row, column) > cell(image, row, best))) {
            best = column;
        }
    }
    return best;
}

static int64_t keenest_row(const table *image, const int64_t *wishes) {
    int64_t best = NONE;
    float most = 0;
    for (int64_t row = 0; row < image->rows; row++) {
        const float similarity = wishes[row] == NONE ? -1.0f : cell(image, row, wishes[row]);
        if (similarity > most || (similarity == most && wishes[row] < wishes[best])) {
            best = row;
            most = similarity;
        }
    }
    return best;
}

static void match_rows(const table *image, int64_t *wishes) {
    for (int64_t column = 0; column < image->columns; column++) {
        image->matches[column] = NONE;
    }
    for (int64_t row = 0; row < image->rows; row++) {
        wishes[row] = best_free_column(image, row);
    }
    for (int64_t winner; (winner = keenest_row(image, wishes)) != NONE;) {
        const int64_t taken = wishes[winner];
        image->matches[taken] = winner;
        wishes[winner] = NONE;
        for (int64_t row = 0; row < image->rows; row++) {
            wishes[row] = wishes[row] == taken ? best_free_column(image, row) : wishes[row];
        }
    }
}

static int64_t best_row(const table *image, int64_t column, float threshold) {
    int64_t best = NONE;
    for (int64_t row = 0; row < image->rows; row++) {
        const float similarity = cell(image, row, column);
        if (similarity >= threshold && similarity >= LEAST_SIMILARITY &&
            (best == NONE || similarity > cell(image, best, column))) {
            best = row;
        }
    }
    return best;
}

pdrt_status pdrt_bipartite_match(pdrt_context *context, const pdrt_bipartite_match_shape *shape,
                                 const float *similarities, const int64_t *offsets,
                                 int64_t *matches) {
    void *wishes = NULL;
    PDRT_TRY(pdrt_workspace(context, offsets[shape->images] * (int64_t)sizeof(int64_t), &wishes));
    const int64_t columns = shape->columns;
    for (int64_t index = 0; index < shape->images; index++) {
        const table image = {similarities + offsets[index] * columns,
                             offsets[index + 1] - offsets[index], columns,
                             matches + index * columns};
        match_rows(&image, (int64_t *)wishes);
        for (int64_t column = 0; shape->fills && column < columns; column++) {
            if (image.matches[column] == NONE) {
                image.matches[column] = best_row(&image, column, (float)shape->threshold);
            }
        }
    }
    return PDRT_OK;
}
