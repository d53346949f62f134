/* Runs expansion, depthwise convolution and projection band by band. The expanded rows lie in a
 * ring, so those that two bands share are neither copied nor computed again.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/separable.h"

#include "kernels/cpu/depthwise_band.h"
#include "kernels/cpu/product.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

typedef struct stage {
    const float *panels;
    const pdrt_epilogue *epilogue;
} stage;

typedef struct separable_job {
    const pdrt_separable_shape *shape;
    const float *input;
    float *output;
    stage expansion;
    stage depthwise;
    stage projection;
    int64_t parts;
    int64_t band_rows; /* of the output */
    int64_t ring_rows;
    int64_t ring_floats;
    int64_t band_floats;
    float *scratch; /* a ring and a band for each worker */
} separable_job;

static void multiply_pixels(const stage *pointwise, pdrt_gemm_shape shape, int64_t first,
                            const float *input, float *output) {
    pdrt_multiply(&(pdrt_product){.rows = shape.rows,
                                  .depth = shape.depth,
                                  .columns = shape.columns,
                                  .left = input,
                                  .row_stride = shape.depth,
                                  .depth_stride = 1,
                                  .panels = pointwise->panels,
                                  .output = output,
                                  .output_stride = shape.columns,
                                  .epilogue = pointwise->epilogue,
                                  .first_row = first});
}

static void expand_rows(const separable_job *job, int64_t image, pdrt_span rows, float *ring) {
    const pdrt_separable_shape *shape = job->shape;
    const int64_t width = shape->window.input[1];
    for (int64_t row = rows.begin; row < rows.end;) {
        const int64_t slot = row % job->ring_rows;
        const int64_t count = pdrt_least(rows.end - row, job->ring_rows - slot);
        const int64_t first = (image * shape->window.input[0] + row) * width;
        multiply_pixels(&job->expansion,
                        (pdrt_gemm_shape){count * width, shape->channels, shape->hidden}, first,
                        job->input + first * shape->channels, ring + slot * width * shape->hidden);
        row += count;
    }
}

/* `pixels` are those of one output image. */
static void convolve_image(const separable_job *job, int64_t image, pdrt_span pixels, float *ring) {
    const pdrt_separable_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t width = window->output[1];
    const int64_t image_floats = pdrt_area(window->input) * shape->hidden;
    pdrt_band band = {.window = window,
                      .channels = shape->hidden,
                      .input = ring,
                      .ring_rows = job->ring_rows,
                      .readable = job->ring_floats,
                      .panels = job->depthwise.panels,
                      .epilogue = job->depthwise.epilogue};
    if (!job->expansion.panels) {
        band.input = job->input + image * image_floats;
        band.ring_rows = window->input[0];
        band.readable = (shape->batch - image) * image_floats;
    }
    const pdrt_span rows = {pixels.begin / width, pdrt_blocks(pixels.end, width)};
    const int64_t step = pdrt_even_block(rows.end - rows.begin, job->band_rows);
    int64_t expanded = 0;
    for (int64_t row = rows.begin; row < rows.end; row += step) {
        const int64_t count = pdrt_least(step, rows.end - row);
        if (job->expansion.panels) {
            const int64_t top = pdrt_window_start(window, 0, row);
            const pdrt_span fresh = {
                pdrt_most(expanded, top),
                pdrt_least(top + pdrt_window_reach(window, 0, count), window->input[0])};
            expand_rows(job, image, fresh, ring);
            expanded = pdrt_most(expanded, fresh.end);
        }
        band.pixels = (pdrt_span){pdrt_most(row * width, pixels.begin),
                                  pdrt_least((row + count) * width, pixels.end)};
        band.first_row = image * pdrt_area(window->output) + band.pixels.begin;
        float *output = job->output + band.first_row * shape->filters;
        band.output = job->projection.panels ? ring + job->ring_floats : output;
        pdrt_depthwise_band(&band);
        if (job->projection.panels) {
            const pdrt_gemm_shape product = {band.pixels.end - band.pixels.begin, shape->hidden,
                                             shape->filters};
            multiply_pixels(&job->projection, product, band.first_row, band.output, output);
        }
    }
}

static void convolve_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    const separable_job *job = arguments;
    const pdrt_window *window = &job->shape->window;
    const int64_t area = pdrt_area(window->output);
    const int64_t unit = job->expansion.panels ? window->output[1] : 1;
    const pdrt_span pixels = pdrt_share(job->shape->batch * area, unit, job->parts, begin, end);
    float *ring = job->scratch + worker * (job->ring_floats + job->band_floats);
    for (int64_t image = pixels.begin / area; image * area < pixels.end; image++) {
        convolve_image(job, image, pdrt_overlap(pixels, image * area, area), ring);
    }
}

/* The wide maps of a band should stay in cache, but large weights should pass seldom. */
static int64_t choose_band_rows(const separable_job *job) {
    const pdrt_separable_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t row_floats =
        (window->input[1] * window->stride[0] + window->output[1]) * shape->hidden + 1;
    const int64_t weights = shape->hidden * ((job->expansion.panels ? shape->channels : 0) +
                                             (job->projection.panels ? shape->filters : 0));
    const int64_t least_pixels = weights > PDRT_L2_FLOATS / 2 ? 192 : 48;
    return pdrt_least(window->output[0], pdrt_most(PDRT_L2_FLOATS / 4 / row_floats,
                                                   pdrt_blocks(least_pixels, window->output[1])));
}

