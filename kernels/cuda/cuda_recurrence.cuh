/* What the recurrent kernels share. One block takes a sequence through all of its steps in one
 * direction, with a thread for each column of the weights, so a layer is a single launch whatever
 * the lengths. A step finds the state before it in the history.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_RECURRENCE_CUH
#define PDRT_CUDA_RECURRENCE_CUH

#include "kernels/cuda/cuda_loops.cuh"
#include "kernels/cuda/cuda_recurrence.h"

/* Paddle's codes. */
enum { PDRT_GATE_IDENTITY, PDRT_GATE_SIGMOID, PDRT_GATE_TANH, PDRT_GATE_RELU };

constexpr int PDRT_PANEL = 16;

#define PDRT_EACH_UNIT(unit, count)                                                                \
    for (int64_t unit = threadIdx.x; unit < (count); unit += PDRT_BLOCK)

/* One sequence in one direction. */
struct pdrt_lane {
    int64_t item;
    int64_t direction;
    int64_t length;
    int64_t first_row;
    int64_t row_step;

    __device__ pdrt_lane(const pdrt_cuda_walk &walk, const int64_t *starts, const int64_t *lengths,
                         int64_t number)
        : item(number), direction(number >= walk.sequences) {
        const int64_t sequence = item - direction * walk.sequences;
        const bool runs_backwards = (walk.reverse != 0) != (direction != 0);
        length = lengths[sequence];
        first_row = starts[sequence] + (runs_backwards ? (length - 1) * walk.stride : 0);
        first_row = first_row * walk.directions + direction;
        row_step = (runs_backwards ? -walk.stride : walk.stride) * walk.directions;
    }
    /* Counting each direction's rows as its own. */
    __device__ int64_t row(int64_t step) const {
        return first_row + step * row_step;
    }
    __device__ const float *state_before(int64_t step, const float *initial, const float *history,
                                         int64_t size) const {
        return step > 0 ? history + row(step - 1) * size : initial + item * size;
    }
};

PDRT_DEVICE float pdrt_activate(int64_t activation, float x) {
    return activation == PDRT_GATE_SIGMOID ? pdrt_sigmoid(x)
           : activation == PDRT_GATE_TANH  ? tanhf(x)
           : activation == PDRT_GATE_RELU  ? pdrt_maxf(x, 0)
                                           : x;
}

/* The slope of an activation where it gave `y`. */
PDRT_DEVICE float pdrt_gate_slope(int64_t activation, float y) {
    return activation == PDRT_GATE_SIGMOID ? y - y * y
           : activation == PDRT_GATE_TANH  ? 1 - y * y
           : activation == PDRT_GATE_RELU  ? (float)(y > 0)
                                           : 1;
}

/* The floats in the panels of a matrix. */
PDRT_DEVICE int64_t pdrt_packed_size(int64_t depth, int64_t columns) {
    return depth * ((columns + PDRT_PANEL - 1) / PDRT_PANEL * PDRT_PANEL);
}

/* The product of `count` floats with as many of one column, from the row that `panels` is at. */
PDRT_DEVICE float pdrt_column_product(const float *vector, int64_t count, const float *panels,
                                      int64_t depth, int64_t column) {
    const float *weights = panels + column / PDRT_PANEL * depth * PDRT_PANEL + column % PDRT_PANEL;
    float sum = 0;
#pragma unroll 8
    for (int64_t k = 0; k < count; k++) {
        sum += vector[k] * weights[k * PDRT_PANEL];
    }
    return sum;
}

PDRT_DEVICE void pdrt_copy_units(float *target, const float *source, int64_t count) {
    PDRT_EACH_UNIT(unit, count) {
        target[unit] = source[unit];
    }
}

static inline pdrt_status pdrt_zero_rows(pdrt_context *context, const pdrt_cuda_walk &walk,
                                         float *rows, int64_t width) {
    return pdrt_cuda_zero(context, rows,
                          walk.rows * walk.directions * width * (int64_t)sizeof(float));
}

/* Gives each lane `floats` of scratch, and counts the products with `weights` for the profile. */
static inline pdrt_status pdrt_prepare_lanes(pdrt_context *context, const pdrt_cuda_walk &walk,
                                             int64_t weights, int64_t floats, float **scratch) {
    void *memory = NULL;
    pdrt_account(context, 2 * walk.rows * walk.directions * weights,
                 walk.directions * (weights + walk.rows * floats) * (int64_t)sizeof(float));
    PDRT_TRY(pdrt_cuda_workspace(
        context, walk.directions * walk.sequences * floats * (int64_t)sizeof(float), &memory));
    *scratch = (float *)memory;
    return PDRT_OK;
}

#endif
