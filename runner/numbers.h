/* Decimal numbers, parsed several times as fast as the C library does. The text must go on for
 * eight bytes after a number. Each parser returns where its number ends, or NULL if there is none.
 */
#ifndef RUNNER_NUMBERS_H
#define RUNNER_NUMBERS_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { EXACT_DIGITS = 19 }; /* in a uint64_t */

/* Eight bytes, the first of them lowest. */
ALWAYS_INLINE uint64_t load_word(const char *at) {
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

ALWAYS_INLINE bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Appends digits to `value`, which wraps around after EXACT_DIGITS of them. A loop over single
 * digits would mispredict its end once in every number. */
ALWAYS_INLINE const char *parse_digits(const char *at, uint64_t *value) {
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (int count = 8; count == 8 && is_digit(*at); at += count) {
        uint64_t word = load_word(at) ^ '0' * ones;
        const uint64_t above_nine = (word | (word + (0x80 - 10) * ones)) & 0x80 * ones;
        count = above_nine ? __builtin_ctzll(above_nine) / 8 : 8;
        /* Drop the other bytes, then join neighbours: into pairs, fours and all eight. */
        word <<= (64 - 8 * count) & 63;
        word = (word * (10 << 8 | 1) >> 8) & UINT64_C(0x00FF00FF00FF00FF);
        word = (word * (100 << 16 | 1) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
        *value = *value * powers[count] + (word * (UINT64_C(10000) << 32 | 1) >> 32);
    }
    return at;
}

/* Whether the digits may have wrapped around. Leading zeros, and a point among them, do not count.
 */
static inline bool is_too_long(const char *start, const char *end) {
    while (end - start > EXACT_DIGITS && (*start == '0' || *start == '.')) {
        start++;
    }
    return end - start > EXACT_DIGITS;
}

ALWAYS_INLINE const char *parse_integer(const char *at, int64_t *value) {
    bool is_negative = false;
    if (!is_digit(*at)) {
        is_negative = *at == '-';
        if ((*at != '-' && *at != '+') || !is_digit(*++at)) {
            return NULL;
        }
    }
    uint64_t size = 0;
    const char *end = parse_digits(at, &size);
    if (end - at >= EXACT_DIGITS &&
        (is_too_long(at, end) || size > (uint64_t)INT64_MAX + is_negative)) {
        return NULL;
    }
    *value = (int64_t)(is_negative ? 0 - size : size);
    return end;
}

/* Python reads a double, which Paddle rounds to a float. A product of two doubles is within a few
 * units of that double, so it rounds the same way unless it lies that near to a tie. */
ALWAYS_INLINE bool approximate(uint64_t digits, int64_t exponent, double *real) {
    enum { ZEROTH = 22, DROPPED_BITS = DBL_MANT_DIG - FLT_MANT_DIG, DOUBT = 8 };
    static const double powers[] = {1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14,
                                    1e-13, 1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,  1e-6,  1e-5,
                                    1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,
                                    1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12};
    if ((uint64_t)(exponent + ZEROTH) >= sizeof powers / sizeof *powers || digits > INT64_MAX) {
        return false;
    }
    *real = (double)(int64_t)digits * powers[exponent + ZEROTH];
    uint64_t bits = 0;
    memcpy(&bits, real, sizeof bits);
    const uint64_t tie = UINT64_C(1) << (DROPPED_BITS - 1);
    return (bits - tie + DOUBT) % (2 * tie) > UINT64_C(2) * DOUBT;
}

/* A real that is not finite as a float counts as none. */
ALWAYS_INLINE const char *parse_real(const char *at, float *value) {
    const bool is_negative = *at == '-';
    const char *start = is_negative || *at == '+' ? at + 1 : at;
    uint64_t digits = 0;
    if (is_digit(*start) && start[1] == '.') { /* as most are */
        digits = (uint64_t)(*start - '0');
        at = start + 1;
    } else if (is_digit(*start) || (*start == '.' && is_digit(start[1]))) {
        at = parse_digits(start, &digits);
    } else {
        return NULL;
    }
    int64_t exponent = 0;
    if (*at == '.') {
        const char *fraction = at + 1;
        at = parse_digits(fraction, &digits);
        exponent = fraction - at;
    }
    const bool is_long = is_too_long(start, at);
    if (*at == 'e' || *at == 'E') {
        int64_t power = 0;
        at = parse_integer(at + 1, &power);
        exponent += power > INT32_MAX ? INT32_MAX : power < INT32_MIN ? INT32_MIN : power;
    }
    double real = 0;
    if (is_long || !approximate(digits, exponent, &real)) {
        real = strtod(start, NULL);
    }
    *value = (float)(is_negative ? -real : real);
    return isfinite(*value) ? at : NULL;
}

#endif
