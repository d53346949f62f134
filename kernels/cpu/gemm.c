/* Shares a matrix product among threads.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/gemm.h"

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/product.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

typedef struct gemm_job {
    pdrt_product whole;
    int64_t parts;
    bool by_rows;
} gemm_job;

static void multiply_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const gemm_job *job = arguments;
    pdrt_product part = job->whole;
    if (job->by_rows) {
        const pdrt_span rows = pdrt_share(part.rows, 1, job->parts, begin, end);
        part.rows = rows.end - rows.begin;
        part.left += rows.begin * part.row_stride;
        part.output += rows.begin * part.output_stride;
        part.first_row = rows.begin;
    } else {
        const pdrt_span columns = pdrt_share(part.columns, PDRT_PANEL, job->parts, begin, end);
        part.columns = columns.end - columns.begin;
        part.panels += columns.begin * part.depth;
        part.output += columns.begin;
        part.first_column = columns.begin;
    }
    pdrt_multiply(&part);
}

pdrt_status pdrt_gemm(pdrt_context *context, const pdrt_gemm_shape *shape, const float *input,
                      const float *panels, float *output, const pdrt_epilogue *epilogue) {
    const int64_t rows = shape->rows;
    const int64_t depth = shape->depth;
    const int64_t columns = shape->columns;
    if (rows == 0 || columns == 0) {
        return PDRT_OK;
    }
    gemm_job job = {.whole = {.rows = rows,
                              .depth = depth,
                              .columns = columns,
                              .left = input,
                              .row_stride = depth,
                              .depth_stride = 1,
                              .panels = panels,
                              .output = output,
                              .output_stride = columns,
                              .epilogue = epilogue}};
    /* Every thread reads all of the operand that is not split. Rows are favoured, as the layers
     * before and after then find their share of them in the same core's cache. */
    job.by_rows = rows * 4 >= columns;
    job.parts =
        pdrt_least(pdrt_workers(context), job.by_rows ? rows : pdrt_blocks(columns, PDRT_PANEL));
    pdrt_account_floats(context, 2 * rows * depth * columns,
                        (rows + columns) * depth + rows * columns);
    pdrt_parallel(context, job.parts, pdrt_product_cost(rows, depth, columns) / job.parts,
                  multiply_parts, &job);
    return PDRT_OK;
}

PDRT_ISA_END
