/* Groups the equal rows of a matrix by sorting them.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/distinct_rows.h"

#include "kernels/cpu/ranking.h"

static uint64_t key_at(const pdrt_distinct_rows_shape *shape, const void *input, int64_t row,
                       int64_t column) {
    return pdrt_key_of((pdrt_key_type)shape->key_type, input, row * shape->width + column);
}

static int rows_differ(const pdrt_distinct_rows_shape *shape, const void *input, int64_t left,
                       int64_t right) {
    for (int64_t column = 0; column < shape->width; column++) {
        if (key_at(shape, input, left, column) != key_at(shape, input, right, column)) {
            return 1;
        }
    }
    return 0;
}

/* Stable sorts from the last column to the first leave the rows in lexical order. */
static void sort_rows(const pdrt_distinct_rows_shape *shape, const void *input,
                      pdrt_ranked *order) {
    for (int64_t row = 0; row < shape->rows; row++) {
        order[row].position = row;
    }
    for (int64_t column = shape->width - 1; column >= 0; column--) {
        for (int64_t rank = 0; rank < shape->rows; rank++) {
            order[rank].key = key_at(shape, input, order[rank].position, column);
        }
        pdrt_sort_ranked(order, order + shape->rows, shape->rows);
    }
}

pdrt_status pdrt_distinct_rows(pdrt_context *context, const pdrt_distinct_rows_shape *shape,
                               const void *input, int64_t *groups, int64_t *firsts, int64_t *sizes,
                               int64_t *count) {
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, 2 * shape->rows * (int64_t)sizeof(pdrt_ranked), &memory));
    pdrt_ranked *order = memory;
    sort_rows(shape, input, order);
    /* At first a group goes by its first row, which either order visits before its others. */
    int64_t first = 0;
    for (int64_t rank = 0; rank < shape->rows; rank++) {
        const int64_t row = order[rank].position;
        if (rank == 0 || rows_differ(shape, input, first, row)) {
            first = row;
        }
        groups[row] = first;
    }
    *count = 0;
    for (int64_t rank = 0; rank < shape->rows; rank++) {
        const int64_t row = shape->sorted ? order[rank].position : rank;
        if (groups[row] == row) {
            firsts[*count] = row;
            sizes[*count] = 1;
            groups[row] = (*count)++;
        } else {
            groups[row] = groups[groups[row]];
            sizes[groups[row]]++;
        }
    }
    return PDRT_OK;
}
