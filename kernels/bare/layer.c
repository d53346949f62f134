/* Moves a layer's input out of the way of its output.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/bare/layer.h"

#include <string.h>

enum { WORD = 4, STRIDE = 2 * WORD };

/* The memmove of a small C library takes a byte at a time. */
PDRT_INLINE void move_two_words(char *target, const char *source) {
    uint32_t first;
    uint32_t second;
    memcpy(&first, source, WORD);
    memcpy(&second, source + WORD, WORD);
    memcpy(target, &first, WORD);
    memcpy(target + WORD, &second, WORD);
}

const void *pdrt_layer_input(const pdrt_layer *layer, const void *input, void *output) {
    const size_t bytes = (size_t)layer->batch * layer->input[0] * layer->input[1] *
                         layer->channels * layer->element_bytes[0];
    const size_t output_bytes = (size_t)layer->batch * layer->output[0] * layer->output[1] *
                                layer->filters * layer->element_bytes[1];
    const uintptr_t from = (uintptr_t)input;
    const uintptr_t start = (uintptr_t)output;
    if (from + bytes <= start || from >= start + output_bytes || from >= start + layer->lead) {
        return input;
    }
    /* Buffers of the arena are whole multiples of the stride. */
    char *moved = (char *)output + layer->lead;
    for (size_t end = (bytes + STRIDE - 1) / STRIDE * STRIDE; end > 0; end -= STRIDE) {
        move_two_words(moved + end - STRIDE, (const char *)input + end - STRIDE);
    }
    return moved;
}
