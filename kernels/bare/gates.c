/* The product and the activations of recurrent cells, an element at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/gates.h"

void pdrt_activate(int64_t activation, float *target, const float *source, const float *addend,
                   int64_t count) {
    for (int32_t index = 0; index < (int32_t)count; index++) {
        const float sum = addend ? source[index] + addend[index] : source[index];
        target[index] = activation == PDRT_GATE_SIGMOID ? pdrt_sigmoid(sum)
                        : activation == PDRT_GATE_TANH  ? pdrt_tanh(sum)
                        : activation == PDRT_GATE_RELU  ? (sum < 0 ? 0 : sum)
                                                        : sum;
    }
}

/* One sequence is live. */
void pdrt_gate_product(const pdrt_live *live, const float *states, int64_t depth, int64_t columns,
                       const float *panels, const float *bias, float *output) {
    (void)live;
    const float *end = states + depth;
    for (int32_t column = 0; column < (int32_t)columns; column++) {
        const float *weight =
            panels + column / PDRT_PANEL * depth * PDRT_PANEL + column % PDRT_PANEL;
        float sum = bias ? bias[column] : 0;
        for (const float *state = states; state < end; state++, weight += PDRT_PANEL) {
            sum += *state * *weight;
        }
        output[column] = sum;
    }
}
