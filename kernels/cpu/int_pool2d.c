/* Pools levels, one output pixel and one vector of bytes at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/int_pool2d.h"

#include "kernels/cpu/int_finish.h"

PDRT_ISA_BEGIN

/* With more taps, a sum times the gain could pass 32 bits. */
enum { GAIN_BITS = 8, MOST_VECTOR_TAPS = 32768 };

typedef struct pool_job {
    const pdrt_int_pool2d_shape *shape;
    const int8_t *input;
    const int32_t *levels; /* NULL for the maximum */
    int8_t *output;
} pool_job;

/* The taps of one window that lie in the input. Pairs are (height, width). */
typedef struct patch {
    const int8_t *corner;
    int64_t counts[2];
    int64_t steps[2];
    int32_t multiplier;
} patch;

PDRT_INLINE pdrt_bytes largest_bytes(const patch *taps, int64_t channel, int64_t count) {
    pdrt_bytes largest = pdrt_bytes_splat(INT8_MIN);
    for (int64_t y = 0; y < taps->counts[0]; y++) {
        PDRT_NO_UNROLL
        for (int64_t x = 0; x < taps->counts[1]; x++) {
            const int8_t *source = taps->corner + y * taps->steps[0] + x * taps->steps[1] + channel;
            largest = pdrt_bytes_raise(largest, pdrt_bytes_load_first(source, count));
        }
    }
    return largest;
}

PDRT_INLINE pdrt_bytes average_bytes(const patch *taps, const int32_t *levels, int64_t channel,
                                     int64_t count) {
    pdrt_words sums[PDRT_STRIP];
    PDRT_UNROLL
    for (int v = 0; v < PDRT_STRIP; v++) {
        sums[v] =
            pdrt_words_splat((int32_t)(-levels[PDRT_LEVEL_INPUT_ZERO] * pdrt_area(taps->counts)));
    }
    for (int64_t y = 0; y < taps->counts[0]; y++) {
        PDRT_NO_UNROLL
        for (int64_t x = 0; x < taps->counts[1]; x++) {
            const int8_t *source = taps->corner + y * taps->steps[0] + x * taps->steps[1] + channel;
            PDRT_UNROLL
            for (int64_t v = 0; v < PDRT_STRIP; v++) {
                const int64_t offset = v * PDRT_LANES < count ? v * PDRT_LANES : 0;
                sums[v] = pdrt_words_add(
                    sums[v],
                    pdrt_words_widen_first(source + offset, pdrt_vector_count(count - offset)));
            }
        }
    }
    const pdrt_words shifts = pdrt_words_splat(levels[PDRT_LEVEL_SHIFT]);
    const pdrt_words addends = pdrt_rounding_addend(levels[PDRT_LEVEL_OUTPUT_ZERO], shifts);
    PDRT_UNROLL
    for (int v = 0; v < PDRT_STRIP; v++) {
        sums[v] = pdrt_requantize(pdrt_words_shift_left(sums[v], pdrt_words_splat(GAIN_BITS)),
                                  pdrt_words_splat(taps->multiplier), addends, shifts);
    }
    return pdrt_bytes_clamp(sums, pdrt_bytes_splat(levels[PDRT_LEVEL_LOW]),
                            pdrt_bytes_splat(levels[PDRT_LEVEL_HIGH]));
}

