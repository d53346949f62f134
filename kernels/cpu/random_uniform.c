/* Counter-based random numbers, by the SplitMix64 generator.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/random_uniform.h"

static uint64_t mix(uint64_t word) {
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return word ^ word >> 31;
}

pdrt_status pdrt_random_uniform(pdrt_context *context, const pdrt_random_uniform_shape *shape,
                                const int64_t *iteration, double *numbers) {
    const uint64_t round = mix((uint64_t)*iteration + mix(pdrt_random_round(context)));
    const uint64_t origin = mix((uint64_t)shape->key ^ round);
    for (int64_t position = 0; position < shape->count; position++) {
        const uint64_t word = mix(origin + (uint64_t)(position + 1) * UINT64_C(0x9E3779B97F4A7C15));
        numbers[position] = (double)(word >> 11) * 0x1p-53;
    }
    return PDRT_OK;
}
