/* A thin layer over the float vectors of AVX-512, AVX2, NEON and plain C.
 *
 * Nothing need be aligned. The functions that end in `_first` touch only the first `count` floats
 * of memory, from 1 to PDRT_LANES; the other lanes load as zero. `raise` and `lower` are the
 * maximum and the minimum of a value and a bound, and keep a NaN in the value.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_VECTOR_H
#define PDRT_VECTOR_H

#include "kernels/simd/isa.h"
#include "kernels/simd/scalar_math.h"

#include <stdint.h>
#include <string.h>

#if defined(PDRT_ISA_AVX512) || defined(PDRT_ISA_AVX2)
#include <immintrin.h>
#elif defined(PDRT_ISA_NEON)
#include <arm_neon.h>
#endif

/* Goes before a loop of at most 32 rounds, whose count is a constant once it is inlined. */
#if defined(__clang__) && !defined(PDRT_IS_SANITIZED)
#define PDRT_UNROLL PDRT_PRAGMA(clang loop unroll(full))
#define PDRT_NO_UNROLL PDRT_PRAGMA(clang loop unroll(disable))
#elif defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(PDRT_IS_SANITIZED)
#define PDRT_UNROLL PDRT_PRAGMA(GCC unroll 32)
#define PDRT_NO_UNROLL PDRT_PRAGMA(GCC unroll 1)
#else
#define PDRT_UNROLL
#define PDRT_NO_UNROLL
#endif

/* Asks for a cache line in the first level, or in the second. */
#if defined(__GNUC__)
#define PDRT_PREFETCH(address) __builtin_prefetch(address, 0, 3)
#define PDRT_PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2)
#else
#define PDRT_PREFETCH(address) ((void)(address))
#define PDRT_PREFETCH_FAR(address) ((void)(address))
#endif

/* Stops the compiler from loading early, which costs registers and gains nothing on x86. */
#if defined(__GNUC__) && defined(__x86_64__)
#define PDRT_KEEP_ORDER() __asm__ volatile("" ::: "memory")
#else
#define PDRT_KEEP_ORDER() ((void)0)
#endif

PDRT_ISA_BEGIN

#if defined(PDRT_ISA_AVX512)

#define PDRT_LANES 16
#define PDRT_REGISTERS 32
typedef __m512 pdrt_vector;

PDRT_INLINE pdrt_vector pdrt_vector_splat(float value) {
    return _mm512_set1_ps(value);
}

PDRT_INLINE pdrt_vector pdrt_vector_load_first(const float *source, int64_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), source);
}

PDRT_INLINE void pdrt_vector_store_first(float *target, pdrt_vector value, int64_t count) {
    _mm512_mask_storeu_ps(target, (__mmask16)((1u << count) - 1), value);
}

/* a * b + c */
PDRT_INLINE pdrt_vector pdrt_vector_fma(pdrt_vector a, pdrt_vector b, pdrt_vector c) {
    return _mm512_fmadd_ps(a, b, c);
}

PDRT_INLINE pdrt_vector pdrt_vector_raise(pdrt_vector value, pdrt_vector bound) {
    return _mm512_max_ps(bound, value);
}

PDRT_INLINE pdrt_vector pdrt_vector_lower(pdrt_vector value, pdrt_vector bound) {
    return _mm512_min_ps(bound, value);
}

/* 2^n, from the sum of PDRT_ROUNDER and an n from -126 to 127. */
PDRT_INLINE pdrt_vector pdrt_vector_power_of_two(pdrt_vector shifted) {
    const __m512i biased = _mm512_add_epi32(_mm512_castps_si512(shifted), _mm512_set1_epi32(127));
    return _mm512_castsi512_ps(_mm512_slli_epi32(biased, 23));
}

PDRT_INLINE float pdrt_vector_total(pdrt_vector value) {
    return _mm512_reduce_add_ps(value);
}

/* Unspecified if a lane is a NaN. */
PDRT_INLINE float pdrt_vector_largest(pdrt_vector value) {
    return _mm512_reduce_max_ps(value);
}

#elif defined(PDRT_ISA_AVX2)

#define PDRT_LANES 8
#define PDRT_REGISTERS 16
typedef __m256 pdrt_vector;

