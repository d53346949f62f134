/* Shares a depthwise convolution among threads.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/depthwise.h"

#include "kernels/cpu/depthwise_band.h"

PDRT_ISA_BEGIN

typedef struct depthwise_job {
    const pdrt_depthwise_shape *shape;
    const float *input;
    const float *panels;
    float *output;
    const pdrt_epilogue *epilogue;
    int64_t parts;
} depthwise_job;

static void convolve_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const depthwise_job *job = arguments;
    const pdrt_depthwise_shape *shape = job->shape;
    const int64_t area = pdrt_area(shape->window.output);
    const int64_t image_floats = pdrt_area(shape->window.input) * shape->channels;
    const pdrt_span pixels = pdrt_share(shape->batch * area, 1, job->parts, begin, end);
    for (int64_t image = pixels.begin / area; image * area < pixels.end; image++) {
        const pdrt_span own = pdrt_overlap(pixels, image * area, area);
        const int64_t first = image * area + own.begin;
        pdrt_depthwise_band(&(pdrt_band){.window = &shape->window,
                                         .channels = shape->channels,
                                         .input = job->input + image * image_floats,
                                         .ring_rows = shape->window.input[0],
                                         .readable = (shape->batch - image) * image_floats,
                                         .panels = job->panels,
                                         .pixels = own,
                                         .output = job->output + first * shape->channels,
                                         .epilogue = job->epilogue,
                                         .first_row = first});
    }
}

pdrt_status pdrt_depthwise(pdrt_context *context, const pdrt_depthwise_shape *shape,
                           const float *input, const float *panels, float *output,
                           const pdrt_epilogue *epilogue) {
    const int64_t pixels = shape->batch * pdrt_area(shape->window.output);
    if (pixels == 0 || shape->channels == 0) {
        return PDRT_OK;
    }
    const depthwise_job job = {shape,  input,    panels,
                               output, epilogue, pdrt_least(pdrt_workers(context), pixels)};
    const int64_t taps = pdrt_area(shape->window.kernel);
    pdrt_account_floats(context, 2 * pixels * taps * shape->channels,
                        (shape->batch * pdrt_area(shape->window.input) + taps + pixels) *
                            shape->channels);
    pdrt_parallel(context, job.parts,
                  pixels * pdrt_window_cost(&shape->window, shape->channels) / job.parts,
                  convolve_parts, &job);
    return PDRT_OK;
}

PDRT_ISA_END
