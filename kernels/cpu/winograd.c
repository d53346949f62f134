/* Winograd's convolution, a block of squares at a time: transform their inputs, take one matrix
 * product for each point of the transform, and transform the products back.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/winograd.h"

#include "kernels/cpu/finish.h"
#include "kernels/cpu/product.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

enum { MAX_TILE = 4, MAX_SIDE = MAX_TILE + 2 };

/* The points of tile 4, besides 0, infinity and their negatives. */
#define NEAR 0.625f
#define FAR 1.5f

typedef struct winograd_job {
    const pdrt_winograd_shape *shape;
    const float *input;
    const float *panels;
    pdrt_target target;
    int64_t grid[2]; /* squares down and across an image */
    int64_t parts;
    bool by_squares;
    int64_t block_squares;
    int64_t block_filters;
    int64_t padded_channels;
    /* A worker's transformed inputs are [points][block_squares][padded_channels] and its products
     * [points][block_squares][block_filters]. These are the strides of the points. */
    int64_t input_plane;
    int64_t product_plane;
    /* The transform reads too many streams for the CPU to foresee, so it prefetches the input this
     * many floats ahead. 0 if the input should be in cache. */
    int64_t ahead;
    const float *zeros; /* a square's row of padding */
    float *scratch;
} winograd_job;

/* An image, and the output position of a square's first pixel. */
typedef struct square {
    int64_t image;
    int64_t y;
    int64_t x;
} square;

static square find_square(const winograd_job *job, int64_t index) {
    const int64_t line = index / job->grid[1];
    return (square){line / job->grid[0], line % job->grid[0] * job->shape->tile,
                    index % job->grid[1] * job->shape->tile};
}

/* result = B^T d */
PDRT_INLINE void transform_input_line(const pdrt_vector *d, pdrt_vector *result, int tile) {
    if (tile == 2) {
        result[0] = pdrt_vector_subtract(d[0], d[2]);
        result[1] = pdrt_vector_add(d[1], d[2]);
        result[2] = pdrt_vector_subtract(d[2], d[1]);
        result[3] = pdrt_vector_subtract(d[3], d[1]);
        return;
    }
    const float near2 = NEAR * NEAR;
    const float far2 = FAR * FAR;
    const pdrt_vector near_even = pdrt_vector_scale_add(d[2], -far2, d[4]);
    const pdrt_vector near_odd = pdrt_vector_scale_add(d[1], -far2, d[3]);
    const pdrt_vector far_even = pdrt_vector_scale_add(d[2], -near2, d[4]);
    const pdrt_vector far_odd = pdrt_vector_scale_add(d[1], -near2, d[3]);
    result[0] = pdrt_vector_scale_add(pdrt_vector_scale_add(d[0], -far2, d[2]), -near2, near_even);
    result[1] = pdrt_vector_scale_add(near_odd, NEAR, near_even);
    result[2] = pdrt_vector_scale_add(near_odd, -NEAR, near_even);
    result[3] = pdrt_vector_scale_add(far_odd, FAR, far_even);
    result[4] = pdrt_vector_scale_add(far_odd, -FAR, far_even);
    result[5] = pdrt_vector_scale_add(near_odd, -near2, pdrt_vector_scale_add(d[3], -far2, d[5]));
}

/* result = A^T m */
PDRT_INLINE void transform_output_line(const pdrt_vector *m, pdrt_vector *result, int tile) {
    const pdrt_vector near_sum = pdrt_vector_add(m[1], m[2]);
    const pdrt_vector near_difference = pdrt_vector_subtract(m[1], m[2]);
    if (tile == 2) {
        result[0] = pdrt_vector_add(m[0], near_sum);
        result[1] = pdrt_vector_add(near_difference, m[3]);
        return;
    }
    const pdrt_vector far_sum = pdrt_vector_add(m[3], m[4]);
    const pdrt_vector far_difference = pdrt_vector_subtract(m[3], m[4]);
    result[0] = pdrt_vector_add(pdrt_vector_add(m[0], near_sum), far_sum);
    result[1] = pdrt_vector_scale_add(
        far_difference, FAR, pdrt_vector_multiply(near_difference, pdrt_vector_splat(NEAR)));
    result[2] = pdrt_vector_scale_add(
        far_sum, FAR * FAR, pdrt_vector_multiply(near_sum, pdrt_vector_splat(NEAR * NEAR)));
    result[3] =
        pdrt_vector_scale_add(far_difference, FAR * FAR * FAR,
                              pdrt_vector_scale_add(near_difference, NEAR * NEAR * NEAR, m[5]));
}

