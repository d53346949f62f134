/* Copies the patches of a block of pixels side by side, then passes each filter over them. The
 * pixels that are left over go one at a time. Only `place_patch`, `sum_products` and
 * `store_levels` depend on the CPU.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/bare/convolve_int8.h"

#include "kernels/bare/integers.h"

#if defined(PDRT_HAS_HELIUM)

enum { STEP = 16 };
typedef int8_t unit;

PDRT_INLINE void place_patch(unit *block, int pixels, ptrdiff_t pixel, const int8_t *patch,
                             int32_t depth) {
    block += pixel * STEP;
    for (int32_t done = 0; done < depth; done += STEP, block += (ptrdiff_t)pixels * STEP) {
        vstrbq_s8(block, vldrbq_s8(patch + done));
    }
}

PDRT_INLINE void sum_products(const unit *block, int pixels, const int8_t *weights, int32_t steps,
                              int32_t *sums) {
    do {
        const int8x16_t weight = vldrbq_s8(weights);
        weights += STEP;
        PDRT_UNROLLED
        for (int pixel = 0; pixel < pixels; pixel++, block += STEP) {
            sums[pixel] = vmladavaq_s8(sums[pixel], weight, vldrbq_s8(block));
        }
    } while (--steps > 0);
}

#elif defined(PDRT_HAS_DSP)

/* Four bytes become two words of halves: the even ones, and the odd ones. */
enum { STEP = 4 };
typedef int32_t unit;

PDRT_INLINE void place_patch(unit *block, int pixels, ptrdiff_t pixel, const int8_t *patch,
                             int32_t depth) {
    block += pixel * 2;
    for (const int8_t *end = patch + depth; patch < end; patch += STEP, block += pixels * 2) {
        const int32_t word = pdrt_load_word(patch);
        block[0] = __sxtb16(word);
        block[1] = pdrt_odd_bytes(word);
    }
}

PDRT_INLINE void sum_products(const unit *block, int pixels, const int8_t *weights, int32_t steps,
                              int32_t *sums) {
    do {
        const int32_t word = pdrt_load_word(weights);
        const int32_t even = __sxtb16(word);
        const int32_t odd = pdrt_odd_bytes(word);
        weights += STEP;
        PDRT_UNROLLED
        for (int pixel = 0; pixel < pixels; pixel++) {
            /* Left to itself, GCC hoists all the loads and runs out of registers. */
            int32_t evens;
            int32_t odds;
            __asm__("ldrd %1, %2, [%3], #8\n\tsmlad %0, %1, %4, %0\n\tsmlad %0, %2, %5, %0"
                    : "+r"(sums[pixel]), "=&r"(evens), "=&r"(odds), "+r"(block)
                    : "r"(even), "r"(odd)
                    : "memory");
        }
    } while (--steps > 0);
}

#else

enum { STEP = 1 };
typedef int8_t unit;

PDRT_INLINE void place_patch(unit *block, int pixels, ptrdiff_t pixel, const int8_t *patch,
                             int32_t depth) {
    for (ptrdiff_t index = 0; index < depth; index++) {
        block[index * pixels + pixel] = patch[index];
    }
}

PDRT_INLINE void sum_products(const unit *block, int pixels, const int8_t *weights, int32_t steps,
                              int32_t *sums) {
    for (const int8_t *end = weights + steps; weights < end; weights++, block += pixels) {
        PDRT_UNROLLED
        for (int pixel = 0; pixel < pixels; pixel++) {
            sums[pixel] += *weights * block[pixel];
        }
    }
}

#endif

