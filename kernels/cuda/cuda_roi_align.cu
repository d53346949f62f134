/* RoI Align, with a thread for each element of the result, so that a warp reads adjacent channels.
 * In the gradient each pixel gathers from the regions that cover it, which needs no atomics.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_roi_align.h"

#include "kernels/cuda/cuda_loops.cuh"

constexpr float MOST_SAMPLES = 0x1p22f;

namespace {

/* The two pixels that a sample lies between, and the weight of the second. */
struct neighbours {
    int64_t below;
    int64_t above;
    float rest;
};

/* One axis of one region. */
struct ruler {
    float start;
    float bin_size;
    int samples; /* in a bin */
    int64_t extent;

    __device__ ruler(const pdrt_cuda_roi_align_shape &shape, const float *box, int axis)
        : extent(shape.image[axis]) {
        const float shift = shape.aligned ? 0.5f : 0.0f;
        start = box[1 - axis] * (float)shape.scale - shift;
        const float size = (box[3 - axis] * (float)shape.scale - shift) - start;
        bin_size = (!shape.aligned && size < 1 ? 1.0f : size) / (float)shape.bins[axis];
        const float count = shape.samples > 0 ? (float)shape.samples : ceilf(bin_size);
        samples = count > 0 && count <= MOST_SAMPLES && isfinite(bin_size) ? (int)count : 0;
    }

    /* It rises with `sample`. */
    __device__ float position(int64_t bin, int sample) const {
        const int index = bin_size < 0 ? samples - 1 - sample : sample;
        return start + bin_size * ((float)bin + ((float)index + 0.5f) / (float)samples);
    }

    /* Calls `visit` for the samples from `low` to `high`. A bin may dwarf the image, so the first
     * is searched for. */
    template <typename Visit>
    __device__ void each_sample(int64_t bin, int64_t low, int64_t high, Visit visit) const {
        int sample = 0;
        for (int end = samples; sample < end;) {
            const int middle = (sample + end) / 2;
            if (position(bin, middle) < (float)low) {
                sample = middle + 1;
            } else {
                end = middle;
            }
        }
        for (; extent > 0 && sample < samples && position(bin, sample) <= (float)high; sample++) {
            const float at = pdrt_maxf(position(bin, sample), 0);
            const int64_t below = pdrt_min((int64_t)at, extent - 1);
            visit(below + 1 < extent ? neighbours{below, below + 1, at - (float)below}
                                     : neighbours{below, below, 0});
        }
    }

    /* With a pixel to spare, for rounding. */
    __device__ bool may_reach(int64_t bins, int64_t pixel) const {
        const float end = start + bin_size * (float)bins;
        return pdrt_minf(start, end) < (float)(pixel + 2) &&
               pdrt_maxf(start, end) > (float)(pixel - 2);
    }

    __device__ float weight(int64_t bin, int64_t pixel) const {
        float sum = 0;
        each_sample(bin, pixel - 1, pixel + 1, [&](neighbours pair) {
            sum +=
                (pair.below == pixel ? 1 - pair.rest : 0) + (pair.above == pixel ? pair.rest : 0);
        });
        return sum;
    }
};

} // namespace

PDRT_DEVICE float between(float first, float second, float rest) {
    return first * (1 - rest) + second * rest;
}

PDRT_HEAVY_KERNEL align(pdrt_work work, pdrt_cuda_roi_align_shape shape, const float *input,
                        const float *boxes, const int64_t *owners, float *output) {
    const int64_t line = shape.image[1] * shape.channels;
    PDRT_EACH_POINT(uint64_t, point, work) {
        uint64_t region = point;
        const int64_t channel = pdrt_peel(region, shape.channels);
        const int64_t column = pdrt_peel(region, shape.bins[1]);
        const int64_t row = pdrt_peel(region, shape.bins[0]);
        const ruler down(shape, boxes + 4 * region, 0);
        const ruler across(shape, boxes + 4 * region, 1);
        const float *image = input + owners[region] * shape.image[0] * line + channel;
        double sum = 0;
        down.each_sample(row, -1, down.extent, [&](neighbours y) {
            float part = 0;
            across.each_sample(column, -1, across.extent, [&](neighbours x) {
                const float *left = image + x.below * shape.channels;
                const float *right = image + x.above * shape.channels;
                part +=
                    between(between(left[y.below * line], right[y.below * line], x.rest),
                            between(left[y.above * line], right[y.above * line], x.rest), y.rest);
            });
            sum += part;
        });
        const float samples = (float)down.samples * (float)across.samples;
        output[point] = samples > 0 ? (float)sum / samples : NAN;
    }
}

PDRT_HEAVY_KERNEL align_grad(pdrt_work work, pdrt_cuda_roi_align_shape shape, const float *boxes,
                             const int64_t *owners, const float *d_output, float *d_input) {
    PDRT_EACH_POINT(uint64_t, point, work) {
        uint64_t image = point;
        const int64_t channel = pdrt_peel(image, shape.channels);
        const int64_t x = pdrt_peel(image, shape.image[1]);
        const int64_t y = pdrt_peel(image, shape.image[0]);
        float sum = 0;
        for (int64_t region = 0; region < shape.regions; region++) {
            if (owners[region] != (int64_t)image) {
                continue;
            }
            const ruler down(shape, boxes + 4 * region, 0);
            const ruler across(shape, boxes + 4 * region, 1);
            if (!down.may_reach(shape.bins[0], y) || !across.may_reach(shape.bins[1], x)) {
                continue;
            }
            const float samples = (float)down.samples * (float)across.samples;
            for (int64_t row = 0; row < shape.bins[0]; row++) {
                const float height = down.weight(row, y);
                for (int64_t column = 0; height > 0 && column < shape.bins[1]; column++) {
                    const float share = height * across.weight(column, x);
                    const int64_t bin = (region * shape.bins[0] + row) * shape.bins[1] + column;
                    sum +=
                        share > 0 ? share / samples * d_output[bin * shape.channels + channel] : 0;
                }
            }
        }
        d_input[point] = sum;
    }
}

pdrt_status pdrt_cuda_roi_align(pdrt_context *context, const pdrt_cuda_roi_align_shape *shape,
                                const float *input, const float *boxes, const int64_t *owners,
                                float *output) {
    const int64_t count = shape->regions * shape->bins[0] * shape->bins[1] * shape->channels;
    pdrt_account(context, 32 * count, 2 * count * (int64_t)sizeof(float));
    return pdrt_launch_points(context, align, count, *shape, input, boxes, owners, output);
}

pdrt_status pdrt_cuda_roi_align_grad(pdrt_context *context,
                                     const pdrt_cuda_roi_align_grad_shape *shape,
                                     const float *boxes, const int64_t *owners,
                                     const float *d_output, float *d_input) {
    const int64_t given = shape->regions * shape->bins[0] * shape->bins[1] * shape->channels;
    const int64_t count = shape->images * shape->image[0] * shape->image[1] * shape->channels;
    pdrt_account(context, 32 * given, (count + given) * (int64_t)sizeof(float));
    return pdrt_launch_points(context, align_grad, count, *shape, boxes, owners, d_output, d_input);
}
