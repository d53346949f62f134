/* Convolution as a matrix product whose left operand is read through tables of offsets.
 *
 * An output pixel is a row of the product, and a tap of one channel a step along its depth. If any
 * window reaches into the padding, each band of input rows is first copied into a frame of zeros
 * that stays in cache. All windows then look alike, and a tile may run on from row to row.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/conv2d.h"

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/conv2d_planes.h"
#include "kernels/cpu/product.h"

#include <stdbool.h>
#include <string.h>

PDRT_ISA_BEGIN

typedef struct conv2d_job {
    const pdrt_conv2d_shape *shape;
    const float *input;
    const float *panels;
    float *output;
    const pdrt_epilogue *epilogue;
    int64_t depth;
    int64_t group_panels;
    int64_t parts;
    bool by_pixels;
    bool framed;
    int64_t band_rows; /* of the output */
    /* The height and the width of what the tables index: a frame, or an image of the input. */
    int64_t source[2];
    int64_t channel_stride;
    const int64_t *pixel_offsets;
    const int64_t *depth_steps;
    bool in_runs;
    float *frames;
    int64_t frame_floats;
} conv2d_job;

/* Copies the input rows that some output rows see into a frame. */
static void fill_frame(const conv2d_job *job, const float *image, pdrt_span rows, float *frame) {
    const pdrt_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t planes = shape->planar ? shape->channels : 1;
    const int64_t pixel = shape->planar ? 1 : shape->channels;
    const size_t pixel_bytes = (size_t)pixel * sizeof(float);
    const int64_t top = pdrt_window_start(window, 0, rows.begin);
    const int64_t height = pdrt_window_reach(window, 0, rows.end - rows.begin);
    const int64_t width = job->source[1];
    const pdrt_span inside = pdrt_inside(-window->padding[1], 1, width, window->input[1]);
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t y = 0; y < height; y++) {
            float *line = frame + (plane * job->source[0] + y) * width * pixel;
            if (top + y < 0 || top + y >= window->input[0] || inside.begin == inside.end) {
                memset(line, 0, (size_t)width * pixel_bytes);
                continue;
            }
            const int64_t first = (plane * window->input[0] + top + y) * window->input[1] +
                                  inside.begin - window->padding[1];
            memset(line, 0, (size_t)inside.begin * pixel_bytes);
            memcpy(line + inside.begin * pixel, image + first * pixel,
                   (size_t)(inside.end - inside.begin) * pixel_bytes);
            memset(line + inside.end * pixel, 0, (size_t)(width - inside.end) * pixel_bytes);
        }
    }
}

/* Completes a product for each group that has some of the panels. */
static void multiply_groups(const conv2d_job *job, pdrt_product product, pdrt_span panels) {
    const pdrt_conv2d_shape *shape = job->shape;
    const int64_t group_filters = shape->filters / shape->groups;
    const int64_t group_stride = shape->channels / shape->groups * job->channel_stride;
    const float *source = product.left;
    for (int64_t panel = panels.begin; panel < panels.end;) {
        const int64_t group = panel / job->group_panels;
        const int64_t end = pdrt_least(panels.end, (group + 1) * job->group_panels);
        const int64_t column = (panel - group * job->group_panels) * PDRT_PANEL;
        product.columns = pdrt_least((end - panel) * PDRT_PANEL, group_filters - column);
        product.left = source + group * group_stride;
        product.panels = job->panels + panel * job->depth * PDRT_PANEL;
        product.first_column = group * group_filters + column;
        product.output = job->output + product.first_row * shape->filters + product.first_column;
        pdrt_multiply(&product);
        panel = end;
    }
}

static void convolve_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    const conv2d_job *job = arguments;
    const pdrt_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t area = pdrt_area(window->output);
    const int64_t width = window->output[1];
    pdrt_span pixels = {0, shape->batch * area};
    pdrt_span panels = {0, shape->groups * job->group_panels};
    pdrt_span *shared = job->by_pixels ? &pixels : &panels;
    *shared = pdrt_share(shared->end, 1, job->parts, begin, end);

    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
        const int64_t image = pixel / area;
        const int64_t first = pixel - image * area;
        const int64_t row = first / width;
        const int64_t last =
            pdrt_least(pdrt_least(area, pixels.end - image * area), (row + job->band_rows) * width);
        const float *source = job->input + image * pdrt_area(window->input) * shape->channels;
        if (job->framed) {
            float *frame = job->frames + worker * job->frame_floats;
            fill_frame(job, source, (pdrt_span){row, pdrt_blocks(last, width)}, frame);
            source = frame;
        } else {
            source +=
                row * window->stride[0] * window->input[1] * (shape->planar ? 1 : shape->channels);
        }
        multiply_groups(job,
                        (pdrt_product){.rows = last - first,
                                       .depth = job->depth,
                                       .left = source,
                                       .row_offsets = job->pixel_offsets + (first - row * width),
                                       .depth_stride = job->in_runs,
                                       .depth_steps = job->depth_steps,
                                       .output_stride = shape->filters,
                                       .epilogue = job->epilogue,
                                       .first_row = pixel},
                        panels);
        pixel += last - first;
    }
}

static bool needs_frame(const pdrt_window *window) {
    for (int axis = 0; axis < 2; axis++) {
        if (window->padding[axis] != 0 ||
            pdrt_window_reach(window, axis, window->output[axis]) > window->input[axis]) {
            return true;
        }
    }
    return false;
}

