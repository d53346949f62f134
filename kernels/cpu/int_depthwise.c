/* An integer depthwise convolution, in strips of channels and of columns.
 *
 * Its products share no lane, so byte arithmetic gains nothing, and a float's multiply-add is the
 * quickest way to a 32-bit sum. Every value is a whole number below 2^24, so nothing rounds. Each
 * input row of a strip is converted once, into a ring that stays in the first cache.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/int_depthwise.h"

#include "kernels/cpu/int_finish.h"

PDRT_ISA_BEGIN

enum { TILE_PIXELS = 8, MOST_HELD_TAPS = 5, RING_FLOATS = 5120 };

typedef struct depthwise_job {
    const pdrt_int_depthwise_shape *shape;
    const int8_t *input;
    const int8_t *filter;
    pdrt_int_output output;
    int64_t ring_rows;
    int64_t block_columns;
    int64_t bands; /* of each image's rows */
    float *workspace;
    int64_t worker_floats;
} depthwise_job;

/* What one item works on. */
typedef struct channel_strip {
    pdrt_int_strip finish;
    const depthwise_job *job;
    int64_t vectors; /* of channels */
    int64_t image;
    pdrt_span rows;
    pdrt_span columns;
    int64_t pixels; /* in a row of the ring */
    int32_t *sums;
    float *weights; /* [vectors, taps, lanes] */
    float *ring;    /* [vectors, ring rows, pixels, lanes] */
} channel_strip;

PDRT_INLINE void convert_lanes(const int8_t *source, int64_t stride, int64_t pixels, int64_t lanes,
                               float *target) {
    PDRT_NO_UNROLL
    for (int64_t x = 0; x < pixels; x++) {
        const pdrt_words words = pdrt_words_widen_first(source + x * stride, lanes);
        pdrt_vector_store(target + x * PDRT_LANES, pdrt_words_to_floats(words));
    }
}

/* Each vector of channels goes to a run of its own. The runs are `apart` floats apart. What lies
 * `ahead` bytes on is wanted next. */
static void convert_pixels(const channel_strip *strip, const int8_t *source, int64_t pixels,
                           int64_t ahead, float *target, int64_t apart) {
    const int64_t stride = strip->job->shape->channels;
    const int64_t count = strip->finish.count;
    source += strip->finish.column;
    if (count == PDRT_BYTES) {
        PDRT_NO_UNROLL
        for (int64_t x = 0; x < pixels; x++, target += PDRT_LANES) {
            PDRT_PREFETCH(source + x * stride + ahead);
            PDRT_UNROLL
            for (int64_t v = 0; v < PDRT_STRIP; v++) {
                convert_lanes(source + x * stride + v * PDRT_LANES, 0, 1, PDRT_LANES,
                              target + v * apart);
            }
        }
        return;
    }
    PDRT_NO_UNROLL
    for (int64_t first = 0; first < count; first += PDRT_LANES, target += apart) {
        /* A vector may run on into the pixels that follow, while there are enough of them. */
        const int64_t lanes = pdrt_vector_count(count - first);
        const int64_t whole = pdrt_most(pixels - pdrt_blocks(PDRT_LANES - lanes, stride), 0);
        convert_lanes(source + first, stride, whole, PDRT_LANES, target);
        if (whole < pixels) {
            convert_lanes(source + first + whole * stride, stride, pixels - whole, lanes,
                          target + whole * PDRT_LANES);
        }
    }
}

PDRT_INLINE void fill_vectors(float *target, int64_t begin, int64_t end, float value) {
    PDRT_NO_UNROLL
    for (int64_t v = begin; v < end; v++) {
        pdrt_vector_store(target + v * PDRT_LANES, pdrt_vector_splat(value));
    }
}

