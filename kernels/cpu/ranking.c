/* A stable merge sort of keyed positions.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/ranking.h"

enum { INSERTION_RUN = 4 };

static int64_t smaller(int64_t left, int64_t right) {
    return left < right ? left : right;
}

void pdrt_merge_ranked(const pdrt_ranked *left, int64_t left_count, const pdrt_ranked *right,
                       int64_t right_count, int64_t count, pdrt_ranked *merged) {
    const pdrt_ranked *left_end = left + left_count;
    const pdrt_ranked *right_end = right + right_count;
    const pdrt_ranked *end = merged + count;
    /* The comparison is unpredictable, so it steers by arithmetic and not by a branch. */
    while (merged < end && left < left_end && right < right_end) {
        const int takes_right = right->key < left->key;
        *merged++ = *(takes_right ? right : left);
        right += takes_right;
        left += 1 - takes_right;
    }
    memcpy(merged, left < left_end ? left : right, (size_t)(end - merged) * sizeof *merged);
}

static void insertion_sort(pdrt_ranked *items, int64_t count) {
    for (int64_t next = 1; next < count; next++) {
        const pdrt_ranked item = items[next];
        int64_t place = next;
        for (; place > 0 && item.key < items[place - 1].key; place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
}

void pdrt_sort_ranked(pdrt_ranked *items, pdrt_ranked *spare, int64_t count) {
    for (int64_t start = 0; start < count; start += INSERTION_RUN) {
        insertion_sort(items + start, smaller(INSERTION_RUN, count - start));
    }
    pdrt_ranked *from = items;
    pdrt_ranked *to = spare;
    for (int64_t run = INSERTION_RUN; run < count; run *= 2) {
        for (int64_t start = 0; start < count; start += 2 * run) {
            const int64_t both = smaller(2 * run, count - start);
            const int64_t left = smaller(run, both);
            pdrt_merge_ranked(from + start, left, from + start + left, both - left, both,
                              to + start);
        }
        pdrt_ranked *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) {
        memcpy(items, from, (size_t)count * sizeof *items);
    }
}
