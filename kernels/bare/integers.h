/* What the int8 kernels of firmware share: the DSP instructions, and requantisation.
 *
 * A filter's sum becomes clamp(zero + ((sum * multiplier + 2^(31 + shift)) >> (32 + shift))). The
 * high word of the product and a rounding shift give exactly that. If the layer's output is of
 * floats, the multipliers are floats that scale the sums, and the shifts are not read.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INTEGERS_H
#define PDRT_INTEGERS_H

#include "kernels/bare/layer.h"

#include <string.h>

#if defined(PDRT_HAS_HELIUM)
#include <arm_mve.h>
#elif defined(PDRT_HAS_DSP)
#include <arm_acle.h>
#endif

/* The positions in a layer's `levels`. */
enum { PDRT_INPUT_ZERO, PDRT_OUTPUT_ZERO, PDRT_LOWEST, PDRT_HIGHEST };

PDRT_INLINE int32_t pdrt_load_word(const void *source) {
    int32_t word;
    memcpy(&word, source, sizeof word);
    return word;
}

#if defined(PDRT_HAS_DSP)
/* Bytes 1 and 3 of a word, each widened and added to a half of `addend`. GCC does not fold the
 * rotation into its intrinsics. */
PDRT_INLINE int32_t pdrt_add_odd_bytes(int32_t addend, int32_t word) {
    __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(word) : "r"(addend), "r"(word));
    return word;
}

PDRT_INLINE int32_t pdrt_odd_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}
#endif

/* What is added before the shift: the rounding, and the output's zero. */
PDRT_INLINE int32_t pdrt_rounding(int32_t zero, int32_t shift) {
    return (2 * zero + 1) * (INT32_C(1) << (shift - 1));
}

/* It clamps only to the range of a byte. pdrt_clamp_levels does the rest. */
PDRT_INLINE int8_t pdrt_requantize(int32_t sum, int32_t multiplier, int32_t rounding,
                                   int32_t shift) {
    const int32_t level = ((int32_t)((int64_t)sum * multiplier >> 32) + rounding) >> shift;
#if defined(PDRT_HAS_DSP)
    int32_t saturated;
    __asm__("ssat %0, #8, %1" : "=r"(saturated) : "r"(level));
    return (int8_t)saturated;
#else
    return (int8_t)(level < INT8_MIN ? INT8_MIN : level > INT8_MAX ? INT8_MAX : level);
#endif
}

/* Calibration puts the zero of a rectified tensor at -128, so there is mostly nothing to do. */
PDRT_INLINE void pdrt_clamp_levels(const int32_t *levels, int8_t *values, ptrdiff_t count) {
    const int8_t low = (int8_t)levels[PDRT_LOWEST];
    const int8_t high = (int8_t)levels[PDRT_HIGHEST];
    if (low == INT8_MIN && high == INT8_MAX) {
        return;
    }
    ptrdiff_t index = 0;
#if defined(PDRT_HAS_HELIUM)
    for (; index + 16 <= count; index += 16) {
        const int8x16_t raised = vmaxq_s8(vldrbq_s8(values + index), vdupq_n_s8(low));
        vstrbq_s8(values + index, vminq_s8(raised, vdupq_n_s8(high)));
    }
#elif defined(PDRT_HAS_DSP)
    const uint32_t lows = (uint8_t)low * 0x01010101U;
    const uint32_t highs = (uint8_t)high * 0x01010101U;
    for (; index + 4 <= count; index += 4) {
        int32_t word = pdrt_load_word(values + index);
        int32_t difference;
        __asm__("ssub8 %1, %0, %2\n\tsel %0, %0, %2\n\tssub8 %1, %0, %3\n\tsel %0, %3, %0"
                : "+&r"(word), "=&r"(difference)
                : "r"(lows), "r"(highs)
                : "cc");
        memcpy(values + index, &word, sizeof word);
    }
#endif
    for (; index < count; index++) {
        values[index] = (int8_t)(values[index] < low    ? low
                                 : values[index] > high ? high
                                                        : values[index]);
    }
}

#endif
