/* A weighted sum in order of rank, with a thread for each element.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_blend.h"

#include "kernels/cuda/cuda_launch.cuh"

PDRT_KERNEL blend(pdrt_work work, int ranks, const double *factors, const float *parcels,
                  float *result) {
    PDRT_EACH_POINT(int64_t, index, work) {
        double sum = 0;
        for (int rank = 0; rank < ranks; rank++) {
            sum += factors[rank] > 0 ? factors[rank] * parcels[rank * work.count + index] : 0;
        }
        result[index] = (float)sum;
    }
}

pdrt_status pdrt_cuda_blend(pdrt_context *context, int ranks, int64_t count, const double *factors,
                            const float *parcels, float *result) {
    return pdrt_launch_points(context, blend, count, ranks, factors, parcels, result);
}
