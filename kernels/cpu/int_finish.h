/* Turns the 32-bit sums of an integer layer into its results, a strip of channels at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_FINISH_H
#define PDRT_INT_FINISH_H

#include "kernels/cpu/finish.h"
#include "kernels/cpu/int_levels.h"
#include "kernels/simd/integer_vector.h"

PDRT_ISA_BEGIN

/* A strip has up to this many vectors of sums in each row, which make one vector of bytes. */
#define PDRT_STRIP 4

/* A matrix with a column for each filter: of levels, or else of reals. */
typedef struct pdrt_int_output {
    int64_t columns;
    const int32_t *bias;
    const int32_t *levels;
    const int32_t *multipliers;
    const int8_t *shifts;
    int8_t *bytes;
    const float *scales;
    float *reals;
    const pdrt_epilogue *epilogue;
} pdrt_int_output;

typedef struct pdrt_int_strip {
    pdrt_words bias[PDRT_STRIP];
    pdrt_words multipliers[PDRT_STRIP];
    pdrt_words addends[PDRT_STRIP];
    pdrt_words shifts[PDRT_STRIP];
    pdrt_bytes low;
    pdrt_bytes high;
    const pdrt_int_output *output;
    int64_t column;
    int64_t count; /* of columns */
} pdrt_int_strip;

/* The output's zero joins the half that rounds, before the shift: (2 zero + 1) 2^(shift - 1). */
PDRT_INLINE pdrt_words pdrt_rounding_addend(int32_t zero, pdrt_words shifts) {
    return pdrt_words_shift_left(pdrt_words_splat(2 * zero + 1),
                                 pdrt_words_add(shifts, pdrt_words_splat(-1)));
}

/* The low word of the product cannot carry into the rounding, so the high word is enough. */
PDRT_INLINE pdrt_words pdrt_requantize(pdrt_words sums, pdrt_words multipliers, pdrt_words addends,
                                       pdrt_words shifts) {
    return pdrt_words_shift_right(
        pdrt_words_add(pdrt_words_high_product(sums, multipliers), addends), shifts);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_clamp(const pdrt_words *words, int width, pdrt_bytes low,
                                        pdrt_bytes high) {
    const pdrt_bytes bytes =
        pdrt_bytes_narrow(words[0], words[1 % width], words[2 % width], words[3 % width]);
    return pdrt_bytes_lower(pdrt_bytes_raise(bytes, low), high);
}

/* Vectors past `count` repeat the first. */
static inline void pdrt_int_strip_start(pdrt_int_strip *strip, const pdrt_int_output *output,
                                        int64_t column, int64_t count) {
    strip->output = output;
    strip->column = column;
    strip->count = count;
    strip->low = pdrt_bytes_splat(output->levels[PDRT_LEVEL_LOW]);
    strip->high = pdrt_bytes_splat(output->levels[PDRT_LEVEL_HIGH]);
    for (int64_t v = 0; v < PDRT_STRIP; v++) {
        const int64_t offset = v * PDRT_LANES < count ? v * PDRT_LANES : 0;
        const int64_t lanes = pdrt_vector_count(count - offset);
        strip->bias[v] = pdrt_words_load_first(output->bias + column + offset, lanes);
        if (output->bytes) {
            strip->multipliers[v] =
                pdrt_words_load_first(output->multipliers + column + offset, lanes);
            strip->shifts[v] = pdrt_words_widen_first(output->shifts + column + offset, lanes);
            strip->addends[v] =
                pdrt_rounding_addend(output->levels[PDRT_LEVEL_OUTPUT_ZERO], strip->shifts[v]);
        }
    }
}

static inline void pdrt_int_store_reals(const pdrt_int_strip *strip, int64_t row, int64_t rows,
                                        const pdrt_words *sums, int64_t width) {
    const pdrt_int_output *output = strip->output;
    const pdrt_target target =
        pdrt_target_at(output->reals + row * output->columns + strip->column, output->columns,
                       output->epilogue, row, strip->column);
    for (int64_t offset = 0; offset < strip->count; offset += PDRT_LANES, sums++) {
        const int64_t lanes = pdrt_vector_count(strip->count - offset);
        const pdrt_vector scales =
            pdrt_vector_load_first(output->scales + strip->column + offset, lanes);
        const pdrt_vector bias = pdrt_target_bias(&target, offset, lanes);
        for (int64_t y = 0; y < rows; y++) {
            pdrt_vector reals =
                pdrt_vector_fma(pdrt_words_to_floats(sums[y * width]), scales, bias);
            pdrt_target_store(&target, y * output->columns + offset, &reals, 1, 1, lanes);
        }
    }
    pdrt_target_finish(&target, (pdrt_span){0, rows}, (pdrt_span){0, strip->count});
}

/* Stores the first `rows` of sums[height][width], which include the bias. The height and the width
 * must be constants. */
PDRT_INLINE void pdrt_int_store(const pdrt_int_strip *strip, int64_t row, int64_t rows,
                                const pdrt_words *sums, int height, int width) {
    const int64_t stride = strip->output->columns;
    const int64_t count = strip->count;
    if (!strip->output->bytes) {
        pdrt_words stored[PDRT_MAX_TILE_HEIGHT * PDRT_STRIP];
        PDRT_UNROLL
        for (int i = 0; i < height * width; i++) {
            stored[i] = sums[i];
        }
        pdrt_int_store_reals(strip, row, rows, stored, width);
        return;
    }
    int8_t *corner = strip->output->bytes + row * stride + strip->column;
    PDRT_UNROLL
    for (int y = 0; y < height; y++) {
        if (y < rows) {
            pdrt_words levels[PDRT_STRIP];
            PDRT_UNROLL
            for (int v = 0; v < width; v++) {
                levels[v] = pdrt_requantize(sums[y * width + v], strip->multipliers[v],
                                            strip->addends[v], strip->shifts[v]);
            }
            pdrt_bytes_store_first(corner + y * stride,
                                   pdrt_bytes_clamp(levels, width, strip->low, strip->high), count);
        }
    }
}

PDRT_ISA_END

#endif
