/* Adam. Threads share out rows, so the result does not depend on their number.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/adam.h"

#include "kernels/cpu/blocking.h"
#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

enum { BLOCK = 256, ROWS_AHEAD = 8, VECTOR_CYCLES = 16, MISS_CYCLES = 60 };

typedef struct adam_job {
    const pdrt_adam_shape *shape;
    const float *table;
    const float *first;
    const float *second;
    const float *gradient;
    const int64_t *ids;
    float *next_table;
    float *next_first;
    float *next_second;
    float beta1;
    float beta2;
    float epsilon;
    float idle_epsilon; /* for rows without a gradient */
    float stride;       /* the rate, with both biases corrected */
    float kept;         /* the share of a weight that decay leaves */
} adam_job;

PDRT_INLINE void update_lanes(const adam_job *job, int64_t at, int64_t lanes, const float *slopes) {
    const pdrt_vector slope = slopes ? pdrt_vector_load_first(slopes, lanes) : pdrt_vector_zero();
    const pdrt_vector first =
        pdrt_vector_scale_add(pdrt_vector_load_first(job->first + at, lanes), job->beta1,
                              pdrt_vector_multiply(slope, pdrt_vector_splat(1 - job->beta1)));
    const pdrt_vector square = pdrt_vector_multiply(slope, slope);
    const pdrt_vector second =
        pdrt_vector_scale_add(pdrt_vector_load_first(job->second + at, lanes), job->beta2,
                              pdrt_vector_multiply(square, pdrt_vector_splat(1 - job->beta2)));
    const pdrt_vector scale = pdrt_vector_add(
        pdrt_vector_sqrt(second), pdrt_vector_splat(slopes ? job->epsilon : job->idle_epsilon));
    const pdrt_vector weight = pdrt_vector_multiply(pdrt_vector_load_first(job->table + at, lanes),
                                                    pdrt_vector_splat(job->kept));
    pdrt_vector_store_first(job->next_first + at, first, lanes);
    pdrt_vector_store_first(job->next_second + at, second, lanes);
    pdrt_vector_store_first(
        job->next_table + at,
        pdrt_vector_scale_add(pdrt_vector_divide(first, scale), -job->stride, weight), lanes);
}

/* `slopes` is the gradient of just these elements, or NULL for zeros. */
PDRT_INLINE void update_run(const adam_job *job, int64_t start, int64_t count,
                            const float *slopes) {
    int64_t done = 0;
    PDRT_NO_UNROLL
    for (; done + PDRT_LANES <= count; done += PDRT_LANES) {
        update_lanes(job, start + done, PDRT_LANES, slopes ? slopes + done : NULL);
    }
    if (done < count) {
        update_lanes(job, start + done, count - done, slopes ? slopes + done : NULL);
    }
}

static void update_blocks(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const adam_job job = *(const adam_job *)arguments;
    const int64_t start = begin * BLOCK;
    const int64_t stop = pdrt_least(end * BLOCK, job.shape->rows * job.shape->width);
    update_run(&job, start, stop - start, job.gradient + start);
}

static void update_given_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const adam_job job = *(const adam_job *)arguments;
    const int64_t width = job.shape->width;
    for (int64_t given = begin; given < end; given++) {
        const int64_t ahead = job.ids[pdrt_least(given + ROWS_AHEAD, end - 1)] * width;
        PDRT_PREFETCH(job.table + ahead);
        PDRT_PREFETCH(job.first + ahead);
        PDRT_PREFETCH(job.second + ahead);
        update_run(&job, job.ids[given] * width, width, job.gradient + given * width);
    }
}

/* The number of ids below `row`. */
static int64_t count_below(const adam_job *job, int64_t row) {
    int64_t low = 0;
    for (int64_t high = job->shape->given; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (job->ids[middle] < row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void update_all_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const adam_job job = *(const adam_job *)arguments;
    const int64_t width = job.shape->width;
    const int64_t last = count_below(&job, end);
    for (int64_t given = count_below(&job, begin); given < last; given++) {
        const int64_t row = job.ids[given];
        update_run(&job, begin * width, (row - begin) * width, NULL);
        update_run(&job, row * width, width, job.gradient + given * width);
        begin = row + 1;
    }
    update_run(&job, begin * width, (end - begin) * width, NULL);
}

/* Brings the rows that a lazy step passes over to the results, and goes on from those. */
static void carry_over(adam_job *job) {
    const int64_t count = job->shape->rows * job->shape->width;
    if (job->next_first != job->first) {
        memcpy(job->next_first, job->first, (size_t)count * sizeof(float));
        memcpy(job->next_second, job->second, (size_t)count * sizeof(float));
    }
    if (job->next_table != job->table || job->kept != 1) {
        PDRT_INDEPENDENT
        for (int64_t index = 0; index < count; index++) {
            job->next_table[index] = job->table[index] * job->kept;
        }
    }
    job->table = job->next_table;
    job->kept = 1;
}

pdrt_status pdrt_adam(pdrt_context *context, const pdrt_adam_shape *shape, const float *table,
                      const float *first, const float *second, const float *gradient,
                      const int64_t *ids, const float *rate, const float *beta1, const float *beta2,
                      const float *epsilon, const float *beta1_power, const float *beta2_power,
                      float *next_table, float *next_first, float *next_second) {
    const float root = sqrtf(1 - *beta2_power);
    adam_job job = {.shape = shape,
                    .table = table,
                    .first = first,
                    .second = second,
                    .gradient = gradient,
                    .ids = ids,
                    .next_table = next_table,
                    .next_first = next_first,
                    .next_second = next_second,
                    .beta1 = *beta1,
                    .beta2 = *beta2,
                    .epsilon = shape->unbiased_epsilon ? *epsilon * root : *epsilon,
                    .idle_epsilon = *epsilon,
                    .stride = *rate * root / (1 - *beta1_power),
                    .kept = 1 - *rate * (float)shape->decay};
    const int64_t count = (shape->lazy ? shape->given : shape->rows) * shape->width;
    const int64_t row_cycles = shape->width * VECTOR_CYCLES / PDRT_LANES + 1;
    pdrt_account_floats(context, 12 * count, 7 * count);
    if (!shape->sparse) {
        pdrt_parallel(context, pdrt_blocks(count, BLOCK), BLOCK * VECTOR_CYCLES / PDRT_LANES,
                      update_blocks, &job);
    } else if (shape->lazy) {
        carry_over(&job);
        pdrt_parallel(context, shape->given, MISS_CYCLES + row_cycles, update_given_rows, &job);
    } else {
        pdrt_parallel(context, shape->rows, row_cycles, update_all_rows, &job);
    }
    return PDRT_OK;
}

PDRT_ISA_END
