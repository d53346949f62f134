/* Arithmetic on sizes that come from a file: it fails where it would overflow. */
#ifndef SUPPORT_CHECKED_H
#define SUPPORT_CHECKED_H

#include "support/context.h"

static inline int64_t checked_add(Context *context, int64_t left, int64_t right) {
    int64_t sum = 0;
    if (__builtin_add_overflow(left, right, &sum) || sum == INT64_MIN) {
        context_fail(context, "a size overflows 64 bits");
    }
    return sum;
}

static inline int64_t checked_multiply(Context *context, int64_t left, int64_t right) {
    int64_t product = 0;
    if (__builtin_mul_overflow(left, right, &product) || product == INT64_MIN) {
        context_fail(context, "a size overflows 64 bits");
    }
    return product;
}

#endif
