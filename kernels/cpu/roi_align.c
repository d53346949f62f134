/* RoI Align. The samples of a bin form a grid, so their mean is a separable filter. Its taps are
 * worked out once for each axis, and then each pixel that a bin touches is read just once.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/roi_align.h"

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/roi_taps.h"
#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

enum { WIDE = 8 }; /* vectors of channels that are summed at once */

typedef struct align_job {
    const pdrt_roi_align_shape *shape;
    const float *input;
    const float *boxes;
    const int64_t *owners;
    float *output;
    char *workspace;
    int64_t worker_bytes;
} align_job;

/* Sums `vectors` vectors of channels, of which the last has `lanes`. */
PDRT_INLINE void filter_channels(const pdrt_roi_align_shape *shape, const taps *rows,
                                 const taps *columns, const float *image, float factor, int vectors,
                                 int64_t lanes, float *output) {
    pdrt_vector sums[WIDE];
    PDRT_UNROLL
    for (int v = 0; v < vectors; v++) {
        sums[v] = pdrt_vector_zero();
    }
    for (int64_t y = 0; y < rows->count; y++) {
        const float *line = image + rows->pixels[y] * shape->image[1] * shape->channels;
        for (int64_t x = 0; x < columns->count; x++) {
            const float *pixel = line + columns->pixels[x] * shape->channels;
            const pdrt_vector weight = pdrt_vector_splat(rows->weights[y] * columns->weights[x]);
            PDRT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                const pdrt_vector value = pdrt_vector_load_first(pixel + v * PDRT_LANES, lanes);
                sums[v] = pdrt_vector_fma(value, weight, sums[v]);
            }
        }
    }
    PDRT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        pdrt_vector_store_first(output + v * PDRT_LANES,
                                pdrt_vector_multiply(sums[v], pdrt_vector_splat(factor)), lanes);
    }
}

static void filter_bin(const pdrt_roi_align_shape *shape, const taps *rows, const taps *columns,
                       const float *image, float factor, float *output) {
    const int64_t wide = (int64_t)WIDE * PDRT_LANES;
    int64_t done = 0;
    for (; done + wide <= shape->channels; done += wide) {
        filter_channels(shape, rows, columns, image + done, factor, WIDE, PDRT_LANES,
                        output + done);
    }
    for (; done < shape->channels; done += PDRT_LANES) {
        filter_channels(shape, rows, columns, image + done, factor, 1,
                        pdrt_vector_count(shape->channels - done), output + done);
    }
}

static void align_regions(const void *arguments, int64_t begin, int64_t end, int worker) {
    const align_job *job = (const align_job *)arguments;
    const pdrt_roi_align_shape *shape = job->shape;
    taps *rows = lay_out_taps(shape, job->workspace + worker * job->worker_bytes);
    taps *columns = rows + 1;
    float *output = job->output + begin * pdrt_area(shape->bins) * shape->channels;
    for (int64_t region = begin; region < end; region++) {
        const ruler down = ruler_of(shape, job->boxes + 4 * region, 0);
        const ruler across = ruler_of(shape, job->boxes + 4 * region, 1);
        const int64_t samples = down.samples * across.samples;
        const float factor = samples > 0 ? 1 / (float)samples : NAN;
        const float *image =
            job->input + job->owners[region] * pdrt_area(shape->image) * shape->channels;
        for (int64_t x = 0; x < shape->bins[1]; x++) {
            find_taps(&across, x, columns + x);
        }
        for (int64_t y = 0; y < shape->bins[0]; y++) {
            find_taps(&down, y, rows);
            for (int64_t x = 0; x < shape->bins[1]; x++, output += shape->channels) {
                filter_bin(shape, rows, columns + x, image, factor, output);
            }
        }
    }
}

pdrt_status pdrt_roi_align(pdrt_context *context, const pdrt_roi_align_shape *shape,
                           const float *input, const float *boxes, const int64_t *owners,
                           float *output) {
    if (shape->regions == 0 || shape->channels == 0) {
        return PDRT_OK;
    }
    const int64_t floats = floats_for_taps(shape);
    float *workspace = NULL;
    PDRT_TRY(pdrt_workspace_floats(context, 0, (double)floats, &workspace));
    const align_job job = {
        shape, input, boxes, owners, output, (char *)workspace, floats * (int64_t)sizeof(float)};
    const int64_t results = pdrt_area(shape->bins) * shape->channels;
    pdrt_account_floats(context, 32 * shape->regions * results, 2 * shape->regions * results);
    pdrt_parallel(context, shape->regions, 500 + results * 16 / PDRT_LANES, align_regions, &job);
    return PDRT_OK;
}

PDRT_ISA_END
