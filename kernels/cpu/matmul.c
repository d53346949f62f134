/* Batched products. Blocks of the right matrix are packed into panels as they are needed, and the
 * left one is read where it lies.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/matmul.h"

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/product.h"
#include "kernels/simd/vector.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

enum { MAX_BLOCK_DEPTH = 256, GATHERED = PDRT_LANES == 4 ? 4 : 8 /* columns at a time */ };

typedef struct matmul_job {
    const pdrt_matmul_shape *shape;
    const float *left;
    const float *right;
    float *output;
    int64_t parts; /* of each matrix */
    bool by_rows;
    int64_t block_depth;
    int64_t block_columns;
    float *panels; /* a block for each worker */
} matmul_job;

/* Packs at most PDRT_PANEL columns. `strides` are those of the depth and of the column. */
static void pack_panel(const float *right, const int64_t strides[2], int64_t depth, int64_t columns,
                       float *panel) {
    const int64_t depth_stride = strides[0];
    const int64_t column_stride = strides[1];
    for (int64_t column = 0; column < PDRT_PANEL; column += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(columns - column);
        float *target = panel + column;
        if (lanes <= 0) {
            break; /* no tile reads a vector that has no columns */
        }
        const float *source = right + column * column_stride;
        if (column_stride == 1) {
            for (int64_t k = 0; k < depth; k++) {
                pdrt_vector_store(target + k * PDRT_PANEL,
                                  pdrt_vector_load_first(source + k * depth_stride, lanes));
            }
            continue;
        }
        /* Spare lanes repeat the last column. */
        for (int64_t lane = 0; lane < PDRT_LANES; lane += GATHERED) {
            const float *sources[GATHERED];
            PDRT_UNROLL
            for (int i = 0; i < GATHERED; i++) {
                sources[i] = source + pdrt_least(lane + i, lanes - 1) * column_stride;
            }
            PDRT_NO_UNROLL
            for (int64_t k = 0; k < depth; k++) {
                float values[GATHERED];
                PDRT_UNROLL
                for (int i = 0; i < GATHERED; i++) {
                    values[i] = sources[i][k * depth_stride];
                }
                memcpy(target + k * PDRT_PANEL + lane, values, sizeof values);
            }
        }
    }
}

/* `output` is the corner of the whole matrix, as are `left` and `right`. */
static void multiply_matrix(const matmul_job *job, const float *left, const float *right,
                            float *output, pdrt_span rows, pdrt_span columns, float *panels) {
    const pdrt_matmul_shape *shape = job->shape;
    const int64_t *right_strides = shape->right_strides + 2;
    pdrt_product product = {.rows = rows.end - rows.begin,
                            .row_stride = shape->left_strides[2],
                            .depth_stride = shape->left_strides[3],
                            .panels = panels,
                            .output_stride = shape->output_strides[2]};
    for (int64_t column = columns.begin; column < columns.end; column += job->block_columns) {
        product.columns = pdrt_least(job->block_columns, columns.end - column);
        product.output = output + rows.begin * product.output_stride + column;
        const pdrt_epilogue add = {.residual = product.output, .low = -INFINITY, .high = INFINITY};
        for (int64_t k = 0; k < shape->depth; k += job->block_depth) {
            product.depth = pdrt_least(job->block_depth, shape->depth - k);
            for (int64_t i = 0; i < product.columns; i += PDRT_PANEL) {
                pack_panel(right + k * right_strides[0] + (column + i) * right_strides[1],
                           right_strides, product.depth, product.columns - i,
                           panels + i * product.depth);
            }
            product.left = left + rows.begin * product.row_stride + k * product.depth_stride;
            product.epilogue = k > 0 ? &add : NULL;
            pdrt_multiply(&product);
        }
        for (int64_t row = 0; row < product.rows && shape->depth == 0; row++) {
            memset(product.output + row * product.output_stride, 0,
                   (size_t)product.columns * sizeof(float));
        }
    }
}

static int64_t matrix_offset(const int64_t *strides, int64_t outer, int64_t inner) {
    return outer * strides[0] + inner * strides[1];
}

/* Items are the parts of all matrices. */
static void multiply_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    const matmul_job *job = arguments;
    const pdrt_matmul_shape *shape = job->shape;
    for (int64_t matrix = begin / job->parts; matrix * job->parts < end; matrix++) {
        const pdrt_span own =
            pdrt_overlap((pdrt_span){begin, end}, matrix * job->parts, job->parts);
        pdrt_span rows = {0, shape->rows};
        pdrt_span columns = {0, shape->columns};
        pdrt_span *shared = job->by_rows ? &rows : &columns;
        *shared =
            pdrt_share(shared->end, job->by_rows ? 1 : PDRT_PANEL, job->parts, own.begin, own.end);
        const int64_t outer = matrix / shape->batch[1];
        const int64_t inner = matrix % shape->batch[1];
        multiply_matrix(job, job->left + matrix_offset(shape->left_strides, outer, inner),
                        job->right + matrix_offset(shape->right_strides, outer, inner),
                        job->output + matrix_offset(shape->output_strides, outer, inner), rows,
                        columns, job->panels + worker * job->block_depth * job->block_columns);
    }
}

pdrt_status pdrt_matmul(pdrt_context *context, const pdrt_matmul_shape *shape, const float *left,
                        const float *right, float *output) {
    const int64_t matrices = shape->batch[0] * shape->batch[1];
    if (matrices == 0 || shape->rows == 0 || shape->columns == 0) {
        return PDRT_OK;
    }
    matmul_job job = {.shape = shape,
                      .left = left,
                      .right = right,
                      .output = output,
                      .by_rows = shape->rows > shape->columns,
                      .block_depth = pdrt_even_block(shape->depth, MAX_BLOCK_DEPTH)};
    job.block_columns = pdrt_round_up(
        pdrt_even_block(shape->columns, PDRT_L2_FLOATS / 2 / MAX_BLOCK_DEPTH), PDRT_PANEL);
    PDRT_TRY(pdrt_workspace_floats(context, 0, (double)(job.block_depth * job.block_columns),
                                   &job.panels));
    const int64_t workers = pdrt_workers(context);
    const int64_t divisible = job.by_rows ? shape->rows : pdrt_blocks(shape->columns, PDRT_PANEL);
    job.parts =
        matrices % workers == 0 || matrices > 8 * workers ? 1 : pdrt_least(workers, divisible);
    const int64_t cost = 200 + pdrt_product_cost(shape->rows + 8, shape->depth, shape->columns);
    const int64_t results = matrices * shape->rows * shape->columns;
    pdrt_account_floats(context, 2 * results * shape->depth,
                        results + matrices * (shape->rows + shape->columns) * shape->depth);
    pdrt_parallel(context, matrices * job.parts, cost / job.parts, multiply_parts, &job);
    return PDRT_OK;
}

PDRT_ISA_END