/* The input of a square. Element (y, x, channel) is rows[y][(x - inside.begin) * channels +
 * channel] for the columns inside the image. */
typedef struct patch {
    const float *rows[MAX_SIDE];
    pdrt_span inside;
    int64_t channels;
    int64_t ahead;
} patch;

/* Transforms one vector of channels. Here and on the way back the two passes are loops, since
 * compilers spill more than the values between the passes when they see all of it at once. */
PDRT_INLINE void transform_input_vector(const patch *pixels, int64_t channel, int64_t lanes,
                                        pdrt_vector columns[MAX_SIDE][MAX_SIDE], float *targets,
                                        int64_t plane, int tile) {
    const int side = tile + 2;
    pdrt_vector line[MAX_SIDE];
    int64_t offset = channel;
    PDRT_NO_UNROLL
    for (int64_t x = pixels->inside.begin; x < pixels->inside.end; x++) {
        PDRT_UNROLL
        for (int y = 0; y < side; y++) {
            line[y] = pdrt_vector_hold(pdrt_vector_load_first(pixels->rows[y] + offset, lanes));
        }
        transform_input_line(line, columns[x], tile);
        if (pixels->ahead > 0 && x >= 2) {
            PDRT_UNROLL
            for (int y = 0; y < side; y++) {
                PDRT_PREFETCH_FAR(pixels->rows[y] + offset + pixels->ahead);
            }
        }
        offset += pixels->channels;
    }
    PDRT_NO_UNROLL
    for (int64_t y = 0; y < side; y++) {
        float *const target = targets + y * side * plane;
        pdrt_vector result[MAX_SIDE];
        PDRT_UNROLL
        for (int x = 0; x < side; x++) {
            line[x] = pdrt_vector_hold(columns[x][y]);
        }
        transform_input_line(line, result, tile);
        PDRT_UNROLL
        for (int x = 0; x < side; x++) {
            pdrt_vector_store(target + x * plane, result[x]);
        }
    }
}

PDRT_INLINE void transform_input(const winograd_job *job, square place, float *target, int tile) {
    const pdrt_window *window = &job->shape->window;
    const int64_t channels = job->shape->channels;
    const int side = tile + 2;
    const int64_t left = place.x - window->padding[1];
    patch pixels = {.inside = pdrt_inside(left, 1, side, window->input[1]),
                    .channels = channels,
                    .ahead = job->ahead};
    const int64_t height = pixels.inside.begin < pixels.inside.end ? window->input[0] : 0;
    PDRT_UNROLL
    for (int i = 0; i < side; i++) {
        const int64_t y = place.y - window->padding[0] + i;
        const int64_t pixel =
            (place.image * window->input[0] + y) * window->input[1] + left + pixels.inside.begin;
        pixels.rows[i] = y >= 0 && y < height ? job->input + pixel * channels : job->zeros;
    }
    pdrt_vector columns[MAX_SIDE][MAX_SIDE];
    if (pixels.inside.end - pixels.inside.begin < side) {
        memset(columns, 0, sizeof columns);
    }
    const int64_t plane = job->input_plane;
    int64_t channel = 0;
    PDRT_NO_UNROLL
    for (; channel + PDRT_LANES <= channels; channel += PDRT_LANES) {
        transform_input_vector(&pixels, channel, PDRT_LANES, columns, target + channel, plane,
                               tile);
    }
    if (channel < channels) {
        transform_input_vector(&pixels, channel, channels - channel, columns, target + channel,
                               plane, tile);
    }
}

static int64_t first_pixel(const pdrt_window *window, square place) {
    return (place.image * window->output[0] + place.y) * window->output[1] + place.x;
}

