/* Where the bins of RoI Align sample the image. Only that kernel and its gradient include this.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_ROI_TAPS_H
#define PDRT_ROI_TAPS_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/roi_align.h"

#include <math.h>

PDRT_ISA_BEGIN

#define MOST_SAMPLES 0x1p22f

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

static inline ruler ruler_of(const pdrt_roi_align_shape *shape, const float *box, int axis) {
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
static inline float sample_position(const ruler *axis, int64_t bin, int64_t sample) {
    const int64_t index = axis->bin_size < 0 ? axis->samples - 1 - sample : sample;
    return axis->start +
           axis->bin_size * ((float)bin + ((float)index + 0.5f) / (float)axis->samples);
}

/* Samples rise, so a pixel that is not beyond the last tap has one of the last two. */
static inline void add_tap(taps *list, int64_t pixel, float weight) {
    const int64_t last = list->count - 1;
    if (last < 0 || list->pixels[last] < pixel) {
        list->pixels[list->count] = (int32_t)pixel;
        list->weights[list->count++] = weight;
    } else {
        list->weights[last > 0 && pixel < list->pixels[last] ? last - 1 : last] += weight;
    }
}

static inline void find_taps(const ruler *axis, int64_t bin, taps *list) {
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

/* A worker has a list of taps for the current row of bins, and one for each column of bins. */
static inline taps *lay_out_taps(const pdrt_roi_align_shape *shape, void *memory) {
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

static inline int64_t floats_for_taps(const pdrt_roi_align_shape *shape) {
    const int64_t words = 2 * (shape->image[0] + shape->bins[1] * shape->image[1]) +
                          (1 + shape->bins[1]) * (int64_t)(sizeof(taps) / sizeof(float));
    return pdrt_round_up(words, PDRT_LINE_FLOATS);
}

PDRT_ISA_END

#endif
