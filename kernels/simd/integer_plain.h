/* The integer vectors in plain C. Include integer_vector.h, which describes them.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INTEGER_PLAIN_H
#define PDRT_INTEGER_PLAIN_H
#if !defined(PDRT_ISA_AVX512) && !defined(PDRT_ISA_AVX2) && !defined(PDRT_ISA_NEON)

#define PDRT_WEIGHT_OFFSET 0

typedef struct pdrt_words {
    int32_t lanes[PDRT_LANES];
} pdrt_words;

typedef struct pdrt_bytes {
    int8_t lanes[PDRT_BYTES];
} pdrt_bytes;

/* Returns the vector whose lane `i` is the expression. */
#define PDRT_RETURN_WORDS(expression)                                                              \
    pdrt_words result;                                                                             \
    for (int64_t i = 0; i < PDRT_LANES; i++) {                                                     \
        result.lanes[i] = (int32_t)(expression);                                                   \
    }                                                                                              \
    return result
#define PDRT_RETURN_BYTES(expression)                                                              \
    pdrt_bytes result;                                                                             \
    for (int64_t i = 0; i < PDRT_BYTES; i++) {                                                     \
        result.lanes[i] = (int8_t)(expression);                                                    \
    }                                                                                              \
    return result

PDRT_INLINE pdrt_words pdrt_words_splat(int32_t value) {
    PDRT_RETURN_WORDS(value);
}

PDRT_INLINE pdrt_words pdrt_words_add(pdrt_words a, pdrt_words b) {
    PDRT_RETURN_WORDS((uint32_t)a.lanes[i] + (uint32_t)b.lanes[i]);
}

PDRT_INLINE pdrt_words pdrt_words_scale(pdrt_words a, pdrt_words b) {
    PDRT_RETURN_WORDS(a.lanes[i] * b.lanes[i]);
}

PDRT_INLINE pdrt_words pdrt_words_shift_left(pdrt_words a, pdrt_words bits) {
    PDRT_RETURN_WORDS((uint32_t)a.lanes[i] << (bits.lanes[i] & 31));
}

PDRT_INLINE pdrt_words pdrt_words_shift_right(pdrt_words a, pdrt_words bits) {
    PDRT_RETURN_WORDS(a.lanes[i] >> bits.lanes[i]);
}

PDRT_INLINE pdrt_words pdrt_words_high_product(pdrt_words a, pdrt_words b) {
    PDRT_RETURN_WORDS((int64_t)a.lanes[i] * b.lanes[i] >> 32);
}

PDRT_INLINE pdrt_vector pdrt_words_to_floats(pdrt_words a) {
    PDRT_RETURN_LANES((float)a.lanes[i]);
}

PDRT_INLINE pdrt_words pdrt_words_of_floats(pdrt_vector whole) {
    PDRT_RETURN_WORDS(PDRT_LANE(whole, i));
}

