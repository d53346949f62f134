/* Shares a product's rows among the context's threads, each of which calls OpenBLAS.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/blas_gemm.h"

#include "kernels/cpu/finish.h"
#include "kernels/cpu/product.h"

#include <cblas.h>

PDRT_ISA_BEGIN

/* Rows per call: few enough for an int, and many enough to repay the packing of the weights. */
enum { BLAS_ROWS = 4096 };

typedef struct blas_job {
    pdrt_gemm_shape shape;
    const float *input;
    const float *weights;
    float *output;
    const pdrt_epilogue *epilogue;
    int64_t parts;
} blas_job;

static void finish_row(const pdrt_target *target, int64_t row, int64_t columns) {
    for (int64_t column = 0; column < columns; column += PDRT_LANES) {
        const int64_t lanes = pdrt_least(columns - column, PDRT_LANES);
        const int64_t corner = row * columns + column;
        pdrt_vector sum = pdrt_vector_add(pdrt_vector_load_first(target->output + corner, lanes),
                                          pdrt_target_bias(target, column, lanes));
        pdrt_target_store(target, corner, &sum, 1, 1, lanes);
    }
    pdrt_target_finish(target, (pdrt_span){row, row + 1}, (pdrt_span){0, columns});
}

static void multiply_by_blas(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const blas_job *job = arguments;
    const int64_t depth = job->shape.depth;
    const int64_t columns = job->shape.columns;
    const pdrt_target target = pdrt_target_at(job->output, columns, job->epilogue, 0, 0);
    const pdrt_span rows = pdrt_share(job->shape.rows, 1, job->parts, begin, end);
    for (int64_t first = rows.begin; first < rows.end; first += BLAS_ROWS) {
        const int64_t count = pdrt_least(rows.end - first, BLAS_ROWS);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)count, (int)columns, (int)depth,
                    1, job->input + first * depth, (int)depth, job->weights,
                    (int)(pdrt_blocks(columns, PDRT_PANEL) * PDRT_PANEL), 0,
                    job->output + first * columns, (int)columns);
        for (int64_t row = first; row < first + count; row++) {
            finish_row(&target, row, columns);
        }
    }
}

pdrt_status pdrt_blas_gemm(pdrt_context *context, const pdrt_blas_gemm_shape *shape,
                           const float *input, const float *weights, float *output,
                           const pdrt_epilogue *epilogue) {
    const int64_t rows = shape->rows;
    const int64_t depth = shape->depth;
    const int64_t columns = shape->columns;
    if (rows == 0) {
        return PDRT_OK;
    }
    if (openblas_get_num_threads() != 1) {
        openblas_set_num_threads(1); /* or its threads would fight the context's for the cores */
    }
    const blas_job job = {*shape, input,    weights,
                          output, epilogue, pdrt_least(pdrt_workers(context), rows)};
    pdrt_account_floats(context, 2 * rows * depth * columns,
                        (rows + columns) * depth + rows * columns);
    pdrt_parallel(context, job.parts, pdrt_product_cost(rows, depth, columns) / job.parts,
                  multiply_by_blas, &job);
    return PDRT_OK;
}

PDRT_ISA_END
