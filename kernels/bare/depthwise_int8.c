/* Goes through a list of the taps that lie in the input, for several channels at once. The list
 * changes only at the borders, so any window costs the same for each tap.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/bare/depthwise_int8.h"

#include "kernels/bare/integers.h"

typedef struct job {
    const int8_t *weights;
    const int32_t *bias;
    const void *multipliers;
    const int8_t *shifts;
    int32_t input_zero;
    int32_t output_zero;
    int32_t is_real;
    const int32_t *taps; /* for each, its offset from the first in the input, and in the weights */
    const int32_t *taps_end;
} job;

PDRT_INLINE void store_sum(const job *work, int32_t sum, int32_t channel, void *output) {
    if (work->is_real) {
        ((float *)output)[channel] = (float)sum * ((const float *)work->multipliers)[channel];
        return;
    }
    const int32_t shift = (uint8_t)work->shifts[channel];
    ((int8_t *)output)[channel] =
        pdrt_requantize(sum, ((const int32_t *)work->multipliers)[channel],
                        pdrt_rounding(work->output_zero, shift), shift);
}

#if defined(PDRT_HAS_HELIUM)

enum { WIDTH = 8 };

/* Widening splits the channels into the even and the odd ones. */
PDRT_INLINE void do_channels(const job *work, const int8_t *input, int32_t channel, void *output) {
    const int8_t *weights = work->weights + channel;
    const int32x4x2_t bias = vld2q_s32(work->bias + channel);
    int32x4_t even = bias.val[0];
    int32x4_t odd = bias.val[1];
    for (const int32_t *tap = work->taps; tap != work->taps_end; tap += 2) {
        const int16x8_t value = vsubq_n_s16(vldrbq_s16(input + tap[0]), (int16_t)work->input_zero);
        const int16x8_t weight = vldrbq_s16(weights + tap[1]);
        even = vaddq_s32(even, vmullbq_int_s16(value, weight));
        odd = vaddq_s32(odd, vmulltq_int_s16(value, weight));
    }
    if (work->is_real) {
        int32_t sums[2][WIDTH / 2];
        vstrwq_s32(sums[0], even);
        vstrwq_s32(sums[1], odd);
        for (int lane = 0; lane < WIDTH; lane++) {
            store_sum(work, sums[lane % 2][lane / 2], channel + lane, output);
        }
        return;
    }
    const int32x4x2_t multipliers = vld2q_s32((const int32_t *)work->multipliers + channel);
    const int16x8_t shifts = vnegq_s16(vldrbq_s16(work->shifts + channel));
    even = vrshlq_s32(vmulhq_s32(even, multipliers.val[0]), vmovlbq_s16(shifts));
    odd = vrshlq_s32(vmulhq_s32(odd, multipliers.val[1]), vmovltq_s16(shifts));
    int16x8_t lanes = vqmovntq_s32(vqmovnbq_s32(shifts, even), odd);
    lanes = vqaddq_n_s16(lanes, (int16_t)work->output_zero);
    lanes = vminq_s16(vmaxq_s16(lanes, vdupq_n_s16(INT8_MIN)), vdupq_n_s16(INT8_MAX));
    vstrbq_s16((int8_t *)output + channel, lanes);
}

#else

enum { WIDTH = 4 };

PDRT_INLINE void add_tap(const int8_t *input, const int8_t *weights, int32_t zero, int32_t *sums) {
#if defined(PDRT_HAS_DSP)
    const int32_t offsets = (int32_t)((uint16_t)-zero * 0x10001U);
    const int32_t values = pdrt_load_word(input);
    const int32_t factors = pdrt_load_word(weights);
    int32_t pair = __sxtab16(offsets, values);
    int32_t by = __sxtb16(factors);
    sums[0] = __smlabb(pair, by, sums[0]);
    sums[2] = __smlatt(pair, by, sums[2]);
    pair = pdrt_add_odd_bytes(offsets, values);
    by = pdrt_odd_bytes(factors);
    sums[1] = __smlabb(pair, by, sums[1]);
    sums[3] = __smlatt(pair, by, sums[3]);
#else
    PDRT_UNROLLED
    for (int lane = 0; lane < WIDTH; lane++) {
        sums[lane] += (input[lane] - zero) * weights[lane];
    }
#endif
}

