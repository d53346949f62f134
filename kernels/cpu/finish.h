/* Applies an epilogue to sums that are still in registers.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FINISH_H
#define PDRT_FINISH_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/epilogue.h"
#include "kernels/simd/vector.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

#define PDRT_MAX_TILE_HEIGHT 8

/* A part of the matrix that an epilogue speaks of, which need not lie with the rest. */
typedef struct pdrt_target {
    float *output;
    int64_t stride;
    int64_t first_row;
    int64_t first_column;
    /* The epilogue, with its bias and residual moved to the part's corner. */
    pdrt_epilogue epilogue;
    bool raises; /* if the epilogue has a low bound */
    bool lowers;
} pdrt_target;

/* `epilogue` may be NULL. */
PDRT_INLINE pdrt_target pdrt_target_at(float *output, int64_t stride, const pdrt_epilogue *epilogue,
                                       int64_t row, int64_t column) {
    pdrt_target target = {
        .output = output, .stride = stride, .first_row = row, .first_column = column};
    if (epilogue) {
        target.epilogue = *epilogue;
        target.epilogue.bias = epilogue->bias ? epilogue->bias + column : NULL;
        target.epilogue.residual =
            epilogue->residual ? epilogue->residual + row * stride + column : NULL;
        target.raises = epilogue->low != -INFINITY;
        target.lowers = epilogue->high != INFINITY;
    }
    return target;
}

PDRT_INLINE pdrt_vector pdrt_target_bias(const pdrt_target *target, int64_t column, int64_t lanes) {
    const float *bias = target->epilogue.bias;
    return bias ? pdrt_vector_load_first(bias + column, lanes) : pdrt_vector_zero();
}

PDRT_INLINE void pdrt_tile_add(pdrt_vector *sums, const float *row, int64_t stride, int64_t height,
                               int64_t width, int64_t last_lanes) {
    PDRT_UNROLL
    for (int64_t i = 0; i < height * width; i++) {
        const int64_t v = i % width;
        row = i > 0 && v == 0 ? pdrt_pointer_hold(row + stride) : row;
        const pdrt_vector term =
            pdrt_vector_load_first(row + v * PDRT_LANES, v + 1 < width ? PDRT_LANES : last_lanes);
        sums[i] = pdrt_vector_settle(pdrt_vector_add(sums[i], term));
    }
}

/* A partial store is long code without masks, so those of a tile share it in a loop. */
PDRT_INLINE void pdrt_tile_store(const pdrt_vector *sums, float *first, int64_t stride,
                                 int64_t height, int64_t width, int64_t last_lanes) {
    const bool direct = PDRT_LANES == 16 || last_lanes == PDRT_LANES;
    float *row = first;
    pdrt_vector partial[PDRT_MAX_TILE_HEIGHT];
    PDRT_UNROLL
    for (int64_t i = 0; i < height * width; i++) {
        const int64_t v = i % width;
        row = i > 0 && v == 0 ? (float *)pdrt_pointer_hold(row + stride) : row;
        if (v + 1 < width) {
            pdrt_vector_store(row + v * PDRT_LANES, sums[i]);
        } else if (direct) {
            pdrt_vector_store_first(row + v * PDRT_LANES, sums[i], last_lanes);
        } else {
            partial[i / width] = sums[i];
        }
    }
    if (direct) {
        return;
    }
    PDRT_NO_UNROLL
    for (int64_t y = 0; y < height; y++) {
        pdrt_vector_store_first(first + y * stride + (width - 1) * PDRT_LANES, partial[y],
                                last_lanes);
    }
}

PDRT_INLINE pdrt_vector pdrt_vector_hard_swish(pdrt_vector x) {
    const pdrt_vector gate = pdrt_vector_scale_add(x, 1.0f / 6, pdrt_vector_splat(0.5f));
    return pdrt_vector_multiply(
        x, pdrt_vector_lower(pdrt_vector_raise(gate, pdrt_vector_zero()), pdrt_vector_splat(1.0f)));
}

/* Takes sums[height][width] through the epilogue, and stores them from element `corner` on.
 * The last vector of each row has `last_lanes`. The height and the width must be constants. */
PDRT_INLINE void pdrt_target_store(const pdrt_target *target, int64_t corner, pdrt_vector *sums,
                                   int64_t height, int64_t width, int64_t last_lanes) {
    const int64_t stride = target->stride;
    /* With masks, one copy of the code serves both cases. */
    const bool whole = PDRT_LANES < 16 && last_lanes == PDRT_LANES;
    const float *residual = target->epilogue.residual;
    if (residual && whole) {
        pdrt_tile_add(sums, residual + corner, stride, height, width, PDRT_LANES);
    } else if (residual) {
        pdrt_tile_add(sums, residual + corner, stride, height, width, last_lanes);
    }
    if (target->raises) {
        const pdrt_vector low = pdrt_vector_splat(target->epilogue.low);
        PDRT_UNROLL
        for (int64_t i = 0; i < height * width; i++) {
            sums[i] = pdrt_vector_raise(sums[i], low);
        }
    }
    if (target->lowers) {
        const pdrt_vector high = pdrt_vector_splat(target->epilogue.high);
        PDRT_UNROLL
        for (int64_t i = 0; i < height * width; i++) {
            sums[i] = pdrt_vector_lower(sums[i], high);
        }
    }
    if (target->epilogue.hard_swish) {
        PDRT_UNROLL
        for (int64_t i = 0; i < height * width; i++) {
            sums[i] = pdrt_vector_settle(pdrt_vector_hard_swish(sums[i]));
        }
    }
    if (whole) {
        pdrt_tile_store(sums, target->output + corner, stride, height, width, PDRT_LANES);
    } else {
        pdrt_tile_store(sums, target->output + corner, stride, height, width, last_lanes);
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
