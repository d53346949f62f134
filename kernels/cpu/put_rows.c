/* Copies rows into a table.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/put_rows.h"

#include <string.h>

typedef struct put_job {
    size_t row_bytes;
    const int64_t *ids;
    const char *rows;
    char *table;
} put_job;

static void put_range(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const put_job *job = arguments;
    for (int64_t given = begin; given < end; given++) {
        memcpy(job->table + (size_t)job->ids[given] * job->row_bytes,
               job->rows + (size_t)given * job->row_bytes, job->row_bytes);
    }
}

pdrt_status pdrt_put_rows(pdrt_context *context, const pdrt_put_rows_shape *shape,
                          const void *table, const int64_t *ids, const void *rows,
                          void *next_table) {
    if (next_table != table) {
        memcpy(next_table, table, (size_t)(shape->rows * shape->row_bytes));
    }
    const put_job job = {(size_t)shape->row_bytes, ids, rows, next_table};
    pdrt_account(context, 0, 2 * shape->given * shape->row_bytes);
    pdrt_parallel(context, shape->given, 20 + shape->row_bytes / 16, put_range, &job);
    return PDRT_OK;
}
