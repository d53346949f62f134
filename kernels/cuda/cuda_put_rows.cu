/* Copies rows into a table, in words if they allow it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_put_rows.h"

#include "kernels/cuda/cuda_loops.cuh"

template <typename Word>
PDRT_KERNEL put_rows(pdrt_work work, int64_t width, const int64_t *ids, const void *rows,
                     void *table) {
    PDRT_EACH_POINT(uint64_t, point, work) {
        uint64_t given = point;
        const int64_t column = pdrt_peel(given, width);
        ((Word *)table)[ids[given] * width + column] = ((const Word *)rows)[point];
    }
}

pdrt_status pdrt_cuda_put_rows(pdrt_context *context, const pdrt_cuda_put_rows_shape *shape,
                               const void *table, const int64_t *ids, const void *rows,
                               void *next_table) {
    const bool has_words =
        ((uintptr_t)shape->row_bytes | (uintptr_t)rows | (uintptr_t)next_table) % 4 == 0;
    const int64_t width = has_words ? shape->row_bytes / 4 : shape->row_bytes;
    pdrt_account(context, 0, 2 * shape->given * shape->row_bytes);
    PDRT_TRY(pdrt_cuda_copy(context, next_table, table, shape->rows * shape->row_bytes));
    return pdrt_launch_points(context, has_words ? put_rows<uint32_t> : put_rows<uint8_t>,
                              shape->given * width, width, ids, rows, next_table);
}