PDRT_INLINE pdrt_vector pdrt_vector_splat(float value) {
    return _mm256_set1_ps(value);
}

PDRT_INLINE __m256i pdrt_vector_mask(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

PDRT_INLINE pdrt_vector pdrt_vector_load_first(const float *source, int64_t count) {
    return count == PDRT_LANES ? _mm256_loadu_ps(source)
                               : _mm256_maskload_ps(source, pdrt_vector_mask(count));
}

/* In pieces, since a masked store is microcoded on AMD's cores. */
PDRT_INLINE void pdrt_vector_store_first(float *target, pdrt_vector value, int64_t count) {
    if (count == PDRT_LANES) {
        _mm256_storeu_ps(target, value);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        _mm_storeu_ps(target, rest);
        rest = _mm256_extractf128_ps(value, 1);
    }
    if (count & 2) {
        memcpy(target + (count & 4), &rest, 2 * sizeof(float));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1) {
        _mm_store_ss(target + (count & 6), rest);
    }
}

PDRT_INLINE pdrt_vector pdrt_vector_fma(pdrt_vector a, pdrt_vector b, pdrt_vector c) {
    return _mm256_fmadd_ps(a, b, c);
}

PDRT_INLINE pdrt_vector pdrt_vector_raise(pdrt_vector value, pdrt_vector bound) {
    return _mm256_max_ps(bound, value);
}

PDRT_INLINE pdrt_vector pdrt_vector_lower(pdrt_vector value, pdrt_vector bound) {
    return _mm256_min_ps(bound, value);
}

PDRT_INLINE pdrt_vector pdrt_vector_power_of_two(pdrt_vector shifted) {
    const __m256i biased = _mm256_add_epi32(_mm256_castps_si256(shifted), _mm256_set1_epi32(127));
    return _mm256_castsi256_ps(_mm256_slli_epi32(biased, 23));
}

PDRT_INLINE float pdrt_vector_total(pdrt_vector value) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

PDRT_INLINE float pdrt_vector_largest(pdrt_vector value) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

#else

/* Tests widen the plain vectors, to try the tiles of instruction sets that their CPU lacks. */
#if !defined(PDRT_LANES)
#define PDRT_LANES 4
#endif
#if defined(PDRT_ISA_NEON)
typedef float32x4_t pdrt_vector;
#define PDRT_LANE(vector, index) (vector)[index]
#elif defined(__GNUC__)
typedef float pdrt_vector __attribute__((vector_size(PDRT_LANES * 4)));
#define PDRT_LANE(vector, index) (vector)[index]
#else
typedef struct pdrt_vector {
    float lanes[PDRT_LANES];
} pdrt_vector;
#define PDRT_LANE(vector, index) (vector).lanes[index]
#endif

/* Returns the vector whose lane `i` is the expression. */
#define PDRT_RETURN_LANES(expression)                                                              \
    pdrt_vector result = {0};                                                                      \
    PDRT_UNROLL                                                                                    \
    for (int i = 0; i < PDRT_LANES; i++) {                                                         \
        PDRT_LANE(result, i) = (expression);                                                       \
    }                                                                                              \
    return result

PDRT_INLINE pdrt_vector pdrt_vector_splat(float value) {
    PDRT_RETURN_LANES(value);
}

static inline pdrt_vector pdrt_vector_gather(const float *source, int64_t count) {
    PDRT_RETURN_LANES(i < count ? source[i] : 0.0f);
}

static inline void pdrt_vector_scatter(float *target, pdrt_vector value, int64_t count) {
    for (int i = 0; i < count; i++) {
        target[i] = PDRT_LANE(value, i);
    }
}

PDRT_INLINE pdrt_vector pdrt_vector_load_first(const float *source, int64_t count) {
    if (count < PDRT_LANES) {
        return pdrt_vector_gather(source, count);
    }
    pdrt_vector value;
    memcpy(&value, source, sizeof value);
    return value;
}

PDRT_INLINE void pdrt_vector_store_first(float *target, pdrt_vector value, int64_t count) {
    if (count < PDRT_LANES) {
        pdrt_vector_scatter(target, value, count);
    } else {
        memcpy(target, &value, sizeof value);
    }
}

PDRT_INLINE pdrt_vector pdrt_vector_power_of_two(pdrt_vector shifted) {
    PDRT_RETURN_LANES(pdrt_power_of_two(pdrt_bits_of_float(PDRT_LANE(shifted, i))));
}

PDRT_INLINE float pdrt_vector_total(pdrt_vector value) {
    PDRT_UNROLL
    for (int i = PDRT_LANES - 1; i > 0; i--) {
        PDRT_LANE(value, i & (i - 1)) += PDRT_LANE(value, i);
    }
    return PDRT_LANE(value, 0);
}

PDRT_INLINE float pdrt_vector_largest(pdrt_vector value) {
    float largest = PDRT_LANE(value, 0);
    for (int i = 1; i < PDRT_LANES; i++) {
        largest = PDRT_LANE(value, i) > largest ? PDRT_LANE(value, i) : largest;
    }
    return largest;
}

#if defined(PDRT_ISA_NEON)

#define PDRT_REGISTERS 32

PDRT_INLINE pdrt_vector pdrt_vector_fma(pdrt_vector a, pdrt_vector b, pdrt_vector c) {
    return vfmaq_f32(c, a, b);
}

PDRT_INLINE pdrt_vector pdrt_vector_raise(pdrt_vector value, pdrt_vector bound) {
    return vbslq_f32(vcgtq_f32(bound, value), bound, value);
}

PDRT_INLINE pdrt_vector pdrt_vector_lower(pdrt_vector value, pdrt_vector bound) {
    return vbslq_f32(vcltq_f32(bound, value), bound, value);
}

#else

#define PDRT_REGISTERS (PDRT_LANES == 16 ? 32 : 16)

PDRT_INLINE pdrt_vector pdrt_vector_fma(pdrt_vector a, pdrt_vector b, pdrt_vector c) {
#if defined(__GNUC__)
    return a * b + c;
#else
    PDRT_RETURN_LANES(a.lanes[i] * b.lanes[i] + c.lanes[i]);
#endif
}

/* left > right ? chosen : other */
PDRT_INLINE pdrt_vector pdrt_vector_if_above(pdrt_vector left, pdrt_vector right,
                                             pdrt_vector chosen, pdrt_vector other) {
#if defined(__GNUC__)
    typedef int32_t words __attribute__((vector_size(PDRT_LANES * 4)));
    const words above = (words)(left > right);
    return (pdrt_vector)(((words)chosen & above) | ((words)other & ~above));
#else
    PDRT_RETURN_LANES(left.lanes[i] > right.lanes[i] ? chosen.lanes[i] : other.lanes[i]);
#endif
}

PDRT_INLINE pdrt_vector pdrt_vector_raise(pdrt_vector value, pdrt_vector bound) {
    return pdrt_vector_if_above(bound, value, bound, value);
}

PDRT_INLINE pdrt_vector pdrt_vector_lower(pdrt_vector value, pdrt_vector bound) {
    return pdrt_vector_if_above(value, bound, bound, value);
}

#endif
#endif

#if defined(__GNUC__)
#define PDRT_RETURN_OPERATION(a, operation, b) return (a)operation(b)
#else
#define PDRT_RETURN_OPERATION(a, operation, b) PDRT_RETURN_LANES((a).lanes[i] operation(b).lanes[i])
#endif

PDRT_INLINE pdrt_vector pdrt_vector_add(pdrt_vector a, pdrt_vector b) {
    PDRT_RETURN_OPERATION(a, +, b);
}

PDRT_INLINE pdrt_vector pdrt_vector_subtract(pdrt_vector a, pdrt_vector b) {
    PDRT_RETURN_OPERATION(a, -, b);
}

PDRT_INLINE pdrt_vector pdrt_vector_multiply(pdrt_vector a, pdrt_vector b) {
    PDRT_RETURN_OPERATION(a, *, b);
}

PDRT_INLINE pdrt_vector pdrt_vector_divide(pdrt_vector a, pdrt_vector b) {
    PDRT_RETURN_OPERATION(a, /, b);
}

PDRT_INLINE pdrt_vector pdrt_vector_sqrt(pdrt_vector value) {
#if defined(PDRT_ISA_AVX512)
    return _mm512_sqrt_ps(value);
#elif defined(PDRT_ISA_AVX2)
    return _mm256_sqrt_ps(value);
#elif defined(PDRT_ISA_NEON)
    return vsqrtq_f32(value);
#else
    PDRT_RETURN_LANES(sqrtf(PDRT_LANE(value, i)));
#endif
}

/* The even lanes of `a`, then those of `b`. */
PDRT_INLINE pdrt_vector pdrt_vector_evens(pdrt_vector a, pdrt_vector b) {
#if defined(PDRT_ISA_AVX512)
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30), b);
#elif defined(PDRT_ISA_AVX2)
    const __m256d pairs = _mm256_castps_pd(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
    return _mm256_castpd_ps(_mm256_permute4x64_pd(pairs, _MM_SHUFFLE(3, 1, 2, 0)));
#else
    PDRT_RETURN_LANES(PDRT_LANE(2 * i < PDRT_LANES ? a : b, 2 * i % PDRT_LANES));
#endif
}

