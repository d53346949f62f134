/* Convolution whose lanes are adjacent output pixels, and not filters.
 *
 * Each band of input rows is copied into a frame of zeros. At a stride of two, a row's even columns
 * go before its odd ones, so that every tap reads adjacent floats. An output row is computed filter
 * by filter, and then turned channels last.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/conv2d_planes.h"

#include "kernels/cpu/finish.h"
#include "kernels/cpu/gemm.h"

PDRT_ISA_BEGIN

enum {
    TILE_FILTERS = PDRT_REGISTERS / 4,
    TILE_WIDTH = 3, /* in vectors */
    MAX_FILTERS = 16,
    BAND_ROWS = 4
};

typedef struct planes_job {
    const pdrt_conv2d_shape *shape;
    const float *input;
    const float *panels;
    pdrt_target target;
    int64_t depth;
    int64_t width;       /* of an output row, in whole vectors */
    int64_t line_floats; /* of a frame, which is [row, channel, column % stride, column / stride] */
    int64_t row_floats;
    int64_t margin; /* the zeros before a line's first column in the image, which is aligned */
    const int64_t *tap_offsets;
    float *scratch; /* an output row and a frame for each worker */
    int64_t worker_floats;
} planes_job;

bool pdrt_suits_planes(const pdrt_conv2d_shape *shape) {
    const pdrt_window *window = &shape->window;
    return shape->planar && shape->channels > 0 && shape->groups == 1 &&
           (shape->filters == 8 || shape->filters == 16) && shape->filters <= PDRT_LANES &&
           window->stride[0] <= 2 && window->stride[1] <= 2 && pdrt_area(window->dilation) == 1 &&
           window->output[1] >= (int64_t)2 * PDRT_LANES;
}

/* target[i] = source[2 * i] */
static void copy_evens(float *target, const float *source, int64_t count) {
    int64_t i = 0;
    for (; i + PDRT_LANES < count; i += PDRT_LANES) {
        pdrt_vector_store(target + i,
                          pdrt_vector_evens(pdrt_vector_load(source + 2 * i),
                                            pdrt_vector_load(source + 2 * i + PDRT_LANES)));
    }
    const int64_t floats = 2 * (count - i) - 1;
    const pdrt_vector low = pdrt_vector_load_first(source + 2 * i, pdrt_vector_count(floats));
    const pdrt_vector high =
        floats > PDRT_LANES
            ? pdrt_vector_load_first(source + 2 * i + PDRT_LANES, floats - PDRT_LANES)
            : low;
    pdrt_vector_store_first(target + i, pdrt_vector_evens(low, high), count - i);
}

/* The places in a line of one phase that lie in the image. */
static pdrt_span columns_inside(const planes_job *job, int64_t phase) {
    const pdrt_window *window = &job->shape->window;
    return pdrt_inside(phase - window->padding[1], window->stride[1],
                       job->width + window->kernel[1], window->input[1]);
}

/* Copies row `y` to a frame, whose columns beyond the image already hold zeros. */
static void fill_row(const planes_job *job, const float *image, int64_t y, float *row) {
    const pdrt_window *window = &job->shape->window;
    const int64_t stride = window->stride[1];
    if (y < 0 || y >= window->input[0]) {
        memset(row, 0, (size_t)job->row_floats * sizeof(float));
        return;
    }
    for (int64_t phase = 0; phase < stride; phase++) {
        const int64_t start = phase - window->padding[1];
        const pdrt_span inside = columns_inside(job, phase);
        const int64_t count = inside.end - inside.begin;
        for (int64_t channel = 0; channel < job->shape->channels && count > 0; channel++) {
            float *target = row + (channel * stride + phase) * job->line_floats + job->margin;
            const float *source = image + ((channel * window->input[0] + y) * window->input[1] +
                                           start + inside.begin * stride);
            if (stride == 2) {
                copy_evens(target, source, count);
            } else {
                memcpy(target, source, (size_t)count * sizeof(float));
            }
        }
    }
}

