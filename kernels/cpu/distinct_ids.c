/* Sorts ids by their digits, in time that does not grow with the table.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/distinct_ids.h"

/* An item is an id in the high half of a word, and its position in the low half. */
enum { HALF = 32, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const uint64_t *items, int64_t count, int shift, uint64_t *sorted) {
    uint32_t starts[DIGITS] = {0};
    for (int64_t index = 0; index < count; index++) {
        starts[(items[index] >> shift) % DIGITS]++;
    }
    uint32_t total = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        const uint32_t tally = starts[digit];
        starts[digit] = total;
        total += tally;
    }
    for (int64_t index = 0; index < count; index++) {
        sorted[starts[(items[index] >> shift) % DIGITS]++] = items[index];
    }
}

pdrt_status pdrt_distinct_ids(pdrt_context *context, const pdrt_distinct_ids_shape *shape,
                              const int64_t *ids, int64_t *distinct, int64_t *places,
                              int64_t *found) {
    const int64_t count = shape->count;
    if (count > PDRT_MAX_EXTENT) {
        return pdrt_fail(context, PDRT_BAD_INPUT, "a step cannot take {} ids", &count);
    }
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, 2 * count * (int64_t)sizeof(uint64_t), &memory));
    uint64_t *items = memory;
    uint64_t *spare = items + count;
    for (int64_t index = 0; index < count; index++) {
        if (ids[index] < 0 || ids[index] >= shape->limit) {
            return pdrt_fail(context, PDRT_BAD_INPUT, "an id is {}, but the table has {} rows",
                             (const int64_t[]){ids[index], shape->limit});
        }
        items[index] = (uint64_t)ids[index] << HALF | (uint64_t)index;
    }
    for (int bit = 0; bit < HALF && shape->limit > INT64_C(1) << bit; bit += DIGIT_BITS) {
        uint64_t *sorted = spare;
        sort_by_digit(items, count, HALF + bit, sorted);
        spare = items;
        items = sorted;
    }
    int64_t last = -1;
    for (int64_t index = 0; index < count; index++) {
        last += index == 0 || items[index] >> HALF != items[index - 1] >> HALF;
        distinct[last] = (int64_t)(items[index] >> HALF);
        places[(uint32_t)items[index]] = last;
    }
    *found = last + 1;
    return PDRT_OK;
}
