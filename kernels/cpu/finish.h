/* Applies an epilogue to sums that are still in registers.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FINISH_H
#define PDRT_FINISH_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/epilogue.h"
#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

/* A part of the matrix that an epilogue speaks of, which need not lie with the rest. */
typedef struct pdrt_target {
    float *output;
    int64_t stride;
    int64_t first_row;
    int64_t first_column;
    /* The epilogue, with its bias and residual moved to the part's corner. */
    pdrt_epilogue epilogue;
} pdrt_target;

/* `epilogue` may be NULL. */
PDRT_INLINE pdrt_target pdrt_target_at(float *output, int64_t stride, const pdrt_epilogue *epilogue,
                                       int64_t row, int64_t column) {
    pdrt_target target = {output, stride, row, column, {.low = -INFINITY, .high = INFINITY}};
    if (epilogue) {
        target.epilogue = *epilogue;
        target.epilogue.bias = epilogue->bias ? epilogue->bias + column : NULL;
        target.epilogue.residual =
            epilogue->residual ? epilogue->residual + row * stride + column : NULL;
    }
    return target;
}

PDRT_INLINE pdrt_vector pdrt_target_bias(const pdrt_target *target, int64_t column, int64_t lanes) {
    const float *bias = target->epilogue.bias;
    return bias ? pdrt_vector_load_first(bias + column, lanes) : pdrt_vector_zero();
}

/* Adds the residual to sums[height][width], clamps them and stores them from element `corner` on.
 * The last vector of each row has `last_lanes`. The height and the width must be constants. */
PDRT_INLINE void pdrt_target_store(const pdrt_target *target, int64_t corner, pdrt_vector *sums,
                                   int64_t height, int64_t width, int64_t last_lanes) {
    const int64_t stride = target->stride;
    if (target->epilogue.residual) {
        const float *row = target->epilogue.residual + corner;
        PDRT_UNROLL
        for (int64_t i = 0; i < height * width; i++) {
            const int64_t v = i % width;
            row = i > 0 && v == 0 ? pdrt_pointer_hold(row + stride) : row;
            sums[i] = pdrt_vector_add(
                sums[i], v + 1 < width ? pdrt_vector_load(row + v * PDRT_LANES)
                                       : pdrt_vector_load_first(row + v * PDRT_LANES, last_lanes));
        }
    }
    if (target->epilogue.low != -INFINITY) {
        const pdrt_vector low = pdrt_vector_splat(target->epilogue.low);
        PDRT_UNROLL
        for (int64_t i = 0; i < height * width; i++) {
            sums[i] = pdrt_vector_raise(sums[i], low);
        }
    }
    if (target->epilogue.high != INFINITY) {
        const pdrt_vector high = pdrt_vector_splat(target->epilogue.high);
        PDRT_UNROLL
        for (int64_t i = 0; i < height * width; i++) {
            sums[i] = pdrt_vector_lower(sums[i], high);
        }
    }
    float *row = target->output + corner;
    PDRT_UNROLL
    for (int64_t i = 0; i < height * width; i++) {
        const int64_t v = i % width;
        row = i > 0 && v == 0 ? (float *)pdrt_pointer_hold(row + stride) : row;
        if (v + 1 < width) {
            pdrt_vector_store(row + v * PDRT_LANES, sums[i]);
        } else {
            pdrt_vector_store_first(row + v * PDRT_LANES, sums[i], last_lanes);
        }
    }
}

/* Calls the epilogue's function, if it has one, on results that have been stored. */
PDRT_INLINE void pdrt_target_finish(const pdrt_target *target, pdrt_span rows, pdrt_span columns) {
    if (target->epilogue.function) {
        target->epilogue.function(target->epilogue.arguments,
                                  target->output + rows.begin * target->stride + columns.begin,
                                  target->stride, target->first_row + rows.begin,
                                  rows.end - rows.begin, target->first_column + columns.begin,
                                  columns.end - columns.begin);
    }
}

PDRT_ISA_END

#endif
