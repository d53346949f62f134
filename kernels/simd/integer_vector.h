/* A thin layer over the integer vectors of AVX-512, AVX2, NEON and plain C.
 *
 * `pdrt_words` has PDRT_LANES of 32 bits, and `pdrt_bytes` four times as many of 8, which form a
 * quad for each word. Sums wrap around. The functions that end in `_first` touch only the first
 * `count` items of memory, from 1 to a full vector. Every instruction set gives the same bits for:
 *
 *     words_scale(a, b)         a * b, for an `a` of 16 bits and a `b` from 0 to below 2^15
 *     words_high_product(a, b)  (a * b) >> 32
 *     bytes_narrow(a, b, c, d)  the four in order, each word saturated to a byte
 *
 * The rest serves products of quads. A weight w is stored as the unsigned byte w + 128, and
 * weights_load gives w + PDRT_WEIGHT_OFFSET. A quad of inputs is narrow if each fits a signed byte
 * and each of its two pairs sums to at most 128 in magnitude. Then no pair of products can pass
 * 16 bits, where x86 would saturate it.
 *
 *     words_dot(sum, weights, quad)  adds each word's quad of weights times a narrow quad
 *     quads_centre(source, count, centre, target, totals)
 *         stores a full vector: `count` quads less `centre`, with zeros for those that are not
 *         narrow. It returns a bit for each of those. If PDRT_WEIGHT_OFFSET is not 0, it adds all
 *         the bytes that it stores into the lanes of `totals`, each raised by 128.
 *
 * Any other quad is multiplied as two pairs of 16 bits: its even bytes, and its odd ones.
 *
 *     weights_signed(weights)            takes PDRT_WEIGHT_OFFSET off again
 *     bytes_pairs(bytes, odd, centre)    one pair of each quad, less `centre`
 *     words_dot_pair(sum, pairs, pair)   adds each word's pair of weights times one of inputs
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INTEGER_VECTOR_H
#define PDRT_INTEGER_VECTOR_H

#include "kernels/simd/vector.h"

#define PDRT_BYTES (INT64_C(4) * PDRT_LANES)

PDRT_ISA_BEGIN

PDRT_INLINE int32_t pdrt_quad_bits(const void *quad) {
    int32_t bits;
    memcpy(&bits, quad, sizeof bits);
    return bits;
}

PDRT_ISA_END

#if defined(PDRT_ISA_AVX512) || defined(PDRT_ISA_AVX2)
#include "kernels/simd/integer_x86.h"
#elif defined(PDRT_ISA_NEON)
#include "kernels/simd/integer_neon.h"
#else
#include "kernels/simd/integer_plain.h"
#endif

PDRT_ISA_BEGIN

#if !defined(PDRT_ISA_AVX512)

/* Less than a vector, in pieces of fixed sizes, each of which is one move. */
static inline void pdrt_copy_part(void *target, const void *source, int64_t bytes) {
    int64_t done = 0;
    PDRT_UNROLL
    for (int step = 0; step <= 6; step++) {
        const int64_t piece = 64 >> step;
        if (piece < PDRT_BYTES && (bytes & piece)) {
            memcpy((char *)target + done, (const char *)source + done, (size_t)piece);
            done += piece;
        }
    }
}

PDRT_INLINE pdrt_bytes pdrt_bytes_load_first(const int8_t *source, int64_t count) {
    pdrt_bytes value = pdrt_bytes_splat(0);
    if (count == PDRT_BYTES) {
        memcpy(&value, source, sizeof value);
        return value;
    }
    pdrt_bytes part = value;
    pdrt_copy_part(&part, source, count);
    return part;
}

PDRT_INLINE void pdrt_bytes_store_first(int8_t *target, pdrt_bytes value, int64_t count) {
    if (count == PDRT_BYTES) {
        memcpy(target, &value, sizeof value);
    } else if (count == PDRT_BYTES / 2) {
        memcpy(target, &value, sizeof value / 2);
    } else {
        const pdrt_bytes part = value;
        pdrt_copy_part(target, &part, count);
    }
}

PDRT_INLINE pdrt_words pdrt_words_load_first(const int32_t *source, int64_t count) {
    const pdrt_bytes bytes = pdrt_bytes_load_first((const int8_t *)source, 4 * count);
    pdrt_words value;
    memcpy(&value, &bytes, sizeof value);
    return value;
}

PDRT_INLINE pdrt_words pdrt_words_widen_first(const int8_t *source, int64_t count) {
    if (count == PDRT_LANES) {
        return pdrt_words_widen(source);
    }
    int8_t part[PDRT_BYTES] = {0};
    pdrt_copy_part(part, source, count);
    return pdrt_words_widen(part);
}

#endif

PDRT_INLINE pdrt_words pdrt_words_load(const int32_t *source) {
    return pdrt_words_load_first(source, PDRT_LANES);
}

PDRT_INLINE void pdrt_words_store(int32_t *target, pdrt_words value) {
    memcpy(target, &value, sizeof value);
}

PDRT_ISA_END

#endif
