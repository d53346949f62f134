/* Layer norm, with a crew of threads for each row. The variance has a pass of its own, so that
 * a large mean does not swamp it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_layer_norm.h"

#include "kernels/cuda/cuda_launch.cuh"

PDRT_KERNEL layer_norm(pdrt_work work, int64_t columns, float epsilon, const float *input,
                       const float *scale, const float *bias, float *output) {
    const auto add = [](float left, float right) { return left + right; };
    PDRT_EACH_CREW(crew, work) {
        const int64_t row = crew.point() * columns;
        float sum = 0;
        for (int64_t column = crew.member; column < columns; column += crew.size) {
            sum += input[row + column];
        }
        const float mean = crew.combine(sum, add) / (float)columns;
        float squares = 0;
        for (int64_t column = crew.member; column < columns; column += crew.size) {
            squares += (input[row + column] - mean) * (input[row + column] - mean);
        }
        const float factor = 1 / sqrtf(crew.combine(squares, add) / (float)columns + epsilon);
        for (int64_t column = crew.member; crew.has_point() && column < columns;
             column += crew.size) {
            output[row + column] =
                (input[row + column] - mean) * factor * scale[column] + bias[column];
        }
    }
}

pdrt_status pdrt_cuda_layer_norm(pdrt_context *context, const pdrt_cuda_layer_norm_shape *shape,
                                 const float *input, const float *scale, const float *bias,
                                 float *output) {
    const int64_t count = shape->rows * shape->columns;
    pdrt_account(context, 8 * count, 2 * count * (int64_t)sizeof(float));
    return pdrt_launch_crews(context, layer_norm, count > 0 ? shape->rows : 0, shape->columns,
                             PDRT_ALONG_TERMS, shape->columns, (float)shape->epsilon, input, scale,
                             bias, output);
}
