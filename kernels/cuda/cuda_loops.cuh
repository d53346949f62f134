/* What generated device loops are written with: the functions that the host's loops have.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_LOOPS_CUH
#define PDRT_CUDA_LOOPS_CUH

#include "kernels/cpu/arithmetic.h"
#include "kernels/cuda/cuda_launch.cuh"

/* A model may well compare a byte with a number that no byte reaches, or divide by zero. */
#if defined(__NVCC__)
#pragma nv_diag_suppress 39, 68, 69, 186, 514
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wtautological-compare"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

PDRT_DEVICE float pdrt_exp(float x) {
    return expf(x);
}

PDRT_DEVICE float pdrt_log(float x) {
    return logf(x);
}

PDRT_DEVICE float pdrt_tanh(float x) {
    return tanhf(x);
}

PDRT_DEVICE float pdrt_erf(float x) {
    return erff(x);
}

/* The exponential never overflows, so the lower tail keeps its precision. */
PDRT_DEVICE float pdrt_sigmoid(float x) {
    const float e = expf(-fabsf(x));
    return (x < 0 ? e : 1) / (e + 1);
}

PDRT_DEVICE float pdrt_reduce_minf(float total, float item) {
    return item < total || item != item ? item : total;
}

PDRT_DEVICE float pdrt_reduce_maxf(float total, float item) {
    return item > total || item != item ? item : total;
}

/* Removes the innermost index from a point's number, and returns it. */
template <typename Index> PDRT_DEVICE int64_t pdrt_peel(Index &rest, int64_t extent) {
    /* A GPU divides 32 bits several times faster, and they nearly always suffice. */
    if (sizeof(Index) > sizeof(uint32_t) && ((uint64_t)rest | (uint64_t)extent) >> 32 == 0) {
        const uint32_t index = (uint32_t)rest % (uint32_t)extent;
        rest = (uint32_t)rest / (uint32_t)extent;
        return index;
    }
    const Index index = rest % (Index)extent;
    rest /= (Index)extent;
    return (int64_t)index;
}

#endif