/* The padding holds the input's zero. */
static void convert_row(const channel_strip *strip, int64_t y, int64_t slot) {
    const depthwise_job *job = strip->job;
    const pdrt_window *window = &job->shape->window;
    const float zero = (float)job->output.levels[PDRT_LEVEL_INPUT_ZERO];
    const int64_t left = pdrt_window_start(window, 1, strip->columns.begin);
    const pdrt_span inside = y >= 0 && y < window->input[0]
                                 ? pdrt_inside(left, 1, strip->pixels, window->input[1])
                                 : (pdrt_span){0, 0};
    const int64_t apart = job->ring_rows * strip->pixels * PDRT_LANES;
    float *target = strip->ring + slot * strip->pixels * PDRT_LANES;
    PDRT_NO_UNROLL
    for (int64_t v = 0; v < strip->vectors; v++) {
        fill_vectors(target + v * apart, 0, inside.begin, zero);
        fill_vectors(target + v * apart, inside.end, strip->pixels, zero);
    }
    if (inside.begin < inside.end) {
        const int64_t first =
            (strip->image * window->input[0] + y) * window->input[1] + left + inside.begin;
        convert_pixels(strip, job->input + first * job->shape->channels, inside.end - inside.begin,
                       y + 1 < window->input[0] ? window->input[1] * job->shape->channels : 0,
                       target + inside.begin * PDRT_LANES, apart);
    }
}

/* Applies `taps` adjacent weights. With more than one, `step` must be a constant too: each pixel
 * is then loaded once, for all the sums that see it. */
PDRT_INLINE void slide_taps(pdrt_vector sums[TILE_PIXELS], const float *pixels,
                            const float *weights, int64_t taps, int64_t step) {
    pdrt_vector held[MOST_HELD_TAPS];
    PDRT_UNROLL
    for (int64_t tap = 0; tap < taps; tap++) {
        held[tap] = pdrt_vector_load(weights + tap * PDRT_LANES);
    }
    const int64_t spacing = taps > 1 ? step : 1;
    PDRT_UNROLL
    for (int64_t place = 0; place < (TILE_PIXELS - 1) * spacing + taps; place++) {
        const pdrt_vector pixel =
            pdrt_vector_hold(pdrt_vector_load(pixels + place * (taps > 1 ? 1 : step) * PDRT_LANES));
        PDRT_UNROLL
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t x = (place - tap) / spacing;
            if (x >= 0 && x < TILE_PIXELS && x * spacing + tap == place) {
                sums[x] = pdrt_vector_fma(pixel, held[tap], sums[x]);
            }
        }
    }
}

/* The sums of a row of the strip. `taps` is the window's width as a constant, or else 1. */
PDRT_INLINE void filter_tiles(const channel_strip *strip, int64_t top_slot, int64_t taps,
                              int64_t step) {
    const pdrt_window window = strip->job->shape->window;
    const int64_t slides = taps > 1 ? 1 : window.kernel[1];
    const int64_t ring_rows = strip->job->ring_rows;
    const int64_t row_floats = strip->pixels * PDRT_LANES;
    const int64_t stride = strip->finish.width * PDRT_LANES;
    const int64_t columns = strip->columns.end - strip->columns.begin;
    PDRT_NO_UNROLL
    for (int64_t v = 0; v < strip->vectors; v++) {
        const float *ring = strip->ring + v * ring_rows * row_floats;
        const float *filter = strip->weights + v * pdrt_area(window.kernel) * PDRT_LANES;
        int32_t *target = strip->sums + v * PDRT_LANES;
        PDRT_NO_UNROLL
        for (int64_t x = 0; x < columns; x += TILE_PIXELS, target += TILE_PIXELS * stride) {
            pdrt_vector sums[TILE_PIXELS];
            PDRT_UNROLL
            for (int i = 0; i < TILE_PIXELS; i++) {
                sums[i] = pdrt_vector_zero();
            }
            const float *weights = filter;
            int64_t slot = top_slot;
            PDRT_NO_UNROLL
            for (int64_t line = 0; line < window.kernel[0]; line++) {
                const float *pixels = ring + slot * row_floats + x * step * PDRT_LANES;
                PDRT_NO_UNROLL
                for (int64_t tap = 0; tap < slides; tap++) {
                    slide_taps(sums, pixels + tap * window.dilation[1] * PDRT_LANES, weights, taps,
                               step);
                    weights += taps * PDRT_LANES;
                }
                slot += window.dilation[0];
                slot -= slot >= ring_rows ? ring_rows : 0;
            }
            const pdrt_words bias = strip->finish.bias[v];
            PDRT_UNROLL
            for (int64_t i = 0; i < TILE_PIXELS; i++) {
                pdrt_words_store(target + i * stride,
                                 pdrt_words_add(pdrt_words_of_floats(sums[i]), bias));
            }
        }
    }
}