PDRT_INLINE void transform_output(const winograd_job *job, square place, pdrt_span filters,
                                  const float *products, int tile) {
    const pdrt_window *window = &job->shape->window;
    const pdrt_target *target = &job->target;
    const int side = tile + 2;
    const int64_t height = pdrt_least(window->output[0] - place.y, tile);
    const int64_t width = window->output[1] - place.x;
    const int64_t plane = job->product_plane;
    for (int64_t filter = filters.begin; filter < filters.end; filter += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(filters.end - filter);
        const float *source = products + (filter - filters.begin);
        pdrt_vector columns[MAX_SIDE][MAX_TILE];
        pdrt_vector line[MAX_SIDE];
        PDRT_NO_UNROLL
        for (int64_t x = 0; x < side; x++) {
            PDRT_UNROLL
            for (int64_t y = 0; y < side; y++) {
                line[y] = pdrt_vector_hold(pdrt_vector_load(source + (y * side + x) * plane));
            }
            transform_output_line(line, columns[x], tile);
        }
        const pdrt_vector bias = pdrt_target_bias(target, filter, lanes);
        int64_t corner = first_pixel(window, place) * target->stride + filter;
        PDRT_NO_UNROLL
        for (int64_t y = 0; y < height; y++, corner += window->output[1] * target->stride) {
            pdrt_vector row[MAX_TILE];
            PDRT_UNROLL
            for (int x = 0; x < side; x++) {
                line[x] = pdrt_vector_hold(columns[x][y]);
            }
            transform_output_line(line, row, tile);
            PDRT_UNROLL
            for (int x = 0; x < tile; x++) {
                row[x] = pdrt_vector_add(row[x], bias);
            }
            if (width >= tile) {
                pdrt_target_store(target, corner, row, tile, 1, lanes);
                continue;
            }
            PDRT_UNROLL
            for (int x = 0; x < tile - 1; x++) {
                if (x < width) {
                    pdrt_target_store(target, corner + x * target->stride, &row[x], 1, 1, lanes);
                }
            }
        }
    }
}

static void transform_inputs(const winograd_job *job, pdrt_span squares, float *inputs) {
    const int64_t tile = job->shape->tile;
    square place = find_square(job, squares.begin);
    for (int64_t index = squares.begin; index < squares.end; index++, place.x += tile) {
        if (place.x >= job->shape->window.output[1]) {
            place = find_square(job, index);
        }
        float *target = inputs + (index - squares.begin) * job->padded_channels;
        if (tile == 2) {
            transform_input(job, place, target, 2);
        } else {
            transform_input(job, place, target, 4);
        }
    }
}

/* Goes by runs of squares that lie side by side, as their rows of pixels make the tiles of the
 * epilogue. */
static void transform_outputs(const winograd_job *job, pdrt_span squares, pdrt_span filters,
                              const float *products) {
    const pdrt_window *window = &job->shape->window;
    const int64_t tile = job->shape->tile;
    for (int64_t index = squares.begin; index < squares.end;) {
        const square first = find_square(job, index);
        square place = first;
        for (; index < squares.end && place.x < window->output[1]; index++, place.x += tile) {
            const float *source = products + (index - squares.begin) * job->block_filters;
            if (tile == 2) {
                transform_output(job, place, filters, source, 2);
            } else {
                transform_output(job, place, filters, source, 4);
            }
        }
        const int64_t length = pdrt_least(place.x, window->output[1]) - first.x;
        for (int64_t y = 0; y < tile && first.y + y < window->output[0]; y++) {
            const int64_t pixel = first_pixel(window, first) + y * window->output[1];
            pdrt_target_finish(&job->target, (pdrt_span){pixel, pixel + length}, filters);
        }
    }
}

static int64_t count_points(const pdrt_winograd_shape *shape) {
    return (shape->tile + 2) * (shape->tile + 2);
}

/* `more` says that another block of as many filters follows. */
static void multiply_points(const winograd_job *job, int64_t squares, pdrt_span filters, bool more,
                            const float *inputs, float *products) {
    const int64_t channels = job->shape->channels;
    const int64_t points = count_points(job->shape);
    const int64_t point_floats = pdrt_round_up(job->shape->filters, PDRT_PANEL) * channels;
    const float *panels = job->panels + filters.begin * channels;
    const float *next_block = more ? job->panels + filters.end * channels : NULL;
    pdrt_product product = {.rows = squares,
                            .depth = channels,
                            .columns = pdrt_round_up(filters.end - filters.begin, PDRT_LANES),
                            .row_stride = job->padded_channels,
                            .depth_stride = 1,
                            .output_stride = job->block_filters};
    for (int64_t point = 0; point < points; point++) {
        product.left = inputs + point * job->input_plane;
        product.panels = panels + point * point_floats;
        product.upcoming = point + 1 < points ? product.panels + point_floats : next_block;
        product.output = products + point * job->product_plane;
        pdrt_multiply(&product);
    }
}