/* The lanes of `a` and `b` in turns, from their low halves if `half` is 0, or else their high. */
PDRT_INLINE pdrt_vector pdrt_vector_zip(pdrt_vector a, pdrt_vector b, int half) {
#if defined(PDRT_ISA_AVX512)
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8 * half)), b);
#elif defined(PDRT_ISA_AVX2)
    const __m256 low = _mm256_unpacklo_ps(a, b);
    const __m256 high = _mm256_unpackhi_ps(a, b);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
#else
    PDRT_RETURN_LANES(PDRT_LANE(i % 2 ? b : a, (half * PDRT_LANES + i) / 2));
#endif
}

PDRT_INLINE pdrt_vector pdrt_vector_zero(void) {
    return pdrt_vector_splat(0.0f);
}

/* a * factor + c */
PDRT_INLINE pdrt_vector pdrt_vector_scale_add(pdrt_vector a, float factor, pdrt_vector c) {
    return pdrt_vector_fma(a, pdrt_vector_splat(factor), c);
}

PDRT_INLINE pdrt_vector pdrt_vector_load(const float *source) {
    pdrt_vector value;
    memcpy(&value, source, sizeof value);
    return value;
}

PDRT_INLINE void pdrt_vector_store(float *target, pdrt_vector value) {
    memcpy(target, &value, sizeof value);
}

