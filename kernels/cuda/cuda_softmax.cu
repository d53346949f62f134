/* Softmax, with a crew of threads for each row.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_softmax.h"

#include "kernels/cuda/cuda_loops.cuh"

PDRT_DEVICE float power_of(float logit, float largest) {
    return expf(pdrt_maxf(logit - largest, -64));
}

PDRT_KERNEL softmax(pdrt_work work, int64_t columns, const float *input, float *output) {
    PDRT_EACH_CREW(crew, work) {
        const int64_t row = crew.point() * columns;
        float largest = -INFINITY;
        for (int64_t column = crew.member; column < columns; column += crew.size) {
            largest = pdrt_reduce_maxf(largest, input[row + column]);
        }
        largest = crew.combine(largest, [](float a, float b) { return pdrt_reduce_maxf(a, b); });
        float sum = 0;
        for (int64_t column = crew.member; column < columns; column += crew.size) {
            sum += power_of(input[row + column], largest);
        }
        sum = crew.combine(sum, [](float a, float b) { return a + b; });
        for (int64_t column = crew.member; crew.has_point() && column < columns;
             column += crew.size) {
            output[row + column] = power_of(input[row + column], largest) / sum;
        }
    }
}

pdrt_status pdrt_cuda_softmax(pdrt_context *context, const pdrt_cuda_softmax_shape *shape,
                              const float *input, float *output) {
    const int64_t count = shape->rows * shape->columns;
    pdrt_account(context, 5 * count, 2 * count * (int64_t)sizeof(float));
    return pdrt_launch_crews(context, softmax, count > 0 ? shape->rows : 0, shape->columns,
                             PDRT_ALONG_TERMS, shape->columns, input, output);
}
