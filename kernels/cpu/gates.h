/* What the recurrent cells share: the product with the hidden weights, and the activations.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GATES_H
#define PDRT_GATES_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/recurrence.h"
#include "kernels/simd/vector.h"

/* Paddle's codes. */
enum { PDRT_GATE_IDENTITY, PDRT_GATE_SIGMOID, PDRT_GATE_TANH, PDRT_GATE_RELU };

/* Calls function(arguments..., column, lanes) for each vector of `count` floats. In all calls but
 * the last, `lanes` is a constant. */
#define PDRT_EACH_VECTOR(count, function, ...)                                                     \
    do {                                                                                           \
        int64_t column = 0;                                                                        \
        for (; column + PDRT_LANES <= (count); column += PDRT_LANES) {                             \
            function(__VA_ARGS__, column, PDRT_LANES);                                             \
        }                                                                                          \
        if (column < (count)) {                                                                    \
            function(__VA_ARGS__, column, (count)-column);                                         \
        }                                                                                          \
    } while (0)

/* target = activation(source + addend). The addend may be NULL, and the target the source. */
#define pdrt_activate PDRT_ISA_NAME(pdrt_activate)
void pdrt_activate(int64_t activation, float *target, const float *source, const float *addend,
                   int64_t count);

/* output[live, columns] = states[live, depth] x panels + bias, which may be NULL. */
#define pdrt_gate_product PDRT_ISA_NAME(pdrt_gate_product)
void pdrt_gate_product(const pdrt_live *live, const float *states, int64_t depth, int64_t columns,
                       const float *panels, const float *bias, float *output);

PDRT_ISA_BEGIN

/* The floats in the panels of a matrix. */
PDRT_INLINE int64_t pdrt_packed_size(int64_t depth, int64_t columns) {
    return depth * pdrt_round_up(columns, PDRT_PANEL);
}

/* For PDRT_EACH_VECTOR: target = left * right. */
PDRT_INLINE void pdrt_multiply_lanes(float *target, const float *left, const float *right,
                                     int64_t c, int64_t lanes) {
    const pdrt_vector product = pdrt_vector_multiply(pdrt_vector_load_first(left + c, lanes),
                                                     pdrt_vector_load_first(right + c, lanes));
    pdrt_vector_store_first(target + c, product, lanes);
}

PDRT_INLINE void pdrt_add_product_lanes(float *sum, const float *left, const float *right,
                                        int64_t c, int64_t lanes) {
    const pdrt_vector total = pdrt_vector_fma(pdrt_vector_load_first(left + c, lanes),
                                              pdrt_vector_load_first(right + c, lanes),
                                              pdrt_vector_load_first(sum + c, lanes));
    pdrt_vector_store_first(sum + c, total, lanes);
}

/* sum += left * right */
static inline void pdrt_add_product(float *sum, const float *left, const float *right,
                                    int64_t size) {
    PDRT_EACH_VECTOR(size, pdrt_add_product_lanes, sum, left, right);
}

PDRT_ISA_END

#endif