/* As pdrt_vector_load_first, but the other lanes are `filler`. */
PDRT_INLINE pdrt_vector pdrt_vector_load_filled(const float *source, int64_t count, float filler) {
#if defined(PDRT_ISA_AVX512)
    return _mm512_mask_loadu_ps(_mm512_set1_ps(filler), (__mmask16)((1u << count) - 1), source);
#elif defined(PDRT_ISA_AVX2)
    const __m256i mask = pdrt_vector_mask(count);
    return _mm256_blendv_ps(_mm256_set1_ps(filler), _mm256_maskload_ps(source, mask),
                            _mm256_castsi256_ps(mask));
#else
    PDRT_RETURN_LANES(i < count ? source[i] : filler);
#endif
}

/* The lanes that a vector fills when `remaining` floats are left. */
PDRT_INLINE int64_t pdrt_vector_count(int64_t remaining) {
    return remaining < PDRT_LANES ? remaining : PDRT_LANES;
}

/* Keeps a value in a register. Compilers would otherwise fold its load into each of its uses. */
PDRT_INLINE pdrt_vector pdrt_vector_hold(pdrt_vector value) {
#if defined(PDRT_ISA_AVX512) || defined(PDRT_ISA_AVX2)
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* Has a value computed by this point. Compilers would otherwise put the work off, and run out of
 * registers for its operands. */
PDRT_INLINE pdrt_vector pdrt_vector_settle(pdrt_vector value) {
#if defined(PDRT_ISA_AVX512) || defined(PDRT_ISA_AVX2)
    __asm__ volatile("" : "+v"(value));
#endif
    return value;
}

/* Hides where a pointer came from. Compilers would otherwise keep a family of related addresses as
 * sums to redo in the loop, or as more offsets than there are registers. */
PDRT_INLINE const float *pdrt_pointer_hold(const float *pointer) {
#if defined(__GNUC__)
    __asm__("" : "+r"(pointer));
#endif
    return pointer;
}

PDRT_ISA_END

#endif
