/* The SplitMix64 generator, with a thread for each number.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_random_uniform.h"

#include "kernels/cuda/cuda_launch.cuh"

PDRT_DEVICE uint64_t mix(uint64_t word) {
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return word ^ word >> 31;
}

PDRT_KERNEL draw(pdrt_work work, uint64_t key, uint64_t round, const int64_t *iteration,
                 double *numbers) {
    PDRT_EACH_POINT(uint64_t, position, work) {
        const uint64_t origin = mix(key ^ mix((uint64_t)*iteration + mix(round)));
        const uint64_t word = mix(origin + (position + 1) * UINT64_C(0x9E3779B97F4A7C15));
        numbers[position] = (double)(word >> 11) * 0x1p-53;
    }
}

pdrt_status pdrt_cuda_random_uniform(pdrt_context *context,
                                     const pdrt_cuda_random_uniform_shape *shape,
                                     const int64_t *iteration, double *numbers) {
    pdrt_account(context, 0, shape->count * (int64_t)sizeof(double));
    return pdrt_launch_points(context, draw, shape->count, (uint64_t)shape->key,
                              pdrt_random_round(context), iteration, numbers);
}
