/* Adam, with a thread for each element. Its numbers stay on the device, so a graph can hold it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_adam.h"

#include "kernels/cuda/cuda_loops.cuh"

namespace {

struct adam_job {
    pdrt_cuda_adam_shape shape;
    const float *table, *first, *second, *gradient;
    const int64_t *ids;
    const float *rate, *beta1, *beta2, *epsilon, *beta1_power, *beta2_power;
    float *next_table, *next_first, *next_second;
};

} // namespace

/* `slope` is the element's gradient, or NULL if it has none. */
PDRT_DEVICE void update(const adam_job &job, int64_t at, const float *slope) {
    const float kept = job.table[at] * (1 - *job.rate * (float)job.shape.decay);
    if (!slope && job.shape.lazy) {
        job.next_first[at] = job.first[at];
        job.next_second[at] = job.second[at];
        job.next_table[at] = kept;
        return;
    }
    const float given = slope ? *slope : 0;
    const float root = sqrtf(1 - *job.beta2_power);
    const float first = job.first[at] * *job.beta1 + given * (1 - *job.beta1);
    const float second = job.second[at] * *job.beta2 + given * given * (1 - *job.beta2);
    const float epsilon = slope && job.shape.unbiased_epsilon ? *job.epsilon * root : *job.epsilon;
    job.next_first[at] = first;
    job.next_second[at] = second;
    job.next_table[at] =
        kept - first / (sqrtf(second) + epsilon) * (*job.rate * root / (1 - *job.beta1_power));
}

PDRT_KERNEL update_dense(pdrt_work work, adam_job job) {
    PDRT_EACH_POINT(int64_t, at, work) {
        update(job, at, job.gradient + at);
    }
}

PDRT_KERNEL update_given_rows(pdrt_work work, adam_job job) {
    PDRT_EACH_POINT(uint64_t, point, work) {
        uint64_t given = point;
        const int64_t column = pdrt_peel(given, job.shape.width);
        update(job, job.ids[given] * job.shape.width + column, job.gradient + point);
    }
}

PDRT_KERNEL update_all_rows(pdrt_work work, adam_job job) {
    PDRT_EACH_POINT(uint64_t, at, work) {
        uint64_t row = at;
        const int64_t column = pdrt_peel(row, job.shape.width);
        int64_t low = 0;
        for (int64_t high = job.shape.given; low < high;) {
            const int64_t middle = low + (high - low) / 2;
            low = job.ids[middle] < (int64_t)row ? middle + 1 : low;
            high = job.ids[middle] < (int64_t)row ? high : middle;
        }
        const bool is_given = low < job.shape.given && job.ids[low] == (int64_t)row;
        update(job, (int64_t)at, is_given ? job.gradient + low * job.shape.width + column : NULL);
    }
}

pdrt_status pdrt_cuda_adam(pdrt_context *context, const pdrt_cuda_adam_shape *shape,
                           const float *table, const float *first, const float *second,
                           const float *gradient, const int64_t *ids, const float *rate,
                           const float *beta1, const float *beta2, const float *epsilon,
                           const float *beta1_power, const float *beta2_power, float *next_table,
                           float *next_first, float *next_second) {
    const adam_job job = {*shape,      table,       first,      second,     gradient,
                          ids,         rate,        beta1,      beta2,      epsilon,
                          beta1_power, beta2_power, next_table, next_first, next_second};
    const bool skips_rows =
        shape->sparse && shape->lazy && shape->decay == 0 && next_table == table;
    const int64_t count = (skips_rows ? shape->given : shape->rows) * shape->width;
    pdrt_account(context, 12 * count, 7 * count * (int64_t)sizeof(float));
    return pdrt_launch_points(context,
                              skips_rows      ? update_given_rows
                              : shape->sparse ? update_all_rows
                                              : update_dense,
                              count, job);
}
