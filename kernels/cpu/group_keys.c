/* Finds the runs of equal keys, by a stable sort.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/group_keys.h"

#include "kernels/cpu/ranking.h"

pdrt_status pdrt_group_keys(pdrt_context *context, const pdrt_group_keys_shape *shape,
                            const int64_t *keys, int64_t *groups) {
    const int64_t count = shape->count;
    void *memory = NULL;
    PDRT_TRY(pdrt_workspace(context, 2 * count * (int64_t)sizeof(pdrt_ranked), &memory));
    pdrt_ranked *order = memory;
    for (int64_t position = 0; position < count; position++) {
        order[position] = (pdrt_ranked){(uint64_t)keys[position], position};
    }
    pdrt_sort_ranked(order, order + count, count);
    int64_t *ends = groups + count;
    for (int64_t rank = 0, first = 0; rank < count; rank++) {
        first = order[rank].key == order[first].key ? first : rank;
        groups[rank] = order[rank].position;
        ends[rank] = 0;
        ends[first] = keys[order[rank].position] < 0 ? 0 : rank + 1;
    }
    return PDRT_OK;
}