static void convolve_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    const winograd_job *job = arguments;
    const int64_t points = count_points(job->shape);
    float *inputs = job->scratch + worker * points * (job->input_plane + job->product_plane);
    float *products = inputs + points * job->input_plane;
    pdrt_span squares = {0, job->shape->batch * pdrt_area(job->grid)};
    pdrt_span filters = {0, job->shape->filters};
    pdrt_span *shared = job->by_squares ? &squares : &filters;
    *shared = pdrt_share(shared->end, job->by_squares ? 1 : PDRT_PANEL, job->parts, begin, end);

    const int64_t step = pdrt_even_block(squares.end - squares.begin, job->block_squares);
    for (int64_t index = squares.begin; index < squares.end; index += step) {
        const pdrt_span block = {index, pdrt_least(index + step, squares.end)};
        transform_inputs(job, block, inputs);
        for (int64_t filter = filters.begin; filter < filters.end; filter += job->block_filters) {
            const pdrt_span some = {filter, pdrt_least(filter + job->block_filters, filters.end)};
            multiply_points(job, block.end - block.begin, some,
                            some.end + job->block_filters <= filters.end, inputs, products);
            transform_outputs(job, block, some, products);
        }
    }
}

/* An odd number of cache lines, so that the planes fall in different sets. */
static int64_t plane_floats(int64_t floats) {
    return (pdrt_blocks(floats, PDRT_LINE_FLOATS) | 1) * PDRT_LINE_FLOATS;
}

pdrt_status pdrt_winograd(pdrt_context *context, const pdrt_winograd_shape *shape,
                          const float *input, const float *panels, float *output,
                          const pdrt_epilogue *epilogue) {
    const pdrt_window *window = &shape->window;
    winograd_job job = {.shape = shape,
                        .input = input,
                        .panels = panels,
                        .target = pdrt_target_at(output, shape->filters, epilogue, 0, 0),
                        .grid = {pdrt_blocks(window->output[0], shape->tile),
                                 pdrt_blocks(window->output[1], shape->tile)},
                        .padded_channels = pdrt_round_up(shape->channels, PDRT_LINE_FLOATS)};
    const int64_t squares = shape->batch * pdrt_area(job.grid);
    if (squares == 0 || shape->filters == 0) {
        return PDRT_OK;
    }
    const int64_t points = count_points(shape);
    /* Weights that outgrow the cache should pass seldom, and each thread should read only some. */
    const bool resident = points * shape->channels * shape->filters <= PDRT_L2_FLOATS * 3 / 4;
    const int64_t most_squares = resident ? 24 : 64;
    job.by_squares = resident || squares > most_squares;
    job.parts = pdrt_least(pdrt_workers(context),
                           job.by_squares ? squares : pdrt_blocks(shape->filters, PDRT_PANEL));
    job.block_squares = pdrt_least(squares, most_squares);
    job.block_filters = shape->filters <= 96 ? pdrt_round_up(shape->filters, PDRT_PANEL) : 64;
    const bool cached = pdrt_area(window->input) * shape->channels <= PDRT_L2_FLOATS;
    job.ahead = cached ? 0 : 2 * shape->tile * shape->channels;
    job.input_plane = plane_floats(job.block_squares * job.padded_channels);
    job.product_plane = plane_floats(job.block_squares * job.block_filters);

    const int64_t zeros = MAX_SIDE * job.padded_channels;
    float *workspace;
    PDRT_TRY(pdrt_workspace_floats(context, (double)zeros,
                                   (double)(points * (job.input_plane + job.product_plane)),
                                   &workspace));
    memset(workspace, 0, (size_t)zeros * sizeof(float));
    job.zeros = workspace;
    job.scratch = workspace + zeros;
    const int64_t cost = points * pdrt_product_cost(squares, shape->channels + 16, shape->filters);
    /* The profile counts the operations of the direct convolution that this one replaces. */
    const int64_t results = shape->batch * pdrt_area(window->output) * shape->filters;
    pdrt_account_floats(context, 18 * results * shape->channels,
                        results +
                            (shape->batch * pdrt_area(window->input) + points * shape->filters) *
                                shape->channels);
    pdrt_parallel(context, job.parts, cost / job.parts, convolve_parts, &job);
    return PDRT_OK;
}

PDRT_ISA_END