static void filter_row(const channel_strip *strip, int64_t top_slot) {
    const pdrt_window *window = &strip->job->shape->window;
    const int64_t taps = window->dilation[1] == 1 ? window->kernel[1] : 1;
    const int64_t step = window->stride[1];
    if (taps == 3 && step == 1) {
        filter_tiles(strip, top_slot, 3, 1);
    } else if (taps == 3 && step == 2) {
        filter_tiles(strip, top_slot, 3, 2);
    } else if (taps == MOST_HELD_TAPS && step == 1) {
        filter_tiles(strip, top_slot, MOST_HELD_TAPS, 1);
    } else {
        filter_tiles(strip, top_slot, 1, step);
    }
}

/* Converts the strip's weights, and takes the input's zero times their sum from its bias. */
static void convert_weights(channel_strip *strip) {
    const depthwise_job *job = strip->job;
    const int64_t taps = pdrt_area(job->shape->window.kernel);
    const float zero = (float)job->output.levels[PDRT_LEVEL_INPUT_ZERO];
    convert_pixels(strip, job->filter, taps, 0, strip->weights, taps * PDRT_LANES);
    PDRT_NO_UNROLL
    for (int64_t v = 0; v < strip->vectors; v++) {
        pdrt_vector total = pdrt_vector_zero();
        PDRT_NO_UNROLL
        for (int64_t tap = 0; tap < taps; tap++) {
            const float *weights = strip->weights + (v * taps + tap) * PDRT_LANES;
            total = pdrt_vector_scale_add(pdrt_vector_load(weights), -zero, total);
        }
        strip->finish.bias[v] = pdrt_words_add(strip->finish.bias[v], pdrt_words_of_floats(total));
    }
}

static void filter_strip(channel_strip *strip) {
    const depthwise_job *job = strip->job;
    const pdrt_window *window = &job->shape->window;
    convert_weights(strip);
    for (int64_t x = 0; x < window->output[1]; x += job->block_columns) {
        const int64_t columns = pdrt_least(job->block_columns, window->output[1] - x);
        strip->columns = (pdrt_span){x, x + columns};
        strip->pixels = pdrt_window_reach(window, 1, pdrt_round_up(columns, TILE_PIXELS));
        int64_t next = pdrt_window_start(window, 0, strip->rows.begin);
        int64_t slot = 0; /* for the next row, where the oldest is */
        for (int64_t y = strip->rows.begin; y < strip->rows.end; y++) {
            const int64_t top = pdrt_window_start(window, 0, y);
            for (next = pdrt_most(next, top); next < top + job->ring_rows; next++) {
                convert_row(strip, next, slot);
                slot = slot + 1 < job->ring_rows ? slot + 1 : 0;
            }
            filter_row(strip, slot);
            const int64_t first = (strip->image * window->output[0] + y) * window->output[1] + x;
            pdrt_int_finish(&strip->finish, (pdrt_span){first, first + columns}, strip->sums);
        }
    }
}

/* Items run over images, then bands of rows, then strips of channels. */
static void filter_items(const void *arguments, int64_t begin, int64_t end, int worker) {
    const depthwise_job *job = arguments;
    const pdrt_int_depthwise_shape *shape = job->shape;
    const int64_t strips = pdrt_blocks(shape->channels, PDRT_BYTES);
    float *memory = job->workspace + worker * job->worker_floats;
    channel_strip strip = {.job = job,
                           .sums = (int32_t *)(void *)memory,
                           .weights = memory + (int64_t)PDRT_SUM_VECTORS * PDRT_LANES};
    strip.ring = strip.weights + pdrt_area(shape->window.kernel) * PDRT_BYTES;
    for (int64_t item = begin; item < end; item++) {
        const int64_t channel = item % strips * PDRT_BYTES;
        const int64_t count = pdrt_least(shape->channels - channel, PDRT_BYTES);
        const int64_t band = item / strips % job->bands;
        strip.vectors = pdrt_blocks(count, PDRT_LANES);
        strip.image = item / strips / job->bands;
        strip.rows = pdrt_share(shape->window.output[0], 1, job->bands, band, band + 1);
        pdrt_int_strip_start(&strip.finish, &job->output, channel, count);
        filter_strip(&strip);
    }
}

