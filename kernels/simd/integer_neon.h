/* The integer vectors of NEON. Include integer_vector.h, which describes them.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INTEGER_NEON_H
#define PDRT_INTEGER_NEON_H
#if defined(PDRT_ISA_NEON)

#define PDRT_WEIGHT_OFFSET 0

typedef int32x4_t pdrt_words;
typedef int8x16_t pdrt_bytes;

PDRT_INLINE pdrt_words pdrt_words_splat(int32_t value) {
    return vdupq_n_s32(value);
}

PDRT_INLINE pdrt_words pdrt_words_add(pdrt_words a, pdrt_words b) {
    return vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)));
}

PDRT_INLINE pdrt_words pdrt_words_scale(pdrt_words a, pdrt_words b) {
    return vmulq_s32(a, b);
}

PDRT_INLINE pdrt_words pdrt_words_shift_left(pdrt_words a, pdrt_words bits) {
    return vshlq_s32(a, bits);
}

PDRT_INLINE pdrt_words pdrt_words_shift_right(pdrt_words a, pdrt_words bits) {
    return vshlq_s32(a, vnegq_s32(bits));
}

/* The doubled product saturates only for two least integers, and `b` is never negative. */
PDRT_INLINE pdrt_words pdrt_words_high_product(pdrt_words a, pdrt_words b) {
    return vshrq_n_s32(vqdmulhq_s32(a, b), 1);
}

PDRT_INLINE pdrt_vector pdrt_words_to_floats(pdrt_words a) {
    return vcvtq_f32_s32(a);
}

PDRT_INLINE pdrt_words pdrt_words_of_floats(pdrt_vector whole) {
    return vcvtq_s32_f32(whole);
}

PDRT_INLINE pdrt_bytes pdrt_quad_splat(const void *quad) {
    return vreinterpretq_s8_s32(vdupq_n_s32(pdrt_quad_bits(quad)));
}

PDRT_INLINE pdrt_words pdrt_words_widen(const int8_t *source) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vget_low_s8(pdrt_quad_splat(source)))));
}

PDRT_INLINE pdrt_bytes pdrt_bytes_splat(int32_t value) {
    return vdupq_n_s8((int8_t)value);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_raise(pdrt_bytes a, pdrt_bytes bound) {
    return vmaxq_s8(a, bound);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_lower(pdrt_bytes a, pdrt_bytes bound) {
    return vminq_s8(a, bound);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_narrow(pdrt_words a, pdrt_words b, pdrt_words c, pdrt_words d) {
    return vqmovn_high_s16(vqmovn_s16(vqmovn_high_s32(vqmovn_s32(a), b)),
                           vqmovn_high_s32(vqmovn_s32(c), d));
}

PDRT_INLINE pdrt_bytes pdrt_weights_load(const uint8_t *source) {
    return vreinterpretq_s8_u8(veorq_u8(vld1q_u8(source), vdupq_n_u8(128)));
}

PDRT_INLINE pdrt_words pdrt_words_dot(pdrt_words sum, pdrt_bytes weights, const int8_t *quad) {
    const pdrt_bytes inputs = pdrt_quad_splat(quad);
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(sum, weights, inputs);
#else
    return vpadalq_s16(sum, vpaddq_s16(vmull_s8(vget_low_s8(weights), vget_low_s8(inputs)),
                                       vmull_high_s8(weights, inputs)));
#endif
}

PDRT_INLINE pdrt_bytes pdrt_weights_signed(pdrt_bytes weights) {
    return weights;
}

PDRT_INLINE pdrt_words pdrt_bytes_pairs(pdrt_bytes bytes, int odd, int32_t centre) {
    const int16x8_t both = vreinterpretq_s16_s8(bytes);
    const int16x8_t pairs = vshrq_n_s16(odd ? both : vshlq_n_s16(both, 8), 8);
    return vreinterpretq_s32_s16(vsubq_s16(pairs, vdupq_n_s16((int16_t)centre)));
}

/* One product of an input of up to 192 still fits 16 bits. */
PDRT_INLINE pdrt_words pdrt_words_dot_pair(pdrt_words sum, pdrt_words pairs, const void *pair) {
    return vpadalq_s16(
        sum, vmulq_s16(vreinterpretq_s16_s32(pairs), vreinterpretq_s16_s8(pdrt_quad_splat(pair))));
}

/* Weights of at most 127 leave room for any pair of bytes. */
PDRT_INLINE unsigned pdrt_quads_centre(const int8_t *source, int64_t count, int32_t centre,
                                       int8_t *target, pdrt_words *totals) {
    static const uint32_t bits[4] = {1, 2, 4, 8};
    (void)totals;
    pdrt_bytes bytes = pdrt_bytes_splat(centre);
    if (count == PDRT_LANES) {
        bytes = vld1q_s8(source);
    } else {
        pdrt_bytes part = bytes;
        memcpy(&part, source, 4 * (size_t)count);
        bytes = part;
    }
    const pdrt_bytes centred = vqsubq_s8(bytes, pdrt_bytes_splat(centre));
    const uint8x16_t wrapped = vsubq_u8(vreinterpretq_u8_s8(bytes), vdupq_n_u8((uint8_t)centre));
    const uint32x4_t narrow =
        vceqq_u32(vreinterpretq_u32_s8(centred), vreinterpretq_u32_u8(wrapped));
    vst1q_s8(target, vandq_s8(centred, vreinterpretq_s8_u32(narrow)));
    return vaddvq_u32(vbicq_u32(vld1q_u32(bits), narrow));
}

PDRT_INLINE int32_t pdrt_quads_total(pdrt_words totals) {
    return vaddvq_s32(totals);
}

#endif
#endif
