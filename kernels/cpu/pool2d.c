/* Pooling, one output pixel and a few vectors of channels at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/pool2d.h"

#include "kernels/cpu/blocking.h"
#include "kernels/simd/vector.h"

#include <float.h>
#include <stdbool.h>

PDRT_ISA_BEGIN

enum { POOL_WIDTH = 4 };

typedef struct pool2d_job {
    const pdrt_pool2d_shape *shape;
    const float *input;
    float *output;
} pool2d_job;

/* The taps of one window that lie in the input. Pairs are (height, width). */
typedef struct patch {
    const float *corner;
    int64_t counts[2];
    int64_t steps[2];
    float divisor;
} patch;

PDRT_INLINE void pool_vectors(const patch *taps, int64_t channel, float *output, bool average,
                              int width, int64_t lanes) {
    pdrt_vector results[POOL_WIDTH];
    PDRT_UNROLL
    for (int v = 0; v < width; v++) {
        results[v] = pdrt_vector_splat(average ? 0.0f : -FLT_MAX);
    }
    for (int64_t y = 0; y < taps->counts[0]; y++) {
        PDRT_NO_UNROLL
        for (int64_t x = 0; x < taps->counts[1]; x++) {
            const float *source = taps->corner + y * taps->steps[0] + x * taps->steps[1] + channel;
            PDRT_UNROLL
            for (int64_t v = 0; v < width; v++) {
                const pdrt_vector value = pdrt_vector_load_first(source + v * PDRT_LANES, lanes);
                results[v] = average ? pdrt_vector_add(results[v], value)
                                     : pdrt_vector_raise(value, results[v]);
            }
        }
    }
    PDRT_UNROLL
    for (int64_t v = 0; v < width; v++) {
        if (average) {
            results[v] = pdrt_vector_divide(results[v], pdrt_vector_splat(taps->divisor));
        }
        pdrt_vector_store_first(output + channel + v * PDRT_LANES, results[v], lanes);
    }
}

PDRT_INLINE void pool_pixel(const patch *taps, int64_t channels, float *output, bool average) {
    const int64_t wide = (int64_t)POOL_WIDTH * PDRT_LANES;
    int64_t channel = 0;
    for (; channel + wide <= channels; channel += wide) {
        pool_vectors(taps, channel, output, average, POOL_WIDTH, PDRT_LANES);
    }
    for (; channel < channels; channel += PDRT_LANES) {
        pool_vectors(taps, channel, output, average, 1, pdrt_vector_count(channels - channel));
    }
}

/* Items are the rows of all output images. */
static void pool_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pool2d_job *job = arguments;
    const pdrt_pool2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t channels = shape->channels;
    float *output = job->output + begin * window->output[1] * channels;
    patch taps = {.steps = {window->dilation[0] * window->input[1] * channels,
                            window->dilation[1] * channels}};
    for (int64_t row = begin; row < end; row++) {
        const int64_t y = row % window->output[0];
        const pdrt_span rows = pdrt_window_taps(window, 0, y);
        const int64_t top = row / window->output[0] * window->input[0] +
                            pdrt_window_start(window, 0, y) + rows.begin * window->dilation[0];
        const int64_t counted_rows = pdrt_counted_taps(window, shape->counted_margins, 0, y);
        taps.counts[0] = rows.end - rows.begin;
        for (int64_t x = 0; x < window->output[1]; x++, output += channels) {
            const pdrt_span columns = pdrt_window_taps(window, 1, x);
            const int64_t left =
                pdrt_window_start(window, 1, x) + columns.begin * window->dilation[1];
            taps.counts[1] = columns.end - columns.begin;
            taps.corner = job->input +
                          (pdrt_area(taps.counts) ? (top * window->input[1] + left) * channels : 0);
            if (shape->average) {
                taps.divisor =
                    (float)(counted_rows * pdrt_counted_taps(window, shape->counted_margins, 1, x));
                pool_pixel(&taps, channels, output, true);
            } else {
                pool_pixel(&taps, channels, output, false);
            }
        }
    }
}

pdrt_status pdrt_pool2d(pdrt_context *context, const pdrt_pool2d_shape *shape, const float *input,
                        float *output) {
    const pool2d_job job = {shape, input, output};
    const pdrt_window *window = &shape->window;
    const int64_t maps = shape->batch * shape->channels;
    pdrt_account_floats(context, maps * pdrt_area(window->output) * pdrt_area(window->kernel),
                        maps * (pdrt_area(window->input) + pdrt_area(window->output)));
    pdrt_parallel(context, shape->batch * window->output[0],
                  window->output[1] * pdrt_window_cost(window, shape->channels), pool_rows, &job);
    return PDRT_OK;
}

PDRT_ISA_END