/* A band's input should stay in cache, but a low band copies the rows that it shares with the next
 * too often, and passes large weights too often. */
static int64_t choose_band_rows(const conv2d_job *job) {
    const pdrt_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t row_floats = (window->input[1] + 1) * window->stride[0] * shape->channels + 1;
    const int64_t least_pixels = job->depth * shape->filters > PDRT_L2_FLOATS / 2 ? 256 : 48;
    const int64_t overlap = (window->kernel[0] - 1) * window->dilation[0] / window->stride[0];
    int64_t rows = pdrt_least(PDRT_L2_FLOATS / 8 / row_floats, 1024 / window->output[1]);
    rows = pdrt_most(rows, pdrt_blocks(least_pixels, window->output[1]));
    return pdrt_even_block(window->output[0], pdrt_most(rows, 2 * overlap));
}

static void fill_tables(conv2d_job *job, int64_t *offsets) {
    const pdrt_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t pixel = shape->planar ? 1 : shape->channels;
    const int64_t line = job->source[1] * pixel;
    const int64_t channel_stride = shape->planar ? pdrt_area(job->source) : 1;
    const int64_t channels = shape->channels / shape->groups;
    job->channel_stride = channel_stride;
    job->in_runs = channel_stride == 1 && channels % PDRT_RUN == 0;
    job->depth_steps = offsets;
    const int64_t run = job->in_runs ? PDRT_RUN : 1;
    int64_t position = 0;
    for (int64_t y = 0; y < window->kernel[0]; y++) {
        for (int64_t x = 0; x < window->kernel[1]; x++) {
            const int64_t tap = y * window->dilation[0] * line + x * window->dilation[1] * pixel;
            if (x + y > 0) {
                offsets[-1] += tap - position;
            }
            for (int64_t channel = 0; channel < channels; channel += run) {
                *offsets++ = run * channel_stride;
            }
            position = tap + channels * channel_stride;
        }
    }
    offsets[-1] = 0;
    job->pixel_offsets = offsets;
    const int64_t width = window->output[1];
    const int64_t step = window->stride[1] * pixel;
    for (int64_t y = 0; y < job->band_rows; y++) {
        const int64_t start = y * window->stride[0] * line;
        for (int64_t x = 0; x < width; x++) {
            *offsets++ = start + x * step;
        }
    }
}

pdrt_status pdrt_conv2d(pdrt_context *context, const pdrt_conv2d_shape *shape, const float *input,
                        const float *panels, float *output, const pdrt_epilogue *epilogue) {
    const pdrt_window *window = &shape->window;
    const int64_t pixels = shape->batch * pdrt_area(window->output);
    if (pixels == 0 || shape->filters == 0) {
        return PDRT_OK;
    }
    if (pdrt_suits_planes(shape)) {
        return pdrt_convolve_planes(context, shape, input, panels, output, epilogue);
    }
    conv2d_job job = {.shape = shape,
                      .input = input,
                      .panels = panels,
                      .output = output,
                      .epilogue = epilogue,
                      .depth = pdrt_area(window->kernel) * (shape->channels / shape->groups),
                      .group_panels = pdrt_blocks(shape->filters / shape->groups, PDRT_PANEL),
                      .framed = needs_frame(window),
                      .source = {window->input[0], window->input[1]}};
    const bool pointwise = job.depth == shape->channels && shape->groups == 1 && !shape->planar &&
                           !job.framed && pdrt_area(window->input) == pdrt_area(window->output);
    if (pointwise || job.depth == 0) {
        const pdrt_gemm_shape product = {pixels, job.depth, shape->filters};
        return pdrt_gemm(context, &product, input, panels, output, epilogue);
    }

    job.band_rows = choose_band_rows(&job);
    double frame_floats = 0;
    if (job.framed) {
        job.source[0] = pdrt_window_reach(window, 0, job.band_rows);
        job.source[1] = pdrt_window_reach(window, 1, window->output[1]);
        frame_floats = (double)job.source[0] * (double)job.source[1] * (double)shape->channels;
    }
    const int64_t table_floats =
        pdrt_round_up(2 * (job.depth + job.band_rows * window->output[1]), PDRT_LINE_FLOATS);
    float *workspace;
    PDRT_TRY(pdrt_workspace_floats(context, (double)table_floats, frame_floats + PDRT_LINE_FLOATS,
                                   &workspace));
    fill_tables(&job, (int64_t *)(void *)workspace);
    job.frames = workspace + table_floats;
    job.frame_floats = pdrt_round_up((int64_t)frame_floats, PDRT_LINE_FLOATS);

    const int64_t all_panels = shape->groups * job.group_panels;
    job.by_pixels = pixels >= shape->filters / shape->groups;
    job.parts = pdrt_least(pdrt_workers(context), job.by_pixels ? pixels : all_panels);
    pdrt_account_floats(context, 2 * pixels * job.depth * shape->filters,
                        shape->batch * pdrt_area(window->input) * shape->channels +
                            (job.depth + pixels) * shape->filters);
    pdrt_parallel(context, job.parts,
                  pdrt_product_cost(pixels, job.depth, all_panels * PDRT_PANEL) / job.parts,
                  convolve_parts, &job);
    return PDRT_OK;
}

PDRT_ISA_END
