/* The register tiles of depthwise convolution.
 *
 * A tile is a run of output pixels in one row, a vector or two of channels deep. It loads each
 * input once and uses it for every window that holds it. The pixels are a dilation apart, which
 * makes their windows share inputs. Windows that no tile suits go one pixel at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/depthwise_band.h"

#include "kernels/cpu/finish.h"
#include "kernels/cpu/gemm.h"

PDRT_ISA_BEGIN

enum {
    MAX_RUN = 8,
    MAX_TAPS = 7,
    MAX_ROWS = 8,
    CROWDED_CHANNELS = 128,
    STACK_WIDTH = 8, /* in vectors */
    PIXEL_WIDTH = 4
};

/* The input rows that an output row sees. */
typedef struct row_taps {
    int64_t count;
    int64_t first;  /* floats from the start of the ring */
    int64_t last;   /* the same, for the row that lies furthest in it */
    int64_t weight; /* floats from the start of a panel */
} row_taps;

typedef struct band_state {
    pdrt_band band;
    pdrt_target target; /* its stride goes from one pixel of a run to the next */
    int64_t row_step;   /* floats from one row of taps to the next */
    int64_t ring_floats;
    int64_t panel_floats;
    int64_t output_row_floats;
} band_state;

/* The same run in some adjacent output rows, and some of its channels. */
typedef struct stack {
    const row_taps *taps; /* of each row */
    int64_t rows;
    int64_t column; /* of the output */
    int64_t corner; /* of the first pixel in the target */
    pdrt_span channels;
} stack;

typedef struct tile_shape {
    int length; /* in pixels */
    int width;  /* in vectors; above 1, the channels are whole panels */
    int taps;
    int stride;
} tile_shape;

/* The input columns that a run reads, a dilation apart. */
typedef struct reach {
    int64_t step;   /* in floats */
    int64_t before; /* how many of those before the middle of the first window are in the image */
    int64_t after;  /* and how many after the middle of the last */
} reach;

PDRT_INLINE const float *channel_weights(const band_state *state, int64_t channel) {
    const uint64_t index = (uint64_t)channel;
    return state->band.panels + (int64_t)(index / PDRT_PANEL) * state->panel_floats +
           index % PDRT_PANEL;
}

PDRT_INLINE int64_t next_row(const band_state *state, int64_t row) {
    row += state->row_step;
    return row >= state->ring_floats ? row - state->ring_floats : row;
}

/* Adds one row of taps to sums[length][width]. `centre` is the middle of the first window. */
PDRT_INLINE void accumulate_row(pdrt_vector *sums, const float *centre, const float *weights,
                                reach columns, tile_shape tile) {
    const int half = tile.taps / 2;
    const int last_centre = (tile.length - 1) * tile.stride;
    pdrt_vector filter[MAX_TAPS];
    PDRT_UNROLL
    for (int64_t i = 0; i < (int64_t)tile.taps * tile.width; i++) {
        filter[i] = pdrt_vector_hold(
            pdrt_vector_load(weights + i / tile.width * PDRT_PANEL + i % tile.width * PDRT_LANES));
    }
    const float *source = centre;
    PDRT_UNROLL
    for (int i = 0; i < (last_centre + tile.taps) * tile.width; i++) {
        const int x = i / tile.width - half;
        const int64_t v = i % tile.width;
        if (x < 0 ? -x > columns.before : x > last_centre && x - last_centre > columns.after) {
            continue;
        }
        if (v == 0) {
            source = x > 0 ? pdrt_pointer_hold(source + columns.step) : centre + x * columns.step;
        }
        const pdrt_vector value = pdrt_vector_hold(pdrt_vector_load(source + v * PDRT_LANES));
        PDRT_UNROLL
        for (int tap = 0; tap < tile.taps; tap++) {
            const int position = x + half - tap;
            if (position >= 0 && position <= last_centre && position % tile.stride == 0) {
                pdrt_vector *sum = &sums[position / tile.stride * tile.width + (int)v];
                *sum = pdrt_vector_settle(
                    pdrt_vector_fma(value, filter[tap * tile.width + (int)v], *sum));
            }
        }
    }
}

PDRT_INLINE int64_t whole_steps(int64_t distance, int64_t dilation) {
    return dilation == 1 ? distance : distance / dilation;
}

/* The middle of each window must lie in the image. Loads are whole vectors even where the channels
 * end, since masked ones take a slot from the multipliers; the excess lanes are never stored. */
