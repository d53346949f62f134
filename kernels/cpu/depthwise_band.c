/* The register tiles of depthwise convolution.
 *
 * A tile is a run of adjacent output pixels, one vector of channels deep. It loads each input once
 * and uses it for every window that holds it. Windows that no tile suits go one pixel at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/depthwise_band.h"

#include "kernels/cpu/finish.h"
#include "kernels/cpu/gemm.h"

PDRT_ISA_BEGIN

enum { MAX_RUN = 8, MAX_TAPS = 7, PIXEL_WIDTH = 4, MAX_ROWS = 8 };

/* The input rows that an output row sees. */
typedef struct row_taps {
    int64_t count;
    int64_t first;  /* floats from the start of the ring */
    int64_t last;   /* the same, for the row that lies furthest in it */
    int64_t weight; /* floats from the start of a panel */
} row_taps;

typedef struct band_state {
    const pdrt_band *band;
    pdrt_target target;
    int64_t row_step; /* floats from one row of taps to the next */
    int64_t ring_floats;
    int64_t panel_floats;
} band_state;

/* A run of pixels in one output row, and some of their channels. */
typedef struct run {
    const row_taps *taps;
    int64_t column; /* of the output */
    int64_t corner; /* of the run's first pixel in the target */
    pdrt_span channels;
} run;

PDRT_INLINE const float *channel_weights(const band_state *state, int64_t channel) {
    const uint64_t index = (uint64_t)channel;
    return state->band->panels + (int64_t)(index / PDRT_PANEL) * state->panel_floats +
           index % PDRT_PANEL;
}

PDRT_INLINE int64_t next_row(const band_state *state, int64_t row) {
    row += state->row_step;
    return row >= state->ring_floats ? row - state->ring_floats : row;
}

/* Adds one row of taps to a tile. `centre` is the middle of the first window. Of the pixels before
 * it `before` are in the image, and `after` of those after the middle of the last window. */
PDRT_INLINE void accumulate_row(pdrt_vector *sums, const float *centre, int64_t channels,
                                const float *weights, int64_t before, int64_t after, int length,
                                int taps, int stride) {
    const int half = taps / 2;
    const int last_centre = (length - 1) * stride;
    pdrt_vector filter[MAX_TAPS];
    PDRT_UNROLL
    for (int64_t tap = 0; tap < taps; tap++) {
        filter[tap] = pdrt_vector_hold(pdrt_vector_load(weights + tap * PDRT_PANEL));
    }
    const float *source = centre;
    PDRT_UNROLL
    for (int x = -half; x <= last_centre + half; x++) {
        if (x < 0 ? -x > before : x > last_centre && x - last_centre > after) {
            continue;
        }
        source = x > 0 ? pdrt_pointer_hold(source + channels) : centre + x * channels;
        const pdrt_vector value = pdrt_vector_hold(pdrt_vector_load(source));
        PDRT_UNROLL
        for (int tap = 0; tap < taps; tap++) {
            const int position = x + half - tap;
            if (position >= 0 && position <= last_centre && position % stride == 0) {
                sums[position / stride] =
                    pdrt_vector_fma(value, filter[tap], sums[position / stride]);
            }
        }
    }
}

/* The middle of each window must lie in the image. Loads are whole vectors even where the channels
 * end, since masked ones take a slot from the multipliers; the excess lanes are never stored. */
PDRT_INLINE void convolve_run(const band_state *state, const run *pixels, int length, int taps,
                              int stride) {
    const pdrt_band *band = state->band;
    const int64_t channels = band->channels;
    const int64_t before = pixels->column * stride - band->window->padding[1] + taps / 2;
    const int64_t after = band->window->input[1] - 1 - before - (int64_t)(length - 1) * stride;
    for (int64_t channel = pixels->channels.begin; channel < pixels->channels.end;
         channel += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(channels - channel);
        const pdrt_vector bias = pdrt_target_bias(&state->target, channel, lanes);
        pdrt_vector sums[MAX_RUN];
        PDRT_UNROLL
        for (int i = 0; i < length; i++) {
            sums[i] = bias;
        }
        const float *weights = channel_weights(state, channel) + pixels->taps->weight;
        const float *centre = band->input + before * channels + channel;
        int64_t row = pixels->taps->first;
        PDRT_NO_UNROLL
        for (int64_t count = pixels->taps->count; count > 0; count--) {
            accumulate_row(sums, centre + row, channels, weights, before, after, length, taps,
                           stride);
            weights += (int64_t)taps * PDRT_PANEL;
            row = next_row(state, row);
        }
        pdrt_target_store(&state->target, pixels->corner + channel, sums, length, 1, lanes);
    }
}

