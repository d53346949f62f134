/* Softmax in three passes over each row: the largest logit, the exponentials, their scaling.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/softmax.h"

#include "kernels/cpu/blocking.h"
#include "kernels/simd/vector_math.h"

PDRT_ISA_BEGIN

typedef struct softmax_job {
    int64_t columns;
    const float *input;
    float *output;
} softmax_job;

PDRT_INLINE pdrt_vector exponential(pdrt_vector logit, pdrt_vector largest) {
    return pdrt_vector_exp_bounded(
        pdrt_vector_raise(pdrt_vector_subtract(logit, largest), pdrt_vector_splat(-64.0f)));
}

/* The last vector of a row, whole or not, is held in a register throughout. Its spare lanes count
 * as exp(-64), which is lost in a sum of at least 1. A NaN reaches every result through the sum. */
static void softmax_row(const float *input, float *output, int64_t columns) {
    const int64_t whole = (columns - 1) / PDRT_LANES * PDRT_LANES;
    pdrt_vector last = pdrt_vector_load_filled(input + whole, columns - whole, -INFINITY);
    pdrt_vector largest = last;
    for (int64_t i = 0; i < whole; i += PDRT_LANES) {
        largest = pdrt_vector_raise(largest, pdrt_vector_load(input + i));
    }
    largest = pdrt_vector_splat(pdrt_vector_largest(largest));

    last = exponential(last, largest);
    pdrt_vector sum = last;
    for (int64_t i = 0; i < whole; i += PDRT_LANES) {
        const pdrt_vector value = exponential(pdrt_vector_load(input + i), largest);
        pdrt_vector_store(output + i, value);
        sum = pdrt_vector_add(sum, value);
    }

    const pdrt_vector scale = pdrt_vector_splat(1.0f / pdrt_vector_total(sum));
    for (int64_t i = 0; i < whole; i += PDRT_LANES) {
        pdrt_vector_store(output + i, pdrt_vector_multiply(pdrt_vector_load(output + i), scale));
    }
    pdrt_vector_store_first(output + whole, pdrt_vector_multiply(last, scale), columns - whole);
}

static void softmax_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const softmax_job *job = arguments;
    for (int64_t row = begin; row < end; row++) {
        softmax_row(job->input + row * job->columns, job->output + row * job->columns,
                    job->columns);
    }
}

pdrt_status pdrt_softmax(pdrt_context *context, const pdrt_softmax_shape *shape, const float *input,
                         float *output) {
    if (shape->columns > 0) {
        const softmax_job job = {shape->columns, input, output};
        const int64_t count = shape->rows * shape->columns;
        pdrt_account_floats(context, 5 * count, 2 * count);
        pdrt_parallel(context, shape->rows, 40 + shape->columns * 12 / PDRT_LANES, softmax_rows,
                      &job);
    }
    return PDRT_OK;
}

PDRT_ISA_END
