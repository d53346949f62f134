/* The product and the activations of recurrent cells.
 *
 * Between two products nothing else can run, so activations use a short rational function instead
 * of the exponential. Its error is 3e-7 of tanh, and for the sigmoid 2e-7 of the range.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/gates.h"

#include "kernels/cpu/product.h"
#include "kernels/simd/vector_math.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

static bool is_zero(const float *values, int64_t count) {
    while (count > 0 && values[count - 1] == 0) {
        count--;
    }
    return count == 0;
}

void pdrt_gate_product(const pdrt_live *live, const float *states, int64_t depth, int64_t columns,
                       const float *panels, const float *bias, float *output) {
    const pdrt_epilogue epilogue = {.bias = bias, .low = -INFINITY, .high = INFINITY};
    /* Most sequences start from zeros, and then their first step needs no weights. */
    if (is_zero(states, live->count * depth)) {
        depth = 0;
    }
    if (live->context) {
        pdrt_gemm(live->context, &(pdrt_gemm_shape){live->count, depth, columns}, states, panels,
                  output, &epilogue);
        return;
    }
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

/* 1 + c[0] x + ... + c[3] x^4 */
PDRT_INLINE pdrt_vector quartic(pdrt_vector x, const float c[4]) {
    pdrt_vector sum = pdrt_vector_scale_add(x, c[3], pdrt_vector_splat(c[2]));
    sum = pdrt_vector_fma(sum, x, pdrt_vector_splat(c[1]));
    sum = pdrt_vector_fma(sum, x, pdrt_vector_splat(c[0]));
    return pdrt_vector_fma(sum, x, pdrt_vector_splat(1.0f));
}

/* x P(x^2) / Q(x^2), with the least relative error from -8 to 8. */
PDRT_INLINE pdrt_vector rational_tanh(pdrt_vector x) {
    static const float p[] = {0.134467945f, 3.5743129e-3f, 2.19391168e-5f, 1.529245e-8f};
    static const float q[] = {0.467801243f, 2.61748023e-2f, 3.4157178e-4f, 8.54768984e-7f};
    x = pdrt_vector_clamp(x, -8.0f, 8.0f);
    const pdrt_vector square = pdrt_vector_multiply(x, x);
    return pdrt_vector_divide(pdrt_vector_multiply(x, quartic(square, p)), quartic(square, q));
}

PDRT_INLINE pdrt_vector activated(int64_t activation, pdrt_vector x) {
    const pdrt_vector half = pdrt_vector_splat(0.5f);
    switch (activation) {
    case PDRT_GATE_SIGMOID:
        return pdrt_vector_fma(rational_tanh(pdrt_vector_multiply(x, half)), half, half);
    case PDRT_GATE_TANH:
        return rational_tanh(x);
    case PDRT_GATE_RELU:
        return pdrt_vector_raise(x, pdrt_vector_zero());
    default:
        return x;
    }
}

PDRT_INLINE void activate_lanes(int64_t activation, float *target, const float *source,
                                const float *addend, int64_t c, int64_t lanes) {
    pdrt_vector x = pdrt_vector_load_first(source + c, lanes);
    if (addend) {
        x = pdrt_vector_add(x, pdrt_vector_load_first(addend + c, lanes));
    }
    pdrt_vector_store_first(target + c, activated(activation, x), lanes);
}

void pdrt_activate(int64_t activation, float *target, const float *source, const float *addend,
                   int64_t count) {
    if (activation == PDRT_GATE_SIGMOID) {
        PDRT_EACH_VECTOR(count, activate_lanes, PDRT_GATE_SIGMOID, target, source, addend);
    } else if (activation == PDRT_GATE_TANH) {
        PDRT_EACH_VECTOR(count, activate_lanes, PDRT_GATE_TANH, target, source, addend);
    } else {
        PDRT_EACH_VECTOR(count, activate_lanes, activation, target, source, addend);
    }
}

PDRT_ISA_END
