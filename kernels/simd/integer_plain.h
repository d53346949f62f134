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

PDRT_INLINE pdrt_words pdrt_words_dot_wide(pdrt_words sum, pdrt_bytes weights,
                                           const int16_t *quad) {
    const int8_t *w = weights.lanes;
    PDRT_RETURN_WORDS((uint32_t)sum.lanes[i] +
                      (uint32_t)(w[4 * i] * quad[0] + w[4 * i + 1] * quad[1] +
                                 w[4 * i + 2] * quad[2] + w[4 * i + 3] * quad[3]));
}

/* Compilers do not find this form by themselves. Each word splits into its even and its odd bytes,
 * in halves that are multiplied and then added, whichever end of it comes first in memory. */
PDRT_INLINE pdrt_words pdrt_words_dot(pdrt_words sum, pdrt_bytes weights, const int8_t *quad) {
#if defined(__GNUC__)
    typedef int16_t halves __attribute__((vector_size(PDRT_BYTES)));
    typedef uint16_t bits16 __attribute__((vector_size(PDRT_BYTES)));
    typedef int32_t words __attribute__((vector_size(PDRT_BYTES)));
    typedef uint32_t bits32 __attribute__((vector_size(PDRT_BYTES)));
    const bits16 x = (bits16)((words){0} + pdrt_quad_bits(quad));
    bits16 w;
    bits32 total;
    memcpy(&w, &weights, sizeof w);
    memcpy(&total, &sum, sizeof total);
    const bits32 pairs = (bits32)(((halves)(w << 8) >> 8) * ((halves)(x << 8) >> 8) +
                                  ((halves)w >> 8) * ((halves)x >> 8));
    total += (bits32)(((words)(pairs << 16) >> 16) + ((words)pairs >> 16));
    memcpy(&sum, &total, sizeof sum);
    return sum;
#else
    return pdrt_words_dot_wide(sum, weights, (const int16_t[]){quad[0], quad[1], quad[2], quad[3]});
#endif
}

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
