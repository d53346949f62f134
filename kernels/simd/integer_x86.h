/* The integer vectors of AVX-512 and AVX2. Include integer_vector.h, which describes them.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INTEGER_X86_H
#define PDRT_INTEGER_X86_H
#if defined(PDRT_ISA_AVX512) || defined(PDRT_ISA_AVX2)

#define PDRT_WEIGHT_OFFSET 128

PDRT_ISA_BEGIN

#if defined(PDRT_ISA_AVX512)
#define PDRT_X86(name) _mm512_##name
typedef __m512i pdrt_words;
#else
#define PDRT_X86(name) _mm256_##name
typedef __m256i pdrt_words;
#endif
typedef pdrt_words pdrt_bytes;

PDRT_INLINE pdrt_words pdrt_words_splat(int32_t value) {
    return PDRT_X86(set1_epi32)(value);
}

PDRT_INLINE pdrt_words pdrt_words_add(pdrt_words a, pdrt_words b) {
    return PDRT_X86(add_epi32)(a, b);
}

PDRT_INLINE pdrt_words pdrt_words_scale(pdrt_words a, pdrt_words b) {
    return PDRT_X86(madd_epi16)(a, b);
}

PDRT_INLINE pdrt_words pdrt_words_shift_left(pdrt_words a, pdrt_words bits) {
    return PDRT_X86(sllv_epi32)(a, bits);
}

PDRT_INLINE pdrt_words pdrt_words_shift_right(pdrt_words a, pdrt_words bits) {
    return PDRT_X86(srav_epi32)(a, bits);
}

PDRT_INLINE pdrt_vector pdrt_words_to_floats(pdrt_words a) {
    return PDRT_X86(cvtepi32_ps)(a);
}

PDRT_INLINE pdrt_words pdrt_words_of_floats(pdrt_vector whole) {
    return PDRT_X86(cvttps_epi32)(whole);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_splat(int32_t value) {
    return PDRT_X86(set1_epi8)((char)value);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_raise(pdrt_bytes a, pdrt_bytes bound) {
    return PDRT_X86(max_epi8)(a, bound);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_lower(pdrt_bytes a, pdrt_bytes bound) {
    return PDRT_X86(min_epi8)(a, bound);
}

PDRT_INLINE pdrt_bytes pdrt_weights_load(const uint8_t *source) {
    pdrt_bytes weights;
    memcpy(&weights, source, sizeof weights);
    return weights;
}

PDRT_INLINE pdrt_words pdrt_words_dot(pdrt_words sum, pdrt_bytes weights, const int8_t *quad) {
    const pdrt_words pairs =
        PDRT_X86(maddubs_epi16)(weights, pdrt_words_splat(pdrt_quad_bits(quad)));
    sum = pdrt_words_add(sum, PDRT_X86(madd_epi16)(pairs, PDRT_X86(set1_epi16)(1)));
    /* Compilers would otherwise do all the products first, and run out of registers. */
    __asm__("" : "+v"(sum));
    return sum;
}

PDRT_INLINE pdrt_bytes pdrt_weights_signed(pdrt_bytes weights) {
    return weights ^ pdrt_bytes_splat(INT8_MIN);
}

PDRT_INLINE pdrt_words pdrt_bytes_pairs(pdrt_bytes bytes, int odd, int32_t centre) {
    const pdrt_words pairs = PDRT_X86(srai_epi16)(odd ? bytes : PDRT_X86(slli_epi16)(bytes, 8), 8);
    return PDRT_X86(sub_epi16)(pairs, PDRT_X86(set1_epi16)((int16_t)centre));
}

PDRT_INLINE pdrt_words pdrt_words_dot_pair(pdrt_words sum, pdrt_words pairs, const void *pair) {
    sum = pdrt_words_add(sum, PDRT_X86(madd_epi16)(pairs, pdrt_words_splat(pdrt_quad_bits(pair))));
    __asm__("" : "+v"(sum));
    return sum;
}

/* Clang would move half of the intrinsic out of a loop, and then multiply in 64 bits. */
PDRT_INLINE pdrt_words pdrt_even_products(pdrt_words a, pdrt_words b) {
    pdrt_words products;
    __asm__("vpmuldq %2, %1, %0" : "=v"(products) : "v"(a), "v"(b));
    return products;
}

/* Packing works within 128 bits, so the quads come out shuffled. */
PDRT_INLINE pdrt_bytes pdrt_pack_words(pdrt_words a, pdrt_words b, pdrt_words c, pdrt_words d) {
    return PDRT_X86(packs_epi16)(PDRT_X86(packs_epi32)(a, b), PDRT_X86(packs_epi32)(c, d));
}

PDRT_INLINE pdrt_words pdrt_pair_magnitudes(pdrt_bytes bytes) {
    return PDRT_X86(abs_epi16)(PDRT_X86(maddubs_epi16)(pdrt_bytes_splat(1), bytes));
}

PDRT_INLINE pdrt_words pdrt_raised_sums(pdrt_bytes bytes) {
    return PDRT_X86(sad_epu8)(bytes ^ pdrt_bytes_splat(INT8_MIN), pdrt_words_splat(0));
}

