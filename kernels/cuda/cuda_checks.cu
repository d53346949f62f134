/* Each check is two kernels: one finds the first bad element, and one thread then reports it.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_checks.h"

#include "kernels/cuda/cuda_launch.cuh"

PDRT_DEVICE int64_t integer_at(const void *integers, pdrt_element element, int64_t index) {
    switch (element) {
    case PDRT_INT64:
        return ((const int64_t *)integers)[index];
    case PDRT_INT32:
        return ((const int32_t *)integers)[index];
    case PDRT_INT16:
        return ((const int16_t *)integers)[index];
    case PDRT_INT8:
        return ((const int8_t *)integers)[index];
    default:
        return ((const uint8_t *)integers)[index];
    }
}

PDRT_KERNEL find_outlier(pdrt_work work, const void *integers, pdrt_element element, int64_t low,
                         int64_t high) {
    PDRT_EACH_POINT(int64_t, index, work) {
        const int64_t item = integer_at(integers, element, index);
        if (item < low || item >= high) {
            atomicMax(&work.fault->from_end, (unsigned long long)(work.count - index));
        }
    }
}

template <typename Real> PDRT_KERNEL find_non_finite(pdrt_work work, const Real *reals) {
    PDRT_EACH_POINT(int64_t, index, work) {
        if (!isfinite(reals[index])) {
            atomicMax(&work.fault->from_end, 1ULL);
        }
    }
}

/* `integers` is NULL if the message shows no element. */
PDRT_KERNEL report(pdrt_work work, pdrt_cuda_fault fault, const void *integers,
                   pdrt_element element, int64_t count) {
    if (threadIdx.x == 0 && !work.fault->raised && work.fault->from_end > 0) {
        const int64_t index = count - (int64_t)work.fault->from_end;
        fault.values[0] = integers ? integer_at(integers, element, index) : 0;
        *work.fault = fault;
    }
}

pdrt_status pdrt_cuda_check_range(pdrt_context *context, const void *integers, int64_t count,
                                  pdrt_element element, int64_t low, int64_t high,
                                  const char *message) {
    const pdrt_cuda_fault fault = {
        1, pdrt_cuda_current_step(context), PDRT_BAD_INPUT, message, {0, low, high}, 0};
    PDRT_TRY(pdrt_launch_points(context, find_outlier, count, integers, element, low, high));
    return pdrt_launch_points(context, report, count > 0, fault, integers, element, count);
}

pdrt_status pdrt_cuda_check_finite(pdrt_context *context, const void *reals, int64_t count,
                                   pdrt_element element, const char *what) {
    const pdrt_cuda_fault fault = {1, pdrt_cuda_current_step(context), PDRT_NOT_FINITE, what, {},
                                   0};
    PDRT_TRY(
        element == PDRT_FLOAT32
            ? pdrt_launch_points(context, find_non_finite<float>, count, (const float *)reals)
            : pdrt_launch_points(context, find_non_finite<double>, count, (const double *)reals));
    return pdrt_launch_points(context, report, count > 0, fault, (const void *)NULL, element,
                              count);
}