typedef void run_function(const band_state *state, const run *pixels);

/* The tiles that exist, as X(length, taps, stride). */
#define LENGTHS(X, taps, stride)                                                                   \
    X(1, taps, stride) X(2, taps, stride) X(4, taps, stride) X(7, taps, stride) X(8, taps, stride)
#define RUNS(X) LENGTHS(X, 3, 1) LENGTHS(X, 3, 2) LENGTHS(X, 5, 1) LENGTHS(X, 5, 2)

#define DEFINE_RUN(length, taps, stride)                                                           \
    static void convolve_##length##_##taps##_##stride(const band_state *state,                     \
                                                      const run *pixels) {                         \
        convolve_run(state, pixels, length, taps, stride);                                         \
    }
RUNS(DEFINE_RUN)

#define LIST_RUN(length, taps, stride)                                                             \
    [(taps) / 2 - 1][(stride)-1][length] = convolve_##length##_##taps##_##stride,
static run_function *const run_functions[2][2][MAX_RUN + 1] = {RUNS(LIST_RUN)};

/* One pixel of any window, `width` vectors deep. It reads nothing beyond its channels. */
PDRT_INLINE void convolve_vectors(const band_state *state, const run *pixel, pdrt_span columns,
                                  int64_t channel, int width, int64_t last_lanes) {
    const pdrt_band *band = state->band;
    const pdrt_window *window = band->window;
    const int64_t start = pdrt_window_start(window, 1, pixel->column);
    pdrt_vector sums[PIXEL_WIDTH];
    const float *weights[PIXEL_WIDTH];
    PDRT_UNROLL
    for (int64_t v = 0; v < width; v++) {
        sums[v] = pdrt_target_bias(&state->target, channel + v * PDRT_LANES, last_lanes);
        weights[v] = channel_weights(state, channel + v * PDRT_LANES) + pixel->taps->weight;
    }
    int64_t row = pixel->taps->first;
    for (int64_t y = 0; y < pixel->taps->count; y++, row = next_row(state, row)) {
        PDRT_NO_UNROLL
        for (int64_t x = columns.begin; x < columns.end; x++) {
            const float *source =
                band->input + (row + (start + x * window->dilation[1]) * band->channels + channel);
            const int64_t tap = (y * window->kernel[1] + x) * PDRT_PANEL;
            PDRT_UNROLL
            for (int64_t v = 0; v < width; v++) {
                sums[v] =
                    pdrt_vector_fma(pdrt_vector_load_first(source + v * PDRT_LANES, last_lanes),
                                    pdrt_vector_load(weights[v] + tap), sums[v]);
            }
        }
    }
    pdrt_target_store(&state->target, pixel->corner + channel, sums, 1, width, last_lanes);
}

static void convolve_pixels(const band_state *state, run pixel, int64_t length) {
    const int64_t wide = (int64_t)PIXEL_WIDTH * PDRT_LANES;
    const int64_t end = pixel.channels.end;
    for (; length > 0; length--, pixel.column++, pixel.corner += state->target.stride) {
        const pdrt_span columns = pdrt_window_taps(state->band->window, 1, pixel.column);
        int64_t channel = pixel.channels.begin;
        for (; channel + wide <= end; channel += wide) {
            convolve_vectors(state, &pixel, columns, channel, PIXEL_WIDTH, PDRT_LANES);
        }
        for (; channel < end; channel += PDRT_LANES) {
            convolve_vectors(state, &pixel, columns, channel, 1, pdrt_vector_count(end - channel));
        }
    }
}

static row_taps find_row_taps(const band_state *state, int64_t row) {
    const pdrt_band *band = state->band;
    const pdrt_window *window = band->window;
    const pdrt_span taps = pdrt_window_taps(window, 0, row);
    if (taps.begin == taps.end) {
        return (row_taps){0};
    }
    const int64_t row_floats = window->input[1] * band->channels;
    int64_t first = pdrt_window_start(window, 0, row) + taps.begin * window->dilation[0];
    first = first < band->ring_rows ? first : first % band->ring_rows;
    const int64_t last = first + (taps.end - taps.begin - 1) * window->dilation[0];
    return (row_taps){taps.end - taps.begin, first * row_floats,
                      pdrt_least(last, band->ring_rows - 1) * row_floats,
                      taps.begin * window->kernel[1] * PDRT_PANEL};
}