PDRT_INLINE int32_t pdrt_total_of_halves(__m256i totals) {
    const __m128i half =
        _mm_add_epi32(_mm256_castsi256_si128(totals), _mm256_extracti128_si256(totals, 1));
    return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_unpackhi_epi64(half, half)));
}

#if defined(PDRT_ISA_AVX512)

PDRT_INLINE __mmask64 pdrt_first_bytes(int64_t count) {
    return ~UINT64_C(0) >> (64 - count);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_load_first(const int8_t *source, int64_t count) {
    return _mm512_maskz_loadu_epi8(pdrt_first_bytes(count), source);
}

PDRT_INLINE void pdrt_bytes_store_first(int8_t *target, pdrt_bytes value, int64_t count) {
    _mm512_mask_storeu_epi8(target, pdrt_first_bytes(count), value);
}

PDRT_INLINE pdrt_words pdrt_words_load_first(const int32_t *source, int64_t count) {
    return _mm512_maskz_loadu_epi32((__mmask16)pdrt_first_bytes(count), source);
}

PDRT_INLINE pdrt_words pdrt_words_widen_first(const int8_t *source, int64_t count) {
    return _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8((__mmask16)pdrt_first_bytes(count), source));
}

PDRT_INLINE pdrt_words pdrt_words_high_product(pdrt_words a, pdrt_words b) {
    const __m512i highs =
        _mm512_setr_epi32(1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31);
    const __m512i odds = pdrt_even_products(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(b, 32));
    return _mm512_permutex2var_epi32(pdrt_even_products(a, b), highs, odds);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_narrow(pdrt_words a, pdrt_words b, pdrt_words c, pdrt_words d) {
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
        pdrt_pack_words(a, b, c, d));
}

PDRT_INLINE unsigned pdrt_quads_centre(const int8_t *source, int64_t count, int32_t centre,
                                       int8_t *target, pdrt_words *totals) {
    const __mmask16 first = (__mmask16)pdrt_first_bytes(count);
    const __m512i bytes = _mm512_maskz_loadu_epi32(first, source);
    const __m512i centred = _mm512_sub_epi8(bytes, pdrt_bytes_splat(centre));
    const __m512i excess = (centred ^ _mm512_subs_epi8(bytes, pdrt_bytes_splat(centre))) |
                           _mm512_subs_epu16(pdrt_pair_magnitudes(centred), _mm512_set1_epi16(128));
    const __mmask16 wide = _mm512_mask_test_epi32_mask(first, excess, excess);
    const __m512i narrow = _mm512_maskz_mov_epi32((__mmask16)(first ^ wide), centred);
    _mm512_storeu_si512(target, narrow);
    *totals = pdrt_words_add(*totals, pdrt_raised_sums(narrow));
    return wide;
}

PDRT_INLINE int32_t pdrt_quads_total(pdrt_words totals) {
    return pdrt_total_of_halves(
        _mm256_add_epi32(_mm512_castsi512_si256(totals), _mm512_extracti64x4_epi64(totals, 1)));
}

#else

PDRT_INLINE pdrt_words pdrt_words_widen(const int8_t *source) {
    return _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)source));
}

PDRT_INLINE pdrt_words pdrt_words_high_product(pdrt_words a, pdrt_words b) {
    const __m256i odds = pdrt_even_products(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    return _mm256_blend_epi32(_mm256_srli_epi64(pdrt_even_products(a, b), 32), odds, 0xaa);
}

PDRT_INLINE pdrt_bytes pdrt_bytes_narrow(pdrt_words a, pdrt_words b, pdrt_words c, pdrt_words d) {
    return _mm256_permutevar8x32_epi32(pdrt_pack_words(a, b, c, d),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

PDRT_INLINE unsigned pdrt_quads_centre(const int8_t *source, int64_t count, int32_t centre,
                                       int8_t *target, pdrt_words *totals) {
    const __m256i first = pdrt_vector_mask(count);
    const __m256i bytes = count == PDRT_LANES ? _mm256_loadu_si256((const void *)source)
                                              : _mm256_maskload_epi32((const void *)source, first);
    const __m256i centred = _mm256_sub_epi8(bytes, pdrt_bytes_splat(centre));
    const __m256i excess = (centred ^ _mm256_subs_epi8(bytes, pdrt_bytes_splat(centre))) |
                           _mm256_subs_epu16(pdrt_pair_magnitudes(centred), _mm256_set1_epi16(128));
    const __m256i fitting = _mm256_cmpeq_epi32(excess, _mm256_setzero_si256());
    const __m256i narrow = centred & fitting & first;
    _mm256_storeu_si256((void *)target, narrow);
    *totals = pdrt_words_add(*totals, pdrt_raised_sums(narrow));
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_andnot_si256(fitting, first)));
}

PDRT_INLINE int32_t pdrt_quads_total(pdrt_words totals) {
    return pdrt_total_of_halves(totals);
}

#endif

PDRT_ISA_END

#endif
#endif