static void average_in_64_bits(const patch *taps, const int32_t *levels, int64_t channel,
                               int64_t count, int8_t *output) {
    int64_t sums[PDRT_BYTES] = {0};
    for (int64_t y = 0; y < taps->counts[0]; y++) {
        for (int64_t x = 0; x < taps->counts[1]; x++) {
            const int8_t *source = taps->corner + y * taps->steps[0] + x * taps->steps[1] + channel;
            for (int64_t i = 0; i < count; i++) {
                sums[i] += source[i] - levels[PDRT_LEVEL_INPUT_ZERO];
            }
        }
    }
    const int shift = 32 + levels[PDRT_LEVEL_SHIFT];
    for (int64_t i = 0; i < count; i++) {
        const int64_t product = sums[i] * (1 << GAIN_BITS) * taps->multiplier;
        const int64_t level =
            levels[PDRT_LEVEL_OUTPUT_ZERO] + ((product + (INT64_C(1) << (shift - 1))) >> shift);
        output[i] =
            (int8_t)pdrt_least(pdrt_most(level, levels[PDRT_LEVEL_LOW]), levels[PDRT_LEVEL_HIGH]);
    }
}

PDRT_INLINE void pool_bytes(const patch *taps, const int32_t *levels, int64_t channel,
                            int64_t count, int8_t *output) {
    if (levels && pdrt_area(taps->counts) > MOST_VECTOR_TAPS) {
        average_in_64_bits(taps, levels, channel, count, output + channel);
        return;
    }
    pdrt_bytes_store_first(output + channel,
                           levels ? average_bytes(taps, levels, channel, count)
                                  : largest_bytes(taps, channel, count),
                           count);
}

/* Items are the rows of all output images. */
static void pool_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pool_job *job = arguments;
    const pdrt_int_pool2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t channels = shape->channels;
    int8_t *output = job->output + begin * window->output[1] * channels;
    patch taps = {.steps = {window->dilation[0] * window->input[1] * channels,
                            window->dilation[1] * channels}};
    for (int64_t row = begin; row < end; row++) {
        const int64_t y = row % window->output[0];
        const pdrt_span rows = pdrt_window_taps(window, 0, y);
        const int64_t top = row / window->output[0] * window->input[0] +
                            pdrt_window_start(window, 0, y) + rows.begin * window->dilation[0];
        taps.counts[0] = rows.end - rows.begin;
        for (int64_t x = 0; x < window->output[1]; x++, output += channels) {
            const pdrt_span columns = pdrt_window_taps(window, 1, x);
            const int64_t left =
                pdrt_window_start(window, 1, x) + columns.begin * window->dilation[1];
            taps.counts[1] = columns.end - columns.begin;
            taps.corner = job->input +
                          (pdrt_area(taps.counts) ? (top * window->input[1] + left) * channels : 0);
            if (job->levels) {
                const int64_t count = pdrt_counted_taps(window, shape->counted_margins, 0, y) *
                                      pdrt_counted_taps(window, shape->counted_margins, 1, x);
                taps.multiplier =
                    (int32_t)(job->levels[PDRT_LEVEL_MULTIPLIER] / pdrt_most(count, 1));
            }
            int64_t channel = 0;
            for (; channel + PDRT_BYTES <= channels; channel += PDRT_BYTES) {
                pool_bytes(&taps, job->levels, channel, PDRT_BYTES, output);
            }
            if (channel < channels) {
                pool_bytes(&taps, job->levels, channel, channels - channel, output);
            }
        }
    }
}

pdrt_status pdrt_int_average2d(pdrt_context *context, const pdrt_int_pool2d_shape *shape,
                               const int8_t *input, const int32_t *levels, int8_t *output) {
    const pool_job job = {shape, input, levels, output};
    const pdrt_window *window = &shape->window;
    const int64_t maps = shape->batch * shape->channels;
    pdrt_account(context, maps * pdrt_area(window->output) * pdrt_area(window->kernel),
                 maps * (pdrt_area(window->input) + pdrt_area(window->output)));
    pdrt_parallel(context, shape->batch * window->output[0],
                  window->output[1] * pdrt_window_cost(window, shape->channels), pool_rows, &job);
    return PDRT_OK;
}

pdrt_status pdrt_int_pool2d(pdrt_context *context, const pdrt_int_pool2d_shape *shape,
                            const int8_t *input, int8_t *output) {
    return pdrt_int_average2d(context, shape, input, NULL, output);
}

PDRT_ISA_END