/* One filter's results for each pixel, `stride` apart. */
PDRT_INLINE void store_levels(const int32_t *sums, int pixels, int32_t multiplier, int32_t shift,
                              int32_t zero, int8_t *output, int32_t stride) {
#if defined(PDRT_HAS_HELIUM)
    if (pixels == PDRT_BLOCK_PIXELS) {
        int32x4_t lanes = vdupq_n_s32(sums[0]);
        lanes = vsetq_lane_s32(sums[1], lanes, 1);
        lanes = vsetq_lane_s32(sums[2], lanes, 2);
        lanes = vsetq_lane_s32(sums[3], lanes, 3);
        lanes = vaddq_n_s32(vrshlq_n_s32(vmulhq_s32(lanes, vdupq_n_s32(multiplier)), -shift), zero);
        lanes = vminq_s32(vmaxq_s32(lanes, vdupq_n_s32(INT8_MIN)), vdupq_n_s32(INT8_MAX));
        const uint32x4_t offsets = {0, (uint32_t)stride, 2U * stride, 3U * stride};
        vstrbq_scatter_offset_s32(output, offsets, lanes);
        return;
    }
#endif
    const int32_t rounding = pdrt_rounding(zero, shift);
    PDRT_UNROLLED
    for (ptrdiff_t pixel = 0; pixel < pixels; pixel++) {
        output[pixel * stride] = pdrt_requantize(sums[pixel], multiplier, rounding, shift);
    }
}

typedef struct job {
    const pdrt_layer *layer;
    const int8_t *input;
    const int8_t *weights;
    const int32_t *bias;
    const int32_t *levels;
    const void *multipliers;
    const int8_t *shifts;
    int32_t depth;
    int8_t *patch; /* zero from `depth` to the next step */
    unit *block;
} job;

typedef struct position {
    int32_t image;
    int32_t y;
    int32_t x;
} position;

PDRT_INLINE void copy_bytes(int8_t *target, const int8_t *source, int32_t count) {
#if defined(PDRT_HAS_HELIUM)
    for (; count > 0; count -= STEP, target += STEP, source += STEP) {
        const mve_pred16_t lanes = vctp8q((uint32_t)count);
        vstrbq_p_s8(target, vldrbq_z_s8(source, lanes), lanes);
    }
#else
    for (; STEP > 1 && count >= 4; count -= 4, target += 4, source += 4) {
        memcpy(target, source, 4);
    }
    for (ptrdiff_t index = 0; index < count; index++) {
        target[index] = source[index];
    }
#endif
}

/* The inputs of one pixel and group, in the order of the weights. */
static const int8_t *gather_patch(const job *work, position at, int32_t group) {
    const pdrt_layer *layer = work->layer;
    const pdrt_taps rows = pdrt_layer_taps(layer, 0, at.y);
    const pdrt_taps columns = pdrt_layer_taps(layer, 1, at.x);
    const ptrdiff_t width = layer->channels / layer->groups;
    const ptrdiff_t line = (ptrdiff_t)at.image * layer->input[0] + rows.position;
    const int8_t *source =
        work->input + (line * layer->input[1] + columns.position) * layer->channels + group * width;
    if (width * rows.count * columns.count < work->depth) {
        memset(work->patch, work->levels[PDRT_INPUT_ZERO], (size_t)work->depth);
    } else if (width == work->depth && width % STEP == 0) {
        return source;
    }
    const int is_unbroken = layer->groups == 1 && layer->dilation[1] == 1;
    const int32_t runs = is_unbroken ? 1 : columns.count;
    const int32_t run = (int32_t)width * (is_unbroken ? columns.count : 1);
    const ptrdiff_t across = (ptrdiff_t)layer->dilation[1] * layer->channels;
    const ptrdiff_t down = (ptrdiff_t)layer->dilation[0] * layer->input[1] * layer->channels;
    for (int32_t row = 0; row < rows.count; row++) {
        int8_t *target =
            work->patch + ((rows.first + row) * layer->taps[1] + columns.first) * width;
        for (int32_t column = 0; column < runs; column++) {
            copy_bytes(target + column * width, source + row * down + column * across, run);
        }
    }
    return work->patch;
}

