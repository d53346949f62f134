/* Layer normalisation. The variance is taken about the mean, so a large mean does not cancel it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/layer_norm.h"

#include "kernels/cpu/blocking.h"
#include "kernels/simd/vector.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

enum { CHAINS = 4 };

typedef struct layer_norm_job {
    const pdrt_layer_norm_shape *shape;
    const float *input;
    const float *scale;
    const float *bias;
    float *output;
} layer_norm_job;

PDRT_INLINE pdrt_vector add_term(pdrt_vector sum, pdrt_vector value, float centre, bool squared) {
    if (!squared) {
        return pdrt_vector_add(sum, value);
    }
    const pdrt_vector deviation = pdrt_vector_subtract(value, pdrt_vector_splat(centre));
    return pdrt_vector_fma(deviation, deviation, sum);
}

/* The mean of a row, or of its squared deviations from `centre`. */
PDRT_INLINE float row_mean(const float *row, int64_t columns, float centre, bool squared) {
    const int64_t wide = (int64_t)CHAINS * PDRT_LANES;
    pdrt_vector sums[CHAINS] = {pdrt_vector_zero(), pdrt_vector_zero(), pdrt_vector_zero(),
                                pdrt_vector_zero()};
    int64_t i = 0;
    PDRT_NO_UNROLL
    for (; i + wide <= columns; i += wide) {
        PDRT_UNROLL
        for (int64_t v = 0; v < CHAINS; v++) {
            sums[v] =
                add_term(sums[v], pdrt_vector_load(row + i + v * PDRT_LANES), centre, squared);
        }
    }
    pdrt_vector sum =
        pdrt_vector_add(pdrt_vector_add(sums[0], sums[1]), pdrt_vector_add(sums[2], sums[3]));
    PDRT_NO_UNROLL
    for (; i < columns; i += PDRT_LANES) {
        sum =
            add_term(sum, pdrt_vector_load_filled(row + i, pdrt_vector_count(columns - i), centre),
                     centre, squared);
    }
    return pdrt_vector_total(sum) / (float)columns;
}

PDRT_INLINE void normalise(const layer_norm_job *job, int64_t start, int64_t column, int64_t lanes,
                           float mean, float factor) {
    const pdrt_vector deviation = pdrt_vector_subtract(
        pdrt_vector_load_first(job->input + start + column, lanes), pdrt_vector_splat(mean));
    const pdrt_vector result =
        pdrt_vector_fma(pdrt_vector_multiply(deviation, pdrt_vector_splat(factor)),
                        pdrt_vector_load_first(job->scale + column, lanes),
                        pdrt_vector_load_first(job->bias + column, lanes));
    pdrt_vector_store_first(job->output + start + column, result, lanes);
}

static void normalise_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const layer_norm_job job = *(const layer_norm_job *)arguments;
    const int64_t columns = job.shape->columns;
    for (int64_t start = begin * columns; start < end * columns; start += columns) {
        const float mean = row_mean(job.input + start, columns, 0.0f, false);
        const float variance = row_mean(job.input + start, columns, mean, true);
        const float factor = 1.0f / sqrtf(variance + (float)job.shape->epsilon);
        int64_t column = 0;
        for (; column + PDRT_LANES <= columns; column += PDRT_LANES) {
            normalise(&job, start, column, PDRT_LANES, mean, factor);
        }
        if (column < columns) {
            normalise(&job, start, column, columns - column, mean, factor);
        }
    }
}

pdrt_status pdrt_layer_norm(pdrt_context *context, const pdrt_layer_norm_shape *shape,
                            const float *input, const float *scale, const float *bias,
                            float *output) {
    const layer_norm_job job = {shape, input, scale, bias, output};
    const int64_t count = shape->rows * shape->columns;
    pdrt_account_floats(context, 8 * count, 2 * (count + shape->columns));
    pdrt_parallel(context, shape->rows, 60 + shape->columns * 6 / PDRT_LANES, normalise_rows, &job);
    return PDRT_OK;
}

PDRT_ISA_END
