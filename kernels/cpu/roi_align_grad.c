/* The gradient of RoI Align. Regions overlap, so threads share out the channels instead, and each
 * pixel adds up its terms in one order.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/roi_align_grad.h"

#include "kernels/cpu/loops.h"
#include "kernels/cpu/roi_taps.h"

#include <string.h>

PDRT_ISA_BEGIN

typedef struct spread_job {
    const pdrt_roi_align_shape *shape;
    const float *boxes;
    const int64_t *owners;
    const float *d_output;
    float *d_input;
    float *workspace;
    int64_t worker_floats;
} spread_job;

static void spread_bin(const pdrt_roi_align_shape *shape, const taps *rows, const taps *columns,
                       const float *d_bin, float factor, int64_t channels, float *d_image) {
    for (int64_t y = 0; y < rows->count; y++) {
        float *line = d_image + rows->pixels[y] * shape->image[1] * shape->channels;
        for (int64_t x = 0; x < columns->count; x++) {
            float *pixel = line + columns->pixels[x] * shape->channels;
            const float weight = factor * rows->weights[y] * columns->weights[x];
            PDRT_INDEPENDENT
            for (int64_t c = 0; c < channels; c++) {
                pixel[c] += weight * d_bin[c];
            }
        }
    }
}

/* An item is a cache line of channels. */
static void spread_channels(const void *arguments, int64_t begin, int64_t end, int worker) {
    const spread_job *job = (const spread_job *)arguments;
    const pdrt_roi_align_shape *shape = job->shape;
    const int64_t first = begin * PDRT_LINE_FLOATS;
    const int64_t channels = pdrt_least(end * PDRT_LINE_FLOATS, shape->channels) - first;
    taps *rows = lay_out_taps(shape, job->workspace + worker * job->worker_floats);
    taps *columns = rows + 1;
    const float *d_bin = job->d_output + first;
    for (int64_t region = 0; region < shape->regions; region++) {
        const ruler down = ruler_of(shape, job->boxes + 4 * region, 0);
        const ruler across = ruler_of(shape, job->boxes + 4 * region, 1);
        const float factor = 1 / (float)pdrt_most(down.samples * across.samples, 1);
        float *d_image =
            job->d_input + job->owners[region] * pdrt_area(shape->image) * shape->channels + first;
        for (int64_t x = 0; x < shape->bins[1]; x++) {
            find_taps(&across, x, columns + x);
        }
        for (int64_t y = 0; y < shape->bins[0]; y++) {
            find_taps(&down, y, rows);
            for (int64_t x = 0; x < shape->bins[1]; x++, d_bin += shape->channels) {
                spread_bin(shape, rows, columns + x, d_bin, factor, channels, d_image);
            }
        }
    }
}

pdrt_status pdrt_roi_align_grad(pdrt_context *context, const pdrt_roi_align_grad_shape *shape,
                                const float *boxes, const int64_t *owners, const float *d_output,
                                float *d_input) {
    const int64_t count = shape->images * pdrt_area(shape->image) * shape->channels;
    if (count == 0) {
        return PDRT_OK;
    }
    memset(d_input, 0, (size_t)count * sizeof(float));
    if (shape->regions == 0) {
        return PDRT_OK;
    }
    const int64_t floats = floats_for_taps(shape);
    float *workspace = NULL;
    PDRT_TRY(pdrt_workspace_floats(context, 0, (double)floats, &workspace));
    const spread_job job = {shape, boxes, owners, d_output, d_input, workspace, floats};
    const int64_t bins = shape->regions * pdrt_area(shape->bins);
    pdrt_account_floats(context, 32 * bins * shape->channels, count + bins * shape->channels);
    pdrt_parallel(context, pdrt_round_up(shape->channels, PDRT_LINE_FLOATS) / PDRT_LINE_FLOATS,
                  64 * bins, spread_channels, &job);
    return PDRT_OK;
}

PDRT_ISA_END
