/* Ordering elements of several types through unsigned keys, for the kernels that sort.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_RANKING_H
#define PDRT_RANKING_H

#include <stdint.h>
#include <string.h>

typedef enum pdrt_key_type { PDRT_KEY_F32 = 0, PDRT_KEY_F64 = 1, PDRT_KEY_I64 = 2 } pdrt_key_type;

typedef struct pdrt_ranked {
    uint64_t key;
    int64_t position;
} pdrt_ranked;

/* Keys compare as the elements do, with all NaNs equal and above infinity. */
static inline uint64_t pdrt_key_of(pdrt_key_type type, const void *elements, int64_t index) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (type == PDRT_KEY_I64) {
        return (uint64_t)((const int64_t *)elements)[index] ^ sign;
    }
    const double real = type == PDRT_KEY_F32 ? (double)((const float *)elements)[index]
                                             : ((const double *)elements)[index];
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    const uint64_t magnitude = bits & ~sign;
    if (magnitude > UINT64_C(0x7FF0000000000000)) {
        return UINT64_MAX;
    }
    return bits & sign ? sign - magnitude : sign + magnitude;
}

/* Writes the first `count` items of the merge of two sorted lists. Ties go to the left. */
void pdrt_merge_ranked(const pdrt_ranked *left, int64_t left_count, const pdrt_ranked *right,
                       int64_t right_count, int64_t count, pdrt_ranked *merged);

/* Sorts by rising key, keeping the order of ties. `spare` has room for as many items. */
void pdrt_sort_ranked(pdrt_ranked *items, pdrt_ranked *spare, int64_t count);

#endif