PDRT_INLINE void convolve_tile(const planes_job *job, const float *frame, int64_t filter,
                               float *planes, int width) {
    const float *bias = job->target.epilogue.bias;
    pdrt_vector sums[TILE_FILTERS * TILE_WIDTH];
    PDRT_UNROLL
    for (int i = 0; i < TILE_FILTERS * width; i++) {
        sums[i] = pdrt_vector_splat(bias ? bias[filter + i / width] : 0.0f);
    }
    const float *weights = job->panels + filter;
    const int64_t *tap = job->tap_offsets;
    const int64_t *const end = tap + job->depth;
    PDRT_NO_UNROLL
    do {
        const float *source = frame + *tap;
        pdrt_vector pixels[TILE_WIDTH];
        PDRT_UNROLL
        for (int64_t v = 0; v < width; v++) {
            pixels[v] = pdrt_vector_hold(pdrt_vector_load(source + v * PDRT_LANES));
        }
        pdrt_vector weight = pdrt_vector_zero();
        PDRT_UNROLL
        for (int i = 0; i < TILE_FILTERS * width; i++) {
            weight =
                i % width == 0 ? pdrt_vector_hold(pdrt_vector_splat(weights[i / width])) : weight;
            sums[i] = pdrt_vector_settle(pdrt_vector_fma(pixels[i % width], weight, sums[i]));
            if (i % width == width - 1) {
                PDRT_KEEP_ORDER();
            }
        }
        weights += PDRT_PANEL;
    } while (++tap != end);
    const int64_t stride = job->width;
    PDRT_UNROLL
    for (int64_t i = 0; i < (int64_t)TILE_FILTERS * width; i++) {
        pdrt_vector_store(planes + (filter + i / width) * stride + i % width * PDRT_LANES, sums[i]);
    }
}

/* planes[filters, width], from the frame's rows that they see. The width is two vectors or more. */
static void convolve_row(const planes_job *job, const float *frame, float *planes) {
    for (int64_t x = 0; x < job->width;) {
        const int64_t vectors = (job->width - x) / PDRT_LANES;
        const bool is_wide = vectors != 2 && vectors != 4;
        for (int64_t filter = 0; filter < job->shape->filters; filter += TILE_FILTERS) {
            if (is_wide) {
                convolve_tile(job, frame + x, filter, planes + x, TILE_WIDTH);
            } else {
                convolve_tile(job, frame + x, filter, planes + x, 2);
            }
        }
        x += (int64_t)(is_wide ? TILE_WIDTH : 2) * PDRT_LANES;
    }
}

/* From a vector for each filter to the filters of each pixel, by perfect shuffles. */
PDRT_INLINE void interleave(pdrt_vector *vectors, int count) {
    const int rounds = count == 8 ? 3 : 4;
    PDRT_UNROLL
    for (int round = 0; round < rounds; round++) {
        pdrt_vector zipped[MAX_FILTERS];
        PDRT_UNROLL
        for (int i = 0; i < count; i++) {
            zipped[i] = pdrt_vector_zip(vectors[i / 2], vectors[i / 2 + count / 2], i % 2);
        }
        PDRT_UNROLL
        for (int i = 0; i < count; i++) {
            vectors[i] = zipped[i];
        }
    }
}

PDRT_INLINE void store_row(const planes_job *job, const float *planes, int64_t pixel, int filters) {
    const int64_t width = job->shape->window.output[1];
    for (int64_t x = 0; x < width; x += PDRT_LANES) {
        pdrt_vector vectors[MAX_FILTERS];
        PDRT_UNROLL
        for (int64_t i = 0; i < filters; i++) {
            vectors[i] = pdrt_vector_load(planes + i * job->width + x);
        }
        interleave(vectors, filters);
        const int64_t corner = (pixel + x) * filters;
        if (x + PDRT_LANES <= width) {
            pdrt_target_store(&job->target, corner, vectors, 1, filters, PDRT_LANES);
            continue;
        }
        float rest[MAX_FILTERS * PDRT_LANES];
        pdrt_tile_store(vectors, rest, 0, 1, filters, PDRT_LANES);
        const int64_t floats = (width - x) * filters;
        for (int64_t i = 0; i < floats; i += PDRT_LANES) {
            pdrt_vector sum = pdrt_vector_load(rest + i);
            pdrt_target_store(&job->target, corner + i, &sum, 1, 1, pdrt_vector_count(floats - i));
        }
    }
}