PDRT_INLINE void convolve_stack(const band_state *state, const stack *runs, tile_shape tile) {
    const pdrt_window *window = state->band.window;
    const int64_t dilation = window->dilation[1];
    const int64_t middle =
        runs->column * tile.stride - window->padding[1] + tile.taps / 2 * dilation;
    const reach columns = {state->target.stride, whole_steps(middle, dilation),
                           whole_steps(window->input[1] - 1 - middle, dilation) -
                               (int64_t)(tile.length - 1) * tile.stride};
    const float *const input = state->band.input + middle * state->band.channels;
    int64_t corner = runs->corner;
    for (const row_taps *rows = runs->taps; rows < runs->taps + runs->rows; rows++) {
        for (int64_t channel = runs->channels.begin; channel < runs->channels.end;
             channel += (int64_t)tile.width * PDRT_LANES) {
            const int64_t lanes =
                tile.width > 1 ? PDRT_LANES : pdrt_vector_count(runs->channels.end - channel);
            pdrt_vector sums[MAX_RUN];
            PDRT_UNROLL
            for (int64_t i = 0; i < (int64_t)tile.length * tile.width; i++) {
                sums[i] = i < tile.width
                              ? pdrt_target_bias(&state->target, channel + i * PDRT_LANES, lanes)
                              : sums[i - tile.width];
            }
            const float *weights = channel_weights(state, channel) + rows->weight;
            int64_t row = rows->first;
            PDRT_NO_UNROLL
            for (int64_t count = rows->count; count > 0; count--) {
                accumulate_row(sums, input + channel + row, weights, columns, tile);
                weights += (int64_t)tile.taps * PDRT_PANEL;
                row = next_row(state, row);
            }
            pdrt_target_store(&state->target, corner + channel, sums, tile.length, tile.width,
                              lanes);
        }
        corner += state->output_row_floats;
    }
}

typedef void stack_function(const band_state *state, const stack *runs);

/* The tiles that exist, as X(length, width, taps, stride). Pixels that lie a multiple of
 * CROWDED_CHANNELS apart share so few sets of the cache that a line is gone before the next tile
 * can use its other half, so there are tiles that use both halves at once. */
#define SOME(X, taps, stride)                                                                      \
    X(1, 1, taps, stride)                                                                          \
    X(2, 1, taps, stride) X(4, 1, taps, stride) X(7, 1, taps, stride) X(8, 1, taps, stride)
#define ALL(X, taps) SOME(X, taps, 1) X(3, 1, taps, 1) X(5, 1, taps, 1) X(6, 1, taps, 1)
#if PDRT_LANES == 8
#define WIDE(X, stride) X(1, 2, 3, stride) X(2, 2, 3, stride) X(3, 2, 3, stride) X(4, 2, 3, stride)
#else
#define WIDE(X, stride)
#endif
#define TILES(X) ALL(X, 3) ALL(X, 5) SOME(X, 3, 2) SOME(X, 5, 2) SOME(X, 7, 1) WIDE(X, 1) WIDE(X, 2)

#define DEFINE_TILE(length, width, taps, stride)                                                   \
    static void convolve_##length##x##width##_##taps##_##stride(const band_state *state,           \
                                                                const stack *runs) {               \
        convolve_stack(state, runs, (tile_shape){length, width, taps, stride});                    \
    }
TILES(DEFINE_TILE)

#define LIST_TILE(length, width, taps, stride)                                                     \
    [(taps) / 2 - 1][(stride)-1][(width)-1][length] =                                              \
        convolve_##length##x##width##_##taps##_##stride,
static stack_function *const stack_functions[3][2][2][MAX_RUN + 1] = {TILES(LIST_TILE)};

/* The tiles that suit a window, by their length; or NULL. */
static stack_function *const *find_tiles(const pdrt_window *window, int64_t channels) {
    const int64_t taps = window->kernel[1];
    if (taps < 3 || taps > MAX_TAPS || taps % 2 == 0 || window->stride[1] > 2) {
        return NULL;
    }
    for (int wide = channels % CROWDED_CHANNELS == 0; wide >= 0; wide--) {
        stack_function *const *tiles = stack_functions[taps / 2 - 1][window->stride[1] - 1][wide];
        if (tiles[1]) {
            return tiles;
        }
    }
    return NULL;
}

/* The first pixel of a stack, in any window, `width` vectors deep. It reads nothing beyond its
 * channels. */