/* `pixels` and `is_real` are constants. */
PDRT_INLINE void apply_filters(const job *work, int pixels, int is_real, int32_t first, int32_t end,
                               void *output) {
    const job own = *work;
    const int32_t steps = (own.depth + STEP - 1) / STEP;
    const int32_t stride = own.layer->filters;
    const int32_t zero = own.levels[PDRT_OUTPUT_ZERO];
    const int8_t *weights = own.weights + (ptrdiff_t)first * own.depth;
    for (int32_t filter = first; filter < end; filter++, weights += own.depth) {
        const int32_t bias = own.bias[filter];
        int32_t sums[PDRT_BLOCK_PIXELS] = {bias, bias, bias, bias};
        sum_products(own.block, pixels, weights, steps, sums);
        if (is_real) {
            PDRT_UNROLLED
            for (int pixel = 0; pixel < pixels; pixel++) {
                ((float *)output)[pixel * stride + filter] =
                    (float)sums[pixel] * ((const float *)own.multipliers)[filter];
            }
        } else {
            store_levels(sums, pixels, ((const int32_t *)own.multipliers)[filter],
                         own.shifts[filter], zero, (int8_t *)output + filter, stride);
        }
    }
}

/* Returns the position after the last pixel. */
PDRT_INLINE position do_block(const job *work, int pixels, position start, void *output) {
    const pdrt_layer *layer = work->layer;
    const int32_t each = layer->filters / layer->groups;
    position at = start;
    for (int32_t group = 0; group < layer->groups; group++) {
        at = start;
        for (int pixel = 0; pixel < pixels; pixel++) {
            place_patch(work->block, pixels, pixel, gather_patch(work, at, group), work->depth);
            if (++at.x == layer->output[1]) {
                at = at.y + 1 < layer->output[0] ? (position){at.image, at.y + 1, 0}
                                                 : (position){at.image + 1, 0, 0};
            }
        }
        if (layer->element_bytes[1] == 1) {
            apply_filters(work, pixels, 0, group * each, (group + 1) * each, output);
        } else {
            apply_filters(work, pixels, 1, group * each, (group + 1) * each, output);
        }
    }
    return at;
}

pdrt_status pdrt_convolve_int8(pdrt_context *context, const pdrt_convolve_int8_shape *layer,
                               const int8_t *input, const int8_t *weights, const int32_t *bias,
                               const int32_t *levels, const void *multipliers, const int8_t *shifts,
                               void *output, int32_t *scratch) {
    (void)context;
    const int32_t depth = layer->taps[0] * layer->taps[1] * (layer->channels / layer->groups);
    const ptrdiff_t padded =
        (ptrdiff_t)(depth + PDRT_DEPTH_STEP - 1) / PDRT_DEPTH_STEP * PDRT_DEPTH_STEP;
    const job work = {layer,
                      pdrt_layer_input(layer, input, output),
                      weights,
                      bias,
                      levels,
                      multipliers,
                      shifts,
                      depth,
                      (int8_t *)scratch,
                      (unit *)(scratch + padded / 4)};
    memset(work.patch + depth, 0, (size_t)(padded - depth));
    const ptrdiff_t pixels = (ptrdiff_t)layer->batch * layer->output[0] * layer->output[1];
    const ptrdiff_t pixel_bytes = (ptrdiff_t)layer->filters * layer->element_bytes[1];
    position at = {0, 0, 0};
    ptrdiff_t done = 0;
    for (; done + PDRT_BLOCK_PIXELS <= pixels; done += PDRT_BLOCK_PIXELS) {
        at = do_block(&work, PDRT_BLOCK_PIXELS, at, (char *)output + done * pixel_bytes);
    }
    for (; done < pixels; done++) {
        at = do_block(&work, 1, at, (char *)output + done * pixel_bytes);
    }
    if (layer->element_bytes[1] == 1) {
        pdrt_clamp_levels(levels, output, pixels * layer->filters);
    }
    return PDRT_OK;
}