static void convolve_rows(const void *arguments, int64_t begin, int64_t end, int worker) {
    const planes_job *job = arguments;
    const pdrt_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t width = window->output[1];
    float *planes = job->scratch + worker * job->worker_floats;
    float *frame = planes + shape->filters * job->width;
    memset(planes, 0, (size_t)job->worker_floats * sizeof(float));
    for (int64_t row = begin; row < end;) {
        const int64_t y = row % window->output[0];
        const int64_t rows = pdrt_least(pdrt_least(end - row, window->output[0] - y), BAND_ROWS);
        const float *image =
            job->input + row / window->output[0] * shape->channels * pdrt_area(window->input);
        for (int64_t i = 0; i < pdrt_window_reach(window, 0, rows); i++) {
            fill_row(job, image, pdrt_window_start(window, 0, y) + i, frame + i * job->row_floats);
        }
        for (int64_t i = 0; i < rows; i++, row++) {
            convolve_row(job, frame + i * window->stride[0] * job->row_floats, planes);
            if (PDRT_LANES == 16 && shape->filters == 16) {
                store_row(job, planes, row * width, 16);
            } else {
                store_row(job, planes, row * width, 8);
            }
            pdrt_target_finish(&job->target, (pdrt_span){row * width, (row + 1) * width},
                               (pdrt_span){0, shape->filters});
        }
    }
}

static void fill_tap_offsets(const planes_job *job, int64_t *offsets) {
    const pdrt_window *window = &job->shape->window;
    const int64_t stride = window->stride[1];
    for (int64_t y = 0; y < window->kernel[0]; y++) {
        for (int64_t x = 0; x < window->kernel[1]; x++) {
            const int64_t place = job->margin + x / stride - columns_inside(job, x % stride).begin;
            for (int64_t channel = 0; channel < job->shape->channels; channel++) {
                const int64_t line = channel * stride + x % stride;
                *offsets++ = y * job->row_floats + line * job->line_floats + place;
            }
        }
    }
}

pdrt_status pdrt_convolve_planes(pdrt_context *context, const pdrt_conv2d_shape *shape,
                                 const float *input, const float *panels, float *output,
                                 const pdrt_epilogue *epilogue) {
    const pdrt_window *window = &shape->window;
    planes_job job = {.shape = shape,
                      .input = input,
                      .panels = panels,
                      .target = pdrt_target_at(output, shape->filters, epilogue, 0, 0),
                      .depth = pdrt_area(window->kernel) * shape->channels,
                      .width = pdrt_round_up(window->output[1], PDRT_LANES)};
    job.margin = pdrt_round_up(columns_inside(&job, 0).begin, PDRT_LINE_FLOATS);
    job.line_floats = job.margin + pdrt_round_up(job.width + window->kernel[1], PDRT_LINE_FLOATS);
    job.row_floats = shape->channels * window->stride[1] * job.line_floats;
    job.worker_floats =
        shape->filters * job.width + pdrt_window_reach(window, 0, BAND_ROWS) * job.row_floats;
    const int64_t table_floats = pdrt_round_up(2 * job.depth, PDRT_LINE_FLOATS);
    float *workspace;
    PDRT_TRY(pdrt_workspace_floats(context, (double)table_floats, (double)job.worker_floats,
                                   &workspace));
    fill_tap_offsets(&job, (int64_t *)(void *)workspace);
    job.tap_offsets = (int64_t *)(void *)workspace;
    job.scratch = workspace + table_floats;

    const int64_t rows = shape->batch * window->output[0];
    const int64_t pixels = rows * window->output[1];
    pdrt_account_floats(context, 2 * pixels * job.depth * shape->filters,
                        shape->batch * pdrt_area(window->input) * shape->channels +
                            (job.depth + pixels) * shape->filters);
    pdrt_parallel(context, rows, job.width / PDRT_LANES * job.depth * shape->filters, convolve_rows,
                  &job);
    return PDRT_OK;
}

PDRT_ISA_END