/* As many as the ring and the sums have room for, in whole tiles. */
static int64_t choose_block_columns(const depthwise_job *job) {
    const pdrt_window *window = &job->shape->window;
    const int64_t width = pdrt_strip_width(job->shape->channels);
    const int64_t fitting = RING_FLOATS / (width * PDRT_LANES) / job->ring_rows / window->stride[1];
    const int64_t tiles = pdrt_least(pdrt_most(fitting / TILE_PIXELS, window->dilation[1]),
                                     PDRT_SUM_VECTORS / width / TILE_PIXELS);
    return TILE_PIXELS * pdrt_even_block(pdrt_blocks(window->output[1], TILE_PIXELS), tiles);
}

static pdrt_status filter_channels(pdrt_context *context, depthwise_job job) {
    enum { BAND_ROWS = 28 }; /* of the input */
    const pdrt_int_depthwise_shape *shape = job.shape;
    const pdrt_window *window = &shape->window;
    const int64_t maps = shape->batch * shape->channels;
    if (maps * pdrt_area(window->output) == 0) {
        return PDRT_OK;
    }
    const int64_t strips = shape->batch * pdrt_blocks(shape->channels, PDRT_BYTES);
    const int64_t workers = pdrt_workers(context);
    job.ring_rows = pdrt_window_reach(window, 0, 1);
    job.block_columns = choose_block_columns(&job);
    job.bands = pdrt_blocks(window->output[0],
                            pdrt_blocks(BAND_ROWS * window->dilation[0], window->stride[0]));
    if (workers > 1 && strips * job.bands < 4 * workers) {
        job.bands = pdrt_least(pdrt_round_up(job.bands, workers), window->output[0]);
    }
    const double floats =
        ((double)job.ring_rows * (double)pdrt_window_reach(window, 1, job.block_columns) +
         (double)pdrt_area(window->kernel)) *
            PDRT_BYTES +
        PDRT_SUM_VECTORS * PDRT_LANES;
    PDRT_TRY(pdrt_workspace_floats(context, 0, floats, &job.workspace));
    job.worker_floats = (int64_t)floats;
    pdrt_account(
        context, 2 * maps * pdrt_area(window->output) * pdrt_area(window->kernel),
        maps * (pdrt_area(window->input) + pdrt_area(window->output) * (job.output.bytes ? 1 : 4)));
    pdrt_parallel(context, strips * job.bands,
                  pdrt_area(window->output) / job.bands * (2 * pdrt_area(window->kernel) + 16),
                  filter_items, &job);
    return PDRT_OK;
}

pdrt_status pdrt_int_depthwise(pdrt_context *context, const pdrt_int_depthwise_shape *shape,
                               const int8_t *input, const int8_t *filter, const int32_t *bias,
                               const int32_t *levels, const int32_t *multipliers,
                               const int8_t *shifts, int8_t *output) {
    const pdrt_int_output results = {shape->channels, bias,   levels,
                                     multipliers,     shifts, .bytes = output};
    return filter_channels(context, (depthwise_job){shape, input, filter, .output = results});
}

pdrt_status pdrt_int_depthwise_real(pdrt_context *context, const pdrt_int_depthwise_shape *shape,
                                    const int8_t *input, const int8_t *filter, const int32_t *bias,
                                    const int32_t *levels, const float *scales, float *output,
                                    const pdrt_epilogue *epilogue) {
    const pdrt_int_output results = {shape->channels,      bias,           levels, .scales = scales,
                                     .epilogue = epilogue, .reals = output};
    return filter_channels(context, (depthwise_job){shape, input, filter, .output = results});
}

pdrt_status pdrt_int_depthwise_real_quantize(pdrt_context *context,
                                             const pdrt_int_depthwise_shape *shape,
                                             const int8_t *input, const int8_t *filter,
                                             const int32_t *bias, const int32_t *levels,
                                             const float *scales, const float *grid_scale,
                                             const int32_t *grid_levels, int8_t *output,
                                             const pdrt_epilogue *epilogue) {
    const pdrt_int_output results = {shape->channels,
                                     bias,
                                     levels,
                                     .scales = scales,
                                     .epilogue = epilogue,
                                     .grid_scale = grid_scale,
                                     .grid_levels = grid_levels,
                                     .bytes = output};
    return filter_channels(context, (depthwise_job){shape, input, filter, .output = results});
}

PDRT_ISA_END