/* Runs a tile, but leaves to the slow path a last vector that would read beyond the input. */
static void convolve_within(const band_state *state, run_function *function, run pixels,
                            int64_t length) {
    const pdrt_band *band = state->band;
    const pdrt_window *window = band->window;
    const int64_t end = pixels.channels.end;
    if (end % PDRT_LANES != 0) {
        const int64_t last_column =
            pdrt_least(pdrt_window_start(window, 1, pixels.column + length - 1) + window->kernel[1],
                       window->input[1]) -
            1;
        const int64_t whole = end - end % PDRT_LANES;
        if (pixels.taps->last + last_column * band->channels + whole + PDRT_LANES >
            band->readable) {
            run rest = pixels;
            rest.channels.begin = whole;
            convolve_pixels(state, rest, length);
            pixels.channels.end = whole;
        }
    }
    function(state, &pixels);
}

static int64_t run_length(int64_t remaining) {
    if (remaining >= 7) {
        return remaining % 7 == 0 && remaining % 8 != 0 ? 7 : 8;
    }
    return remaining >= 4 ? 4 : remaining >= 2 ? 2 : 1;
}

/* Goes down a rectangle one run at a time, so that the input rows that neighbouring output rows
 * share are still in the first-level cache. `corner` is that of its first pixel. */
static void convolve_rectangle(const band_state *state, pdrt_span rows, pdrt_span columns,
                               int64_t corner) {
    const pdrt_window *window = state->band->window;
    const int64_t channels = state->band->channels;
    row_taps taps[MAX_ROWS];
    for (int64_t y = rows.begin; y < rows.end; y++) {
        taps[y - rows.begin] = find_row_taps(state, y);
    }
    pdrt_span tiled = {0, 0};
    if ((window->kernel[1] == 3 || window->kernel[1] == 5) && window->stride[1] <= 2 &&
        window->dilation[1] == 1) {
        tiled = pdrt_inside(window->kernel[1] / 2 - window->padding[1], window->stride[1],
                            columns.end, window->input[1]);
    }
    const int64_t depth = 128;
    for (int64_t x = columns.begin; x < columns.end;) {
        const int64_t length = x >= tiled.begin && x < tiled.end ? run_length(tiled.end - x) : 0;
        for (int64_t channel = 0; channel < channels; channel += depth) {
            run pixels = {taps,
                          x,
                          corner + (x - columns.begin) * channels,
                          {channel, pdrt_least(channel + depth, channels)}};
            for (int64_t y = rows.begin; y < rows.end; y++) {
                if (length == 0) {
                    convolve_pixels(state, pixels, 1);
                } else {
                    convolve_within(
                        state,
                        run_functions[window->kernel[1] / 2 - 1][window->stride[1] - 1][length],
                        pixels, length);
                }
                pixels.taps++;
                pixels.corner += window->output[1] * channels;
            }
        }
        x += pdrt_most(length, 1);
    }
}

void pdrt_depthwise_band(const pdrt_band *band) {
    const pdrt_window *window = band->window;
    const int64_t channels = band->channels;
    const int64_t row_floats = window->input[1] * channels;
    const band_state state = {
        .band = band,
        .target = pdrt_target_at(band->output, channels, band->epilogue, band->first_row, 0),
        .row_step = window->dilation[0] * row_floats,
        .ring_floats = band->ring_rows * row_floats,
        .panel_floats = pdrt_area(window->kernel) * PDRT_PANEL};
    const int64_t width = window->output[1];
    const int64_t most_rows = pdrt_least(MAX_ROWS, PDRT_L2_FLOATS / 8 / (width * channels + 1));
    for (int64_t pixel = band->pixels.begin; pixel < band->pixels.end;) {
        const int64_t remaining = band->pixels.end - pixel;
        const int64_t row = pixel / width;
        const int64_t column = pixel - row * width;
        const int64_t length = pdrt_least(width - column, remaining);
        const int64_t rows =
            length < width ? 1 : pdrt_most(pdrt_least(remaining / width, most_rows), 1);
        const int64_t done = pixel - band->pixels.begin;
        convolve_rectangle(&state, (pdrt_span){row, row + rows},
                           (pdrt_span){column, column + length}, done * channels);
        pdrt_target_finish(&state.target, (pdrt_span){done, done + rows * length},
                           (pdrt_span){0, channels});
        pixel += rows * length;
    }
}

PDRT_ISA_END