PDRT_INLINE void convolve_vectors(const band_state *state, const stack *pixel, pdrt_span columns,
                                  int64_t channel, int width, int64_t last_lanes) {
    const pdrt_band *band = &state->band;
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

static void convolve_pixel(const band_state *state, const stack *pixel) {
    const int64_t wide = (int64_t)PIXEL_WIDTH * PDRT_LANES;
    const int64_t end = pixel->channels.end;
    const pdrt_span columns = pdrt_window_taps(state->band.window, 1, pixel->column);
    int64_t channel = pixel->channels.begin;
    for (; channel + wide <= end; channel += wide) {
        convolve_vectors(state, pixel, columns, channel, PIXEL_WIDTH, PDRT_LANES);
    }
    for (; channel < end; channel += PDRT_LANES) {
        convolve_vectors(state, pixel, columns, channel, 1, pdrt_vector_count(end - channel));
    }
}

static void convolve_pixels(const band_state *state, stack runs, int64_t length) {
    for (; runs.rows > 0; runs.rows--, runs.taps++, runs.corner += state->output_row_floats) {
        stack pixel = runs;
        for (int64_t i = 0; i < length; i++) {
            convolve_pixel(state, &pixel);
            pixel.column += state->band.window->dilation[1];
            pixel.corner += state->target.stride;
        }
    }
}

static row_taps find_row_taps(const band_state *state, int64_t row) {
    const pdrt_band *band = &state->band;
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

/* Whether whole vectors would take some runs beyond what may be read. */
static bool overreads(const band_state *state, const stack *runs, int64_t length) {
    const pdrt_band *band = &state->band;
    const pdrt_window *window = band->window;
    const int64_t last_start =
        pdrt_window_start(window, 1, runs->column + (length - 1) * window->dilation[1]);
    const int64_t last_column =
        pdrt_least(last_start + pdrt_window_reach(window, 1, 1), window->input[1]) - 1;
    const int64_t end =
        last_column * band->channels + pdrt_round_up(runs->channels.end, PDRT_LANES);
    for (int64_t y = 0; y < runs->rows; y++) {
        if (runs->taps[y].last + end > band->readable) {
            return true;
        }
    }
    return false;
}

/* Goes down a stack a few channels at a time, so that the input rows that neighbouring output rows
 * share are still in the first-level cache. */
static void convolve_runs(const band_state *state, stack_function *tile, stack runs,
                          int64_t length) {
    int64_t end = runs.channels.end;
    if (end % PDRT_LANES != 0 && overreads(state, &runs, length)) {
        end -= end % PDRT_LANES;
        runs.channels.begin = end;
        convolve_pixels(state, runs, length);
    }
    const int64_t depth = (int64_t)STACK_WIDTH * PDRT_LANES;
    for (int64_t channel = 0; channel < end; channel += depth) {
        runs.channels = (pdrt_span){channel, pdrt_least(channel + depth, end)};
        tile(state, &runs);
    }
}

/* The last runs of a row are made alike, as a short one is slow. */
static int64_t run_length(stack_function *const *tiles, int64_t remaining) {
    const int64_t longest = tiles[MAX_RUN] ? MAX_RUN : MAX_RUN / 2;
    int64_t length = remaining < 5 * longest ? pdrt_even_block(remaining, longest) : longest;
    length = tiles[length] ? length : pdrt_least(remaining, longest);
    while (!tiles[length]) {
        length--;
    }
    return length;
}

/* `corner` is that of the rectangle's first pixel. */
static void convolve_rectangle(const band_state *state, pdrt_span rows, pdrt_span columns,
                               int64_t corner) {
    const pdrt_window *window = state->band.window;
    const int64_t channels = state->band.channels;
    const int64_t dilation = window->dilation[1];
    row_taps taps[MAX_ROWS];
    const int64_t height = rows.end - rows.begin;
    for (int64_t y = 0; y < height; y++) {
        taps[y] = find_row_taps(state, rows.begin + y);
    }
    stack_function *const *tiles = find_tiles(window, channels);
    const pdrt_span tiled = pdrt_inside(window->kernel[1] / 2 * dilation - window->padding[1],
                                        window->stride[1], columns.end, window->input[1]);
    for (int64_t first = columns.begin; first < pdrt_least(columns.begin + dilation, columns.end);
         first++) {
        for (int64_t x = first, length; x < columns.end; x += length * dilation) {
            const stack runs = {
                taps, height, x, corner + (x - columns.begin) * channels, {0, channels}};
            if (tiles && x >= tiled.begin && x < tiled.end) {
                length = run_length(tiles, whole_steps(tiled.end - 1 - x, dilation) + 1);
                convolve_runs(state, tiles[length], runs, length);
            } else {
                length = 1;
                convolve_pixels(state, runs, length);
            }
        }
    }
}

void pdrt_depthwise_band(const pdrt_band *band) {
    const pdrt_window *window = band->window;
    const int64_t channels = band->channels;
    const int64_t width = window->output[1];
    const int64_t row_floats = window->input[1] * channels;
    const pdrt_target target =
        pdrt_target_at(band->output, channels, band->epilogue, band->first_row, 0);
    band_state state = {.band = *band,
                        .target = target,
                        .row_step = window->dilation[0] * row_floats,
                        .ring_floats = band->ring_rows * row_floats,
                        .panel_floats = pdrt_area(window->kernel) * PDRT_PANEL,
                        .output_row_floats = width * channels};
    state.target.stride *= window->dilation[1];
    const int64_t most_rows = pdrt_least(MAX_ROWS, PDRT_L2_FLOATS / 4 / (width * channels + 1));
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
        pdrt_target_finish(&target, (pdrt_span){done, done + rows * length},
                           (pdrt_span){0, channels});
        pixel += rows * length;
    }
}

PDRT_ISA_END
