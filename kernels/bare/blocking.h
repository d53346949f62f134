/* The arithmetic of panels, for the kernels that firmware shares with larger machines.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BLOCKING_H
#define PDRT_BLOCKING_H

#include "kernels/bare/isa.h"
#include "kernels/simd/scalar_math.h"

PDRT_INLINE int64_t pdrt_round_up(int64_t count, int32_t size) {
    return (int64_t)(((int32_t)count + size - 1) / size) * size;
}

#endif