/* Threads take whole rows, and each expands all the rows that its own ones see. On a low map that
 * wastes more than the bands gain. */
static bool bands_waste_work(const pdrt_separable_shape *shape, int64_t workers) {
    const pdrt_window *window = &shape->window;
    if (shape->batch % workers == 0) {
        return false;
    }
    const int64_t rows = shape->batch * window->output[0];
    const int64_t fair = rows * window->stride[0];
    const int64_t shared = pdrt_most(pdrt_window_reach(window, 0, 1) - window->stride[0], 0);
    const int64_t done = pdrt_round_up(rows, workers) * window->stride[0] + shared * (workers - 1);
    return done - fair > fair / 12;
}

static void account(pdrt_context *context, const separable_job *job) {
    const pdrt_separable_shape *shape = job->shape;
    const int64_t inputs = shape->batch * pdrt_area(shape->window.input);
    const int64_t outputs = shape->batch * pdrt_area(shape->window.output);
    /* For each hidden channel, the weights that meet every input pixel and every output pixel. */
    const int64_t early = job->expansion.panels ? shape->channels : 0;
    const int64_t late =
        pdrt_area(shape->window.kernel) + (job->projection.panels ? shape->filters : 0);
    pdrt_account_floats(context, 2 * (inputs * early + outputs * late) * shape->hidden,
                        inputs * shape->channels + (early + late) * shape->hidden +
                            outputs * shape->filters);
}

pdrt_status pdrt_separable(pdrt_context *context, const pdrt_separable_shape *shape,
                           const float *input, const float *expansion, const float *depthwise,
                           const float *projection, float *output,
                           const pdrt_epilogue *expansion_epilogue,
                           const pdrt_epilogue *depthwise_epilogue,
                           const pdrt_epilogue *projection_epilogue) {
    const pdrt_window *window = &shape->window;
    const int64_t pixels = shape->batch * pdrt_area(window->output);
    if (pixels == 0 || shape->filters == 0) {
        return PDRT_OK;
    }
    separable_job job = {.shape = shape,
                         .input = input,
                         .output = output,
                         .expansion = {expansion, expansion_epilogue},
                         .depthwise = {depthwise, depthwise_epilogue},
                         .projection = {projection, projection_epilogue},
                         .parts = pdrt_least(pdrt_workers(context), pixels)};
    const pdrt_gemm_shape whole = {shape->batch * pdrt_area(window->input), shape->channels,
                                   shape->hidden};
    const bool expands_first = expansion && bands_waste_work(shape, job.parts);
    const int64_t map_floats =
        expands_first ? pdrt_round_up(whole.rows * whole.columns, PDRT_LINE_FLOATS) : 0;
    job.expansion.panels = expands_first ? NULL : expansion;
    job.band_rows = choose_band_rows(&job);
    int64_t cost = pixels * pdrt_window_cost(window, shape->hidden);
    if (job.expansion.panels) {
        job.ring_rows = pdrt_least(pdrt_window_reach(window, 0, job.band_rows), window->input[0]);
        /* A spare line lets the last pixel be read in whole vectors. */
        job.ring_floats = pdrt_round_up(
            job.ring_rows * window->input[1] * shape->hidden + PDRT_LINE_FLOATS, PDRT_LINE_FLOATS);
        cost += pdrt_product_cost(whole.rows, whole.depth, whole.columns);
    }
    if (projection) {
        job.band_floats =
            pdrt_round_up(job.band_rows * window->output[1] * shape->hidden, PDRT_LINE_FLOATS);
        cost += pdrt_product_cost(pixels, shape->hidden, shape->filters);
    }
    float *workspace;
    PDRT_TRY(pdrt_workspace_floats(context, (double)map_floats,
                                   (double)(job.ring_floats + job.band_floats), &workspace));
    job.scratch = workspace + map_floats;
    if (expands_first) {
        /* The product takes no workspace of its own. */
        PDRT_TRY(pdrt_gemm(context, &whole, input, expansion, workspace, expansion_epilogue));
        job.input = workspace;
    }
    account(context, &job);
    pdrt_parallel(context, job.parts, cost / job.parts, convolve_parts, &job);
    return PDRT_OK;
}

pdrt_status pdrt_expand_depthwise(pdrt_context *context, const pdrt_separable_shape *shape,
                                  const float *input, const float *expansion,
                                  const float *depthwise, float *output,
                                  const pdrt_epilogue *expansion_epilogue,
                                  const pdrt_epilogue *depthwise_epilogue) {
    return pdrt_separable(context, shape, input, expansion, depthwise, NULL, output,
                          expansion_epilogue, depthwise_epilogue, NULL);
}

pdrt_status pdrt_depthwise_project(pdrt_context *context, const pdrt_separable_shape *shape,
                                   const float *input, const float *depthwise,
                                   const float *projection, float *output,
                                   const pdrt_epilogue *depthwise_epilogue,
                                   const pdrt_epilogue *projection_epilogue) {
    return pdrt_separable(context, shape, input, NULL, depthwise, projection, output, NULL,
                          depthwise_epilogue, projection_epilogue);
}

PDRT_ISA_END
