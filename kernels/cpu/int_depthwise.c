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

enum { TILE_PIXELS = PDRT_REGISTERS == 32 ? 4 : 2, RING_FLOATS = 5120 };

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

/* What one item works on. Its buffers have `width` vectors for each pixel or tap. */
typedef struct channel_strip {
    const depthwise_job *job;
    pdrt_int_strip finish;
    int64_t image;
    pdrt_span rows;
    pdrt_span columns;
    float *weights;
    float *ring;
} channel_strip;

PDRT_INLINE void convert_pixels(const int8_t *source, int64_t stride, int64_t pixels,
                                int64_t channels, float *target, int width) {
    PDRT_NO_UNROLL
    for (int64_t x = 0; x < pixels; x++, target += (int64_t)width * PDRT_LANES) {
        PDRT_UNROLL
        for (int64_t v = 0; v < width; v++) {
            const int64_t offset = v * PDRT_LANES < channels ? v * PDRT_LANES : 0;
            const pdrt_words words = pdrt_words_widen_first(source + x * stride + offset,
                                                            pdrt_vector_count(channels - offset));
            pdrt_vector_store(target + v * PDRT_LANES, pdrt_words_to_floats(words));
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
PDRT_INLINE void convert_row(const channel_strip *strip, int64_t y, int64_t pixels, float *target,
                             int width) {
    const depthwise_job *job = strip->job;
    const pdrt_window *window = &job->shape->window;
    const int64_t channels = job->shape->channels;
    const float zero = (float)job->output.levels[PDRT_LEVEL_INPUT_ZERO];
    const int64_t left = pdrt_window_start(window, 1, strip->columns.begin);
    const pdrt_span inside = y >= 0 && y < window->input[0]
                                 ? pdrt_inside(left, 1, pixels, window->input[1])
                                 : (pdrt_span){0, 0};
    fill_vectors(target, 0, inside.begin * width, zero);
    fill_vectors(target, inside.end * width, pixels * width, zero);
    if (inside.begin == inside.end) {
        return;
    }
    const int8_t *source =
        job->input + strip->finish.column +
        ((strip->image * window->input[0] + y) * window->input[1] + left + inside.begin) * channels;
    target += inside.begin * width * PDRT_LANES;
    if (strip->finish.count == (int64_t)width * PDRT_LANES) {
        convert_pixels(source, channels, inside.end - inside.begin, (int64_t)width * PDRT_LANES,
                       target, width);
    } else {
        convert_pixels(source, channels, inside.end - inside.begin, strip->finish.count, target,
                       width);
    }
}

/* `step` is the window's stride along a row. It is a constant where that is 1. */
PDRT_INLINE void filter_row(const channel_strip *strip, int64_t y, int64_t top_slot,
                            int64_t row_floats, int64_t step, int width) {
    const pdrt_window *window = &strip->job->shape->window;
    const int64_t pixel = (int64_t)width * PDRT_LANES;
    const int64_t ring_rows = strip->job->ring_rows;
    const int64_t first = (strip->image * window->output[0] + y) * window->output[1];
    for (int64_t x = strip->columns.begin; x < strip->columns.end; x += TILE_PIXELS) {
        pdrt_vector sums[TILE_PIXELS * PDRT_STRIP];
        PDRT_UNROLL
        for (int i = 0; i < TILE_PIXELS * width; i++) {
            sums[i] = pdrt_vector_zero();
        }
        const float *weights = strip->weights;
        int64_t slot = top_slot;
        PDRT_NO_UNROLL
        for (int64_t line = 0; line < window->kernel[0]; line++) {
            const float *taps =
                strip->ring + slot * row_floats + (x - strip->columns.begin) * step * pixel;
            PDRT_NO_UNROLL
            for (int64_t tap = 0; tap < window->kernel[1]; tap++, weights += pixel) {
                const float *source = pdrt_pointer_hold(taps + tap * window->dilation[1] * pixel);
                PDRT_UNROLL
                for (int64_t i = 0; i < (int64_t)TILE_PIXELS * width; i++) {
                    const int64_t lane = i % width * PDRT_LANES;
                    source = i > 0 && lane == 0 ? source + step * pixel : source;
                    sums[i] = pdrt_vector_fma(pdrt_vector_load(source + lane),
                                              pdrt_vector_load(weights + lane), sums[i]);
                }
            }
            slot += window->dilation[0];
            slot -= slot >= ring_rows ? ring_rows : 0;
        }
        pdrt_words words[TILE_PIXELS * PDRT_STRIP];
        PDRT_UNROLL
        for (int i = 0; i < TILE_PIXELS * width; i++) {
            words[i] = pdrt_words_add(pdrt_words_of_floats(sums[i]), strip->finish.bias[i % width]);
        }
        pdrt_int_store(&strip->finish, first + x, pdrt_least(strip->columns.end - x, TILE_PIXELS),
                       words, TILE_PIXELS, width);
    }
}

/* Converts the strip's weights, and takes the input's zero times their sum from its bias. */
PDRT_INLINE void convert_weights(channel_strip *strip, int width) {
    const depthwise_job *job = strip->job;
    const int64_t taps = pdrt_area(job->shape->window.kernel);
    const float zero = (float)job->output.levels[PDRT_LEVEL_INPUT_ZERO];
    convert_pixels(job->filter + strip->finish.column, job->shape->channels, taps,
                   strip->finish.count, strip->weights, width);
    for (int64_t v = 0; v < width; v++) {
        pdrt_vector total = pdrt_vector_zero();
        for (int64_t tap = 0; tap < taps; tap++) {
            const float *weights = strip->weights + (tap * width + v) * PDRT_LANES;
            total = pdrt_vector_scale_add(pdrt_vector_load(weights), -zero, total);
        }
        strip->finish.bias[v] = pdrt_words_add(strip->finish.bias[v], pdrt_words_of_floats(total));
    }
}

PDRT_INLINE void filter_strip(channel_strip *strip, int width) {
    const depthwise_job *job = strip->job;
    const pdrt_window *window = &job->shape->window;
    convert_weights(strip, width);
    for (int64_t x = 0; x < window->output[1]; x += job->block_columns) {
        strip->columns = (pdrt_span){x, pdrt_least(x + job->block_columns, window->output[1])};
        const int64_t pixels =
            pdrt_window_reach(window, 1, pdrt_round_up(strip->columns.end - x, TILE_PIXELS));
        const int64_t row_floats = pixels * width * PDRT_LANES;
        int64_t next = pdrt_window_start(window, 0, strip->rows.begin);
        int64_t slot = 0; /* for the next row, where the oldest is */
        for (int64_t y = strip->rows.begin; y < strip->rows.end; y++) {
            const int64_t top = pdrt_window_start(window, 0, y);
            for (next = pdrt_most(next, top); next < top + job->ring_rows; next++) {
                convert_row(strip, next, pixels, strip->ring + slot * row_floats, width);
                slot = slot + 1 < job->ring_rows ? slot + 1 : 0;
            }
            if (window->stride[1] == 1) {
                filter_row(strip, y, slot, row_floats, 1, width);
            } else {
                filter_row(strip, y, slot, row_floats, window->stride[1], width);
            }
        }
    }
}

/* Items run over images, then bands of rows, then strips of channels. */
static void filter_items(const void *arguments, int64_t begin, int64_t end, int worker) {
    const depthwise_job *job = arguments;
    const pdrt_int_depthwise_shape *shape = job->shape;
    const int64_t strips = pdrt_blocks(shape->channels, PDRT_BYTES);
    channel_strip strip = {.job = job, .weights = job->workspace + worker * job->worker_floats};
    strip.ring = strip.weights + pdrt_area(shape->window.kernel) * PDRT_BYTES;
    for (int64_t item = begin; item < end; item++) {
        const int64_t channel = item % strips * PDRT_BYTES;
        const int64_t count = pdrt_least(shape->channels - channel, PDRT_BYTES);
        const int64_t band = item / strips % job->bands;
        strip.image = item / strips / job->bands;
        strip.rows = pdrt_share(shape->window.output[0], 1, job->bands, band, band + 1);
        pdrt_int_strip_start(&strip.finish, &job->output, channel, count);
        if (count > PDRT_BYTES / 2) {
            filter_strip(&strip, PDRT_STRIP);
        } else if (count > PDRT_LANES) {
            filter_strip(&strip, 2);
        } else {
            filter_strip(&strip, 1);
        }
    }
}

static pdrt_status filter_channels(pdrt_context *context, depthwise_job job) {
    enum { BAND_ROWS = 28, FEWEST_COLUMNS = 8 };
    const pdrt_int_depthwise_shape *shape = job.shape;
    const pdrt_window *window = &shape->window;
    const int64_t maps = shape->batch * shape->channels;
    if (maps * pdrt_area(window->output) == 0) {
        return PDRT_OK;
    }
    const int64_t strips = shape->batch * pdrt_blocks(shape->channels, PDRT_BYTES);
    const int64_t workers = pdrt_workers(context);
    job.ring_rows = pdrt_window_reach(window, 0, 1);
    const int64_t fitting =
        RING_FLOATS / pdrt_least(shape->channels, PDRT_BYTES) / job.ring_rows / window->stride[1];
    job.block_columns =
        pdrt_round_up(pdrt_even_block(window->output[1],
                                      pdrt_most(fitting, FEWEST_COLUMNS * window->dilation[1])),
                      TILE_PIXELS);
    job.bands = pdrt_blocks(window->output[0], BAND_ROWS * window->dilation[0]);
    if (workers > 1 && strips * job.bands < 4 * workers) {
        job.bands = pdrt_least(pdrt_round_up(job.bands, workers), window->output[0]);
    }
    const double floats =
        ((double)job.ring_rows * (double)pdrt_window_reach(window, 1, job.block_columns) +
         (double)pdrt_area(window->kernel)) *
        PDRT_BYTES;
    PDRT_TRY(pdrt_workspace_floats(context, 0, floats, &job.workspace));
    job.worker_floats = (int64_t)floats;
    pdrt_account(
        context, 2 * maps * pdrt_area(window->output) * pdrt_area(window->kernel),
        maps * (pdrt_area(window->input) + pdrt_area(window->output) * (job.output.bytes ? 1 : 4)));
    pdrt_parallel(context, strips * job.bands,
                  pdrt_area(window->output) / job.bands * (2 * pdrt_area(window->kernel) + 24),
                  filter_items, &job);
    return PDRT_OK;
}

pdrt_status pdrt_int_depthwise(pdrt_context *context, const pdrt_int_depthwise_shape *shape,
                               const int8_t *input, const int8_t *filter, const int32_t *bias,
                               const int32_t *levels, const int32_t *multipliers,
                               const int8_t *shifts, int8_t *output) {
    return filter_channels(context, (depthwise_job){.shape = shape,
                                                    .input = input,
                                                    .filter = filter,
                                                    .output = {shape->channels, bias, levels,
                                                               .multipliers = multipliers,
                                                               .shifts = shifts, .bytes = output}});
}

pdrt_status pdrt_int_depthwise_real(pdrt_context *context, const pdrt_int_depthwise_shape *shape,
                                    const int8_t *input, const int8_t *filter, const int32_t *bias,
                                    const int32_t *levels, const float *scales, float *output,
                                    const pdrt_epilogue *epilogue) {
    return filter_channels(
        context, (depthwise_job){.shape = shape,
                                 .input = input,
                                 .filter = filter,
                                 .output = {shape->channels, bias, levels, .scales = scales,
                                            .reals = output, .epilogue = epilogue}});
}

PDRT_ISA_END
