/* RoI Align. The samples of a bin form a grid, so their mean is a separable filter. Its taps are
 * worked out once for each axis, and then each pixel that a bin touches is read just once.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/roi_align.h"

#include "kernels/cpu/blocking.h"
#include "kernels/simd/vector.h"

PDRT_ISA_BEGIN

#define MOST_SAMPLES 0x1p22f
enum { WIDE = 8 }; /* vectors of channels that are summed at once */

/* The pixels along one axis that a bin reads, in rising order. */
typedef struct taps {
    int64_t count;
    int32_t *pixels;
    float *weights;
} taps;

/* One axis of one region. */
typedef struct ruler {
    float start;
    float bin_size;
    int64_t samples;
    int64_t extent;
} ruler;

typedef struct align_job {
    const pdrt_roi_align_shape *shape;
    const float *input;
    const float *boxes;
    const int64_t *owners;
    float *output;
    char *workspace;
    int64_t worker_bytes;
} align_job;

static ruler ruler_of(const pdrt_roi_align_shape *shape, const float *box, int axis) {
    const float shift = shape->aligned ? 0.5f : 0.0f;
    const float start = box[1 - axis] * (float)shape->scale;
    const float end = box[3 - axis] * (float)shape->scale;
    const float size = (end - shift) - (start - shift);
    const float bin_size = (!shape->aligned && size < 1 ? 1.0f : size) / (float)shape->bins[axis];
    const float samples = shape->samples > 0 ? (float)shape->samples : ceilf(bin_size);
    const int usable = samples > 0 && samples <= MOST_SAMPLES && isfinite(bin_size);
    return (ruler){start - shift, bin_size, usable ? (int64_t)samples : 0, shape->image[axis]};
}

/* The samples of a bin, counted in rising order, lie at these positions. */
static float sample_position(const ruler *axis, int64_t bin, int64_t sample) {
    const int64_t index = axis->bin_size < 0 ? axis->samples - 1 - sample : sample;
    return axis->start +
           axis->bin_size * ((float)bin + ((float)index + 0.5f) / (float)axis->samples);
}

/* Samples rise, so a pixel that is not beyond the last tap has one of the last two. */
static void add_tap(taps *list, int64_t pixel, float weight) {
    const int64_t last = list->count - 1;
    if (last < 0 || list->pixels[last] < pixel) {
        list->pixels[list->count] = (int32_t)pixel;
        list->weights[list->count++] = weight;
    } else {
        list->weights[last > 0 && pixel < list->pixels[last] ? last - 1 : last] += weight;
    }
}

static void find_taps(const ruler *axis, int64_t bin, taps *list) {
    /* A bin may be far larger than the image, so the first sample within it is searched for. */
    int64_t sample = 0;
    for (int64_t end = axis->samples; sample < end;) {
        const int64_t middle = (sample + end) / 2;
        if (sample_position(axis, bin, middle) < -1) {
            sample = middle + 1;
        } else {
            end = middle;
        }
    }
    list->count = 0;
    for (; sample < axis->samples && axis->extent > 0; sample++) {
        const float position = sample_position(axis, bin, sample);
        if (!(position <= (float)axis->extent)) {
            break;
        }
        const int64_t below = position > 0 ? pdrt_least((int64_t)position, axis->extent - 1) : 0;
        const float rest = position > 0 && below + 1 < axis->extent ? position - (float)below : 0;
        add_tap(list, below, 1 - rest);
        if (below + 1 < axis->extent) {
            add_tap(list, below + 1, rest);
        }
    }
}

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

/* A worker has a list of taps for the current row of bins, and one for each column of bins. */
static taps *lay_out_taps(const pdrt_roi_align_shape *shape, void *memory) {
    taps *lists = (taps *)memory;
    void *next = lists + 1 + shape->bins[1];
    for (int64_t index = 0; index <= shape->bins[1]; index++) {
        const int64_t room = shape->image[index > 0];
        lists[index].pixels = (int32_t *)next;
        lists[index].weights = (float *)(void *)(lists[index].pixels + room);
        next = lists[index].weights + room;
    }
    return lists;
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
    const int64_t words = 2 * (shape->image[0] + shape->bins[1] * shape->image[1]) +
                          (1 + shape->bins[1]) * (int64_t)(sizeof(taps) / sizeof(float));
    const int64_t floats = pdrt_round_up(words, PDRT_LINE_FLOATS);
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
