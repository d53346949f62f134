/* Turns the 32-bit sums of an integer layer into its results, a strip of channels at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_FINISH_H
#define PDRT_INT_FINISH_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/int_levels.h"
#include "kernels/simd/integer_vector.h"

PDRT_ISA_BEGIN

/* A strip has up to this many vectors of sums in each row, which make one vector of bytes. */
#define PDRT_STRIP 4

/* The most vectors of sums that are finished at once, which the first cache holds. */
#define PDRT_SUM_VECTORS 256

/* A matrix with a column for each filter. With `multipliers`, sums are requantised to `bytes`. With
 * `scales` they become reals and pass through the epilogue; those are stored in `reals`, or else
 * quantized on the grid to `bytes`. */
typedef struct pdrt_int_output {
    int64_t columns;
    const int32_t *bias;
    const int32_t *levels;
    const int32_t *multipliers;
    const int8_t *shifts;
    const float *scales;
    const pdrt_epilogue *epilogue;
    const float *grid_scale;
    const int32_t *grid_levels;
    int8_t *bytes;
    float *reals;
} pdrt_int_output;

/* Each array has the constants of a row's `width` vectors, over and over. */
typedef struct pdrt_int_strip {
    pdrt_words bias[PDRT_STRIP];
    pdrt_words multipliers[PDRT_STRIP];
    pdrt_words addends[PDRT_STRIP];
    pdrt_words shifts[PDRT_STRIP];
    pdrt_vector scales[PDRT_STRIP];
    pdrt_vector real_bias[PDRT_STRIP];
    const pdrt_int_output *output;
    int64_t column;
    int64_t count; /* of columns */
    int64_t width;
} pdrt_int_strip;

/* The vectors in a row of sums, for the first strip of so many columns: 1, 2 or 4. */
PDRT_INLINE int64_t pdrt_strip_width(int64_t columns) {
    return columns > PDRT_BYTES / 2 ? PDRT_STRIP : columns > PDRT_LANES ? 2 : 1;
}

#define pdrt_int_strip_start PDRT_ISA_NAME(pdrt_int_strip_start)
void pdrt_int_strip_start(pdrt_int_strip *strip, const pdrt_int_output *output, int64_t column,
                          int64_t count);

/* `sums` has the strip's `width` vectors for each row, with the bias in them. It is overwritten,
 * up to the next multiple of PDRT_STRIP vectors. */
#define pdrt_int_finish PDRT_ISA_NAME(pdrt_int_finish)
void pdrt_int_finish(const pdrt_int_strip *strip, pdrt_span rows, int32_t *sums);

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

PDRT_INLINE pdrt_bytes pdrt_bytes_clamp(const pdrt_words words[PDRT_STRIP], pdrt_bytes low,
                                        pdrt_bytes high) {
    const pdrt_bytes bytes = pdrt_bytes_narrow(words[0], words[1], words[2], words[3]);
    return pdrt_bytes_lower(pdrt_bytes_raise(bytes, low), high);
}

PDRT_ISA_END

#endif
