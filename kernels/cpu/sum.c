/* Sums, taken pairwise over blocks so that rounding grows with the logarithm of the length.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/sum.h"

#include "kernels/cpu/blocking.h"
#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

enum {
    SUM_WIDTH = 4,   /* vectors summed side by side */
    BLOCK_ROWS = 64, /* rows added in sequence */
    SLAB = 256       /* the columns of one item of work */
};

typedef struct sum_job {
    const pdrt_sum_shape *shape;
    const float *input;
    float *output;
    int64_t slabs;
} sum_job;

PDRT_INLINE void sum_vectors(const float *input, int64_t rows, int64_t stride, float *output,
                             int width, int64_t lanes) {
    pdrt_vector sums[SUM_WIDTH];
    PDRT_UNROLL
    for (int v = 0; v < width; v++) {
        sums[v] = pdrt_vector_zero();
    }
    PDRT_NO_UNROLL
    for (int64_t row = 0; row < rows; row++) {
        PDRT_UNROLL
        for (int64_t v = 0; v < width; v++) {
            sums[v] = pdrt_vector_add(
                sums[v], pdrt_vector_load_first(input + row * stride + v * PDRT_LANES, lanes));
        }
    }
    PDRT_UNROLL
    for (int64_t v = 0; v < width; v++) {
        pdrt_vector_store_first(output + v * PDRT_LANES, sums[v], lanes);
    }
}

/* Sums the rows of at most SLAB columns. The recursion is as deep as the logarithm of `rows`. */
static void sum_rows(const float *input, int64_t rows, int64_t stride, int64_t columns,
                     float *output) {
    if (rows > BLOCK_ROWS) {
        const int64_t half = pdrt_round_up(rows / 2, BLOCK_ROWS);
        float halves[2][SLAB];
        sum_rows(input, half, stride, columns, halves[0]);
        sum_rows(input + half * stride, rows - half, stride, columns, halves[1]);
        sum_rows((const float *)halves, 2, SLAB, columns, output);
        return;
    }
    const int64_t wide = (int64_t)SUM_WIDTH * PDRT_LANES;
    int64_t column = 0;
    for (; column + wide <= columns; column += wide) {
        sum_vectors(input + column, rows, stride, output + column, SUM_WIDTH, PDRT_LANES);
    }
    for (; column < columns; column += PDRT_LANES) {
        sum_vectors(input + column, rows, stride, output + column, 1,
                    pdrt_vector_count(columns - column));
    }
}

static float sum_adjacent(const float *input, int64_t length) {
    const int64_t wide = (int64_t)SUM_WIDTH * PDRT_LANES;
    pdrt_vector sum = pdrt_vector_zero();
    int64_t done = 0;
    if (length >= 2 * wide) {
        float columns[SUM_WIDTH * PDRT_LANES];
        sum_rows(input, length / wide, wide, wide, columns);
        for (int64_t column = 0; column < wide; column += PDRT_LANES) {
            sum = pdrt_vector_add(sum, pdrt_vector_load(columns + column));
        }
        done = length - length % wide;
    }
    for (; done < length; done += PDRT_LANES) {
        sum = pdrt_vector_add(
            sum, pdrt_vector_load_first(input + done, pdrt_vector_count(length - done)));
    }
    return pdrt_vector_total(sum);
}

/* Takes several narrow rows as one, to fill the vectors and to have sums that run side by side. */
static void sum_narrow_rows(const float *input, int64_t rows, int64_t columns, float *output) {
    const int64_t wide = (int64_t)SUM_WIDTH * PDRT_LANES;
    int64_t joined = SLAB / columns;
    while (joined > 1 && joined * columns % wide != 0) {
        joined--;
    }
    joined = joined > 1 ? joined : SLAB / columns;
    const int64_t whole = rows - rows % joined;
    float sums[2 * SLAB];
    sum_rows(input, whole / joined, joined * columns, joined * columns, sums);
    memcpy(sums + joined * columns, input + whole * columns,
           (size_t)((rows - whole) * columns) * sizeof(float));
    sum_rows(sums, joined + rows - whole, columns, columns, output);
}

static void sum_slabs(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sum_job *job = arguments;
    const int64_t length = job->shape->length;
    const int64_t inner = job->shape->inner;
    for (int64_t item = begin; item < end; item++) {
        if (inner == 1) {
            job->output[item] = sum_adjacent(job->input + item * length, length);
            continue;
        }
        if (2 * inner <= SLAB && length >= BLOCK_ROWS) {
            sum_narrow_rows(job->input + item * length * inner, length, inner,
                            job->output + item * inner);
            continue;
        }
        const int64_t outer = item / job->slabs;
        const int64_t column = item % job->slabs * SLAB;
        sum_rows(job->input + outer * length * inner + column, length, inner,
                 pdrt_least(SLAB, inner - column), job->output + outer * inner + column);
    }
}

pdrt_status pdrt_sum(pdrt_context *context, const pdrt_sum_shape *shape, const float *input,
                     float *output) {
    if (shape->length == 0) {
        for (int64_t i = 0; i < shape->outer * shape->inner; i++) {
            output[i] = 0.0f;
        }
        return PDRT_OK;
    }
    const sum_job job = {shape, input, output, pdrt_blocks(shape->inner, SLAB)};
    const int64_t sums = shape->outer * shape->inner;
    pdrt_account_floats(context, sums * shape->length, sums * (shape->length + 1));
    pdrt_parallel(context, shape->outer * job.slabs,
                  8 + shape->length * pdrt_least(shape->inner, SLAB) / 8, sum_slabs, &job);
    return PDRT_OK;
}

PDRT_ISA_END