PDRT_INLINE void do_channels(const job *work, const int8_t *input, int32_t channel, void *output) {
    const int8_t *weights = work->weights + channel;
    const int32_t *bias = work->bias + channel;
    int32_t sums[WIDTH] = {bias[0], bias[1], bias[2], bias[3]};
    for (const int32_t *tap = work->taps; tap != work->taps_end; tap += 2) {
        add_tap(input + tap[0], weights + tap[1], work->input_zero, sums);
    }
    PDRT_UNROLLED
    for (int lane = 0; lane < WIDTH; lane++) {
        store_sum(work, sums[lane], channel + lane, output);
    }
}

#endif

static void do_pixel(const job *given, const int8_t *input, int32_t channels, void *output) {
    const job work = *given;
    int32_t channel = 0;
    for (; channel + WIDTH <= channels; channel += WIDTH) {
        do_channels(&work, input + channel, channel, output);
    }
    for (; channel < channels; channel++) {
        int32_t sum = work.bias[channel];
        for (const int32_t *tap = work.taps; tap != work.taps_end; tap += 2) {
            sum += (input[tap[0] + channel] - work.input_zero) * work.weights[tap[1] + channel];
        }
        store_sum(&work, sum, channel, output);
    }
}

/* Returns the end of the list. */
static int32_t *list_taps(const pdrt_layer *layer, pdrt_taps rows, pdrt_taps columns,
                          int32_t *tap) {
    for (int32_t row = 0; row < rows.count; row++) {
        for (int32_t column = 0; column < columns.count; column++) {
            *tap++ = (row * layer->dilation[0] * layer->input[1] + column * layer->dilation[1]) *
                     layer->channels;
            *tap++ =
                ((rows.first + row) * layer->taps[1] + columns.first + column) * layer->channels;
        }
    }
    return tap;
}

pdrt_status pdrt_depthwise_int8(pdrt_context *context, const pdrt_depthwise_int8_shape *layer,
                                const int8_t *input, const int8_t *weights, const int32_t *bias,
                                const int32_t *levels, const void *multipliers,
                                const int8_t *shifts, void *output, int32_t *scratch) {
    (void)context;
    input = pdrt_layer_input(layer, input, output);
    job work = {weights,
                bias,
                multipliers,
                shifts,
                levels[PDRT_INPUT_ZERO],
                levels[PDRT_OUTPUT_ZERO],
                layer->element_bytes[1] > 1,
                scratch,
                scratch};
    const ptrdiff_t channels = layer->channels;
    char *pixel = output;
    for (ptrdiff_t image = 0; image < layer->batch; image++) {
        for (int32_t y = 0; y < layer->output[0]; y++) {
            const pdrt_taps rows = pdrt_layer_taps(layer, 0, y);
            const ptrdiff_t line = (image * layer->input[0] + rows.position) * layer->input[1];
            pdrt_taps listed = {-1, 0, 0};
            for (int32_t x = 0; x < layer->output[1]; x++) {
                const pdrt_taps columns = pdrt_layer_taps(layer, 1, x);
                if (columns.first != listed.first || columns.count != listed.count) {
                    work.taps_end = list_taps(layer, rows, columns, scratch);
                    listed = columns;
                }
                do_pixel(&work, input + (line + columns.position) * channels, layer->channels,
                         pixel);
                pixel += channels * layer->element_bytes[1];
            }
        }
    }
    if (!work.is_real) {
        pdrt_clamp_levels(levels, output, pixel - (char *)output);
    }
    return PDRT_OK;
}
