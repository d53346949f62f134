/* What the recurrent cells share: the product with the hidden weights, and the activations.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GATES_H
#define PDRT_GATES_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/product.h"
#include "kernels/cpu/recurrence.h"
#include "kernels/simd/vector_math.h"

/* Paddle's codes. */
enum { PDRT_GATE_IDENTITY, PDRT_GATE_SIGMOID, PDRT_GATE_TANH, PDRT_GATE_RELU };

PDRT_ISA_BEGIN

PDRT_INLINE pdrt_vector pdrt_activate(int64_t activation, pdrt_vector x) {
    switch (activation) {
    case PDRT_GATE_SIGMOID:
        return pdrt_vector_sigmoid(x);
    case PDRT_GATE_TANH:
        return pdrt_vector_tanh(x);
    case PDRT_GATE_RELU:
        return pdrt_vector_raise(x, pdrt_vector_zero());
    default:
        return x;
    }
}

/* The floats in the panels of a matrix. */
PDRT_INLINE int64_t pdrt_packed_size(int64_t depth, int64_t columns) {
    return depth * pdrt_round_up(columns, PDRT_PANEL);
}

/* output[live, columns] = states[live, depth] x panels + bias, which may be NULL. */
PDRT_INLINE void pdrt_gate_product(const pdrt_live *live, const float *states, int64_t depth,
                                   int64_t columns, const float *panels, const float *bias,
                                   float *output) {
    const pdrt_epilogue epilogue = {.bias = bias, .low = -INFINITY, .high = INFINITY};
    pdrt_multiply(&(pdrt_product){.rows = live->count,
                                  .depth = depth,
                                  .columns = columns,
                                  .left = states,
                                  .row_stride = depth,
                                  .depth_stride = 1,
                                  .panels = panels,
                                  .output = output,
                                  .output_stride = columns,
                                  .epilogue = &epilogue});
}

/* Some lanes of the sum of what a gate gets from the input and from the state. */
PDRT_INLINE pdrt_vector pdrt_gate_sum(const float *input, const float *product, int64_t column,
                                      int64_t lanes) {
    return pdrt_vector_add(pdrt_vector_load_first(input + column, lanes),
                           pdrt_vector_load_first(product + column, lanes));
}

PDRT_ISA_END

#endif
