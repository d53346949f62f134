/* What the convolutions of firmware share: their geometry, and writing over their own input.
 * Tensors are channels last, and pairs are (height, width).
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LAYER_H
#define PDRT_LAYER_H

#include "kernels/bare/isa.h"
#include "kernels/simd/scalar_math.h"
#include "runtime/bare/step.h"

/* Without optimisation, each inlined copy would take stack of its own: kilobytes in all. */
#if defined(__GNUC__) && !defined(__OPTIMIZE__)
#undef PDRT_INLINE
#define PDRT_INLINE static inline __attribute__((unused))
#endif

/* Output position p sees input positions p * stride - padding + tap * dilation, for each tap
 * below `taps`. Those outside the input are padding. */
typedef struct pdrt_layer {
    int32_t batch;
    int32_t channels;
    int32_t filters;
    int32_t groups;
    int32_t input[2];
    int32_t output[2];
    int32_t taps[2];
    int32_t stride[2];
    int32_t dilation[2];
    int32_t padding[2];
    int32_t element_bytes[2]; /* of the input, and of the output */
    /* A kernel goes through its pixels in order. It never overwrites what it has yet to read, if
     * the input starts this many bytes after the output, or more. A multiple of 8. */
    int32_t lead;
} pdrt_layer;

/* The taps along one axis that lie in the input, and the position of the first of those. */
typedef struct pdrt_taps {
    int32_t first;
    int32_t count;
    int32_t position;
} pdrt_taps;

PDRT_INLINE pdrt_taps pdrt_layer_taps(const pdrt_layer *layer, int axis, int32_t output) {
    const int32_t step = layer->dilation[axis];
    pdrt_taps taps = {0, layer->taps[axis], output * layer->stride[axis] - layer->padding[axis]};
    for (; taps.count > 0 && taps.position < 0; taps.position += step) {
        taps.first++;
        taps.count--;
    }
    while (taps.count > 0 && taps.position + (taps.count - 1) * step >= layer->input[axis]) {
        taps.count--;
    }
    if (taps.count == 0) {
        taps = (pdrt_taps){0, 0, 0};
    }
    return taps;
}

/* Returns where to read the input. If the output would overtake it, it is first moved to `lead`
 * bytes after the output's start; the memory plan has then left room for that. */
const void *pdrt_layer_input(const pdrt_layer *layer, const void *input, void *output);

#endif