PDRT_INLINE pdrt_words pdrt_words_widen(const int8_t *source) {
    PDRT_RETURN_WORDS(source[i]);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_splat(int32_t value) {
    PDRT_RETURN_BYTES(value);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_raise(pdrt_bytes a, pdrt_bytes bound) {
    PDRT_RETURN_BYTES(a.lanes[i] < bound.lanes[i] ? bound.lanes[i] : a.lanes[i]);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_lower(pdrt_bytes a, pdrt_bytes bound) {
    PDRT_RETURN_BYTES(a.lanes[i] > bound.lanes[i] ? bound.lanes[i] : a.lanes[i]);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_narrow(pdrt_words a, pdrt_words b, pdrt_words c, pdrt_words d) {
    const pdrt_words parts[4] = {a, b, c, d};
    int32_t words[PDRT_BYTES];
    memcpy(words, parts, sizeof words);
    PDRT_RETURN_BYTES(words[i] < INT8_MIN ? INT8_MIN : words[i] > INT8_MAX ? INT8_MAX : words[i]);
}

PDRT_INLINE pdrt_bytes pdrt_weights_load(const uint8_t *source) {
    PDRT_RETURN_BYTES(source[i] - 128);
}

PDRT_INLINE pdrt_bytes pdrt_weights_signed(pdrt_bytes weights) {
    return weights;
}

#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

/* Compilers do not find these forms by themselves. */
typedef int16_t pdrt_halves __attribute__((vector_size(PDRT_BYTES)));
typedef uint16_t pdrt_half_bits __attribute__((vector_size(PDRT_BYTES)));
typedef int32_t pdrt_wholes __attribute__((vector_size(PDRT_BYTES)));
typedef uint32_t pdrt_whole_bits __attribute__((vector_size(PDRT_BYTES)));

PDRT_INLINE pdrt_halves pdrt_halves_load(const void *source) {
    pdrt_halves halves;
    memcpy(&halves, source, sizeof halves);
    return halves;
}

PDRT_INLINE pdrt_halves pdrt_halves_splat(const void *quad) {
    return (pdrt_halves)((pdrt_wholes){0} + pdrt_quad_bits(quad));
}

PDRT_INLINE pdrt_halves pdrt_halves_pick(pdrt_halves both, int odd) {
    return (odd ? both : (pdrt_halves)((pdrt_half_bits)both << 8)) >> 8;
}

PDRT_INLINE pdrt_words pdrt_words_add_halves(pdrt_words sum, pdrt_halves halves) {
    const pdrt_wholes lows = (pdrt_wholes)((pdrt_whole_bits)halves << 16) >> 16;
    const pdrt_whole_bits total = (pdrt_whole_bits)pdrt_halves_load(&sum) +
                                  (pdrt_whole_bits)(lows + ((pdrt_wholes)halves >> 16));
    memcpy(&sum, &total, sizeof sum);
    return sum;
}

PDRT_INLINE pdrt_words pdrt_words_dot(pdrt_words sum, pdrt_bytes weights, const int8_t *quad) {
    const pdrt_halves w = pdrt_halves_load(&weights);
    const pdrt_halves x = pdrt_halves_splat(quad);
    return pdrt_words_add_halves(sum, pdrt_halves_pick(w, 0) * pdrt_halves_pick(x, 0) +
                                          pdrt_halves_pick(w, 1) * pdrt_halves_pick(x, 1));
}

PDRT_INLINE pdrt_words pdrt_bytes_pairs(pdrt_bytes bytes, int odd, int32_t centre) {
    const pdrt_halves halves = pdrt_halves_pick(pdrt_halves_load(&bytes), odd) - (int16_t)centre;
    pdrt_words pairs;
    memcpy(&pairs, &halves, sizeof pairs);
    return pairs;
}

/* One product of an input of up to 192 still fits 16 bits. */
PDRT_INLINE pdrt_words pdrt_words_dot_pair(pdrt_words sum, pdrt_words pairs, const void *pair) {
    return pdrt_words_add_halves(sum, pdrt_halves_load(&pairs) * pdrt_halves_splat(pair));
}

#else

PDRT_INLINE pdrt_words pdrt_words_dot(pdrt_words sum, pdrt_bytes weights, const int8_t *quad) {
    const int8_t *w = weights.lanes;
    PDRT_RETURN_WORDS((uint32_t)sum.lanes[i] +
                      (uint32_t)(w[4 * i] * quad[0] + w[4 * i + 1] * quad[1] +
                                 w[4 * i + 2] * quad[2] + w[4 * i + 3] * quad[3]));
}

PDRT_INLINE pdrt_words pdrt_bytes_pairs(pdrt_bytes bytes, int odd, int32_t centre) {
    int16_t halves[PDRT_BYTES / 2];
    for (int64_t i = 0; i < PDRT_BYTES / 2; i++) {
        halves[i] = (int16_t)(bytes.lanes[2 * i + odd] - centre);
    }
    PDRT_RETURN_WORDS(pdrt_quad_bits(&halves[2 * i]));
}

PDRT_INLINE pdrt_words pdrt_words_dot_pair(pdrt_words sum, pdrt_words pairs, const void *pair) {
    int16_t w[PDRT_BYTES / 2];
    int16_t x[2];
    memcpy(w, &pairs, sizeof w);
    memcpy(x, pair, sizeof x);
    PDRT_RETURN_WORDS((uint32_t)sum.lanes[i] + (uint32_t)(w[2 * i] * x[0] + w[2 * i + 1] * x[1]));
}

#endif

/* Weights of at most 127 leave room for any pair of bytes. */
PDRT_INLINE unsigned pdrt_quads_centre(const int8_t *source, int64_t count, int32_t centre,
                                       int8_t *target, pdrt_words *totals) {
    (void)totals;
    unsigned wide = 0;
    for (int64_t quad = 0; quad < count; quad++) {
        unsigned excess = 0;
        for (int64_t i = 4 * quad; i < 4 * quad + 4; i++) {
            excess |= (unsigned)(source[i] - centre - INT8_MIN) >> 8;
            target[i] = (int8_t)(source[i] - centre);
        }
        if (excess) {
            memset(target + 4 * quad, 0, 4);
            wide |= 1U << quad;
        }
    }
    return wide;
}

PDRT_INLINE int32_t pdrt_quads_total(pdrt_words totals) {
    return totals.lanes[0];
}

#endif
#endif
