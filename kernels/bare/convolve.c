/* Direct convolution: a pixel at a time, with the sums of several filters in registers.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/bare/convolve.h"

enum { WIDE = 8, NARROW = 4 };

/* The part of one pixel's window that lies in the input. */
typedef struct patch {
    const float *input;
    const float *weights;
    int32_t rows;
    int32_t columns;
} patch;

/* Stores the sums of `count` filters. `spread` is 0 if they read the same channels, and 1 if each
 * reads the next. Both are constants. */
PDRT_INLINE void sum_filters(const pdrt_layer *layer, patch taps, int32_t filter, int count,
                             int spread, float *output) {
    const int32_t depth = spread ? 1 : layer->channels / layer->groups;
    const int32_t first = spread ? filter : filter / (layer->filters / layer->groups) * depth;
    const ptrdiff_t filters = layer->filters;
    const ptrdiff_t across = (ptrdiff_t)layer->dilation[1] * layer->channels;
    const ptrdiff_t down = (ptrdiff_t)layer->dilation[0] * layer->input[1] * layer->channels;
    float sums[WIDE] = {0};
    for (int32_t row = 0; row < taps.rows; row++) {
        const float *weight = taps.weights + filters * row * layer->taps[1] * depth + filter;
        for (int32_t column = 0; column < taps.columns; column++) {
            const float *value = taps.input + row * down + column * across + first;
            for (const float *end = value + depth; value < end; value++, weight += filters) {
                PDRT_UNROLLED
                for (ptrdiff_t k = 0; k < count; k++) {
                    sums[k] += value[k * spread] * weight[k];
                }
            }
        }
    }
    PDRT_UNROLLED
    for (int k = 0; k < count; k++) {
        output[filter + k] = sums[k];
    }
}

static void sum_pixel(const pdrt_layer *layer, patch taps, float *output) {
    const int32_t each = layer->filters / layer->groups;
    int32_t filter = 0;
    if (each == 1 && layer->channels == layer->groups) {
        for (; filter + NARROW <= layer->filters; filter += NARROW) {
            sum_filters(layer, taps, filter, NARROW, 1, output);
        }
    }
    while (filter < layer->filters) {
        if (filter % each + WIDE <= each) {
            sum_filters(layer, taps, filter, WIDE, 0, output);
            filter += WIDE;
        } else {
            sum_filters(layer, taps, filter++, 1, 0, output);
        }
    }
}

static void finish(const pdrt_epilogue *epilogue, int32_t pixel, int32_t filters, float *output) {
    const pdrt_epilogue rule = *epilogue;
    for (int32_t filter = 0; filter < filters; filter++) {
        float value = output[filter];
        if (rule.bias) {
            value += rule.bias[filter];
        }
        if (rule.residual) {
            value += rule.residual[pixel * filters + filter];
        }
        value = value < rule.low ? rule.low : value > rule.high ? rule.high : value;
        if (rule.hard_swish) {
            const float gate = value * (1.0f / 6) + 0.5f;
            value *= gate < 0 ? 0 : gate > 1 ? 1 : gate;
        }
        output[filter] = value;
    }
    if (rule.function) {
        rule.function(rule.arguments, output, filters, pixel, 1, 0, filters);
    }
}

pdrt_status pdrt_convolve(pdrt_context *context, const pdrt_convolve_shape *layer,
                          const float *input, const float *weights, float *output,
                          const pdrt_epilogue *epilogue) {
    (void)context;
    input = pdrt_layer_input(layer, input, output);
    const ptrdiff_t tap_weights = (ptrdiff_t)layer->channels / layer->groups * layer->filters;
    int32_t pixel = 0;
    for (ptrdiff_t image = 0; image < layer->batch; image++) {
        for (int32_t y = 0; y < layer->output[0]; y++) {
            const pdrt_taps rows = pdrt_layer_taps(layer, 0, y);
            const ptrdiff_t line = (image * layer->input[0] + rows.position) * layer->input[1];
            for (int32_t x = 0; x < layer->output[1]; x++, pixel++, output += layer->filters) {
                const pdrt_taps columns = pdrt_layer_taps(layer, 1, x);
                const patch taps = {input + (line + columns.position) * layer->channels,
                                    weights +
                                        (rows.first * layer->taps[1] + columns.first) * tap_weights,
                                    rows.count, columns.count};
                sum_pixel(layer, taps, output);
                finish(epilogue, pixel, layer->filters, output);
            }
        }
    }
    return PDRT_OK;
}
