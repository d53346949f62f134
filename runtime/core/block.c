/* Aligned, growable memory from an allocator.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/block.h"

#include <string.h>

/* Larger requests never reach the allocator, so arithmetic on capacities cannot overflow. */
#define LARGEST_BLOCK ((int64_t)(PTRDIFF_MAX / 2))

static bool allocate(pdrt_block *block, const pdrt_allocator *allocator, int64_t bytes) {
    if (bytes < 0 || bytes > LARGEST_BLOCK) {
        return false;
    }
    const int64_t capacity = pdrt_block_round(bytes > 0 ? bytes : 1);
    char *allocation =
        allocator->allocate(allocator->state, (size_t)capacity + PDRT_BLOCK_ALIGNMENT - 1);
    if (!allocation) {
        return false;
    }
    const size_t padding = (0 - (uintptr_t)allocation) % PDRT_BLOCK_ALIGNMENT;
    *block = (pdrt_block){allocation + padding, capacity, allocation};
    return true;
}

bool pdrt_block_grow(pdrt_block *block, const pdrt_allocator *allocator, int64_t bytes,
                     int64_t kept) {
    /* Growing by half at least keeps the total cost of many small increases linear. */
    const int64_t generous = block->capacity + block->capacity / 2;
    if (kept == 0) {
        pdrt_block_release(*block, allocator);
        *block = (pdrt_block){0};
    }
    pdrt_block grown = {0};
    if (!(bytes >= 0 && generous > bytes && allocate(&grown, allocator, generous)) &&
        !allocate(&grown, allocator, bytes)) {
        return false;
    }
    if (kept > 0) {
        memcpy(grown.data, block->data, (size_t)kept);
        pdrt_block_release(*block, allocator);
    }
    *block = grown;
    return true;
}

void *pdrt_block_create(pdrt_block *block, const pdrt_allocator *allocator, int count,
                        size_t item_bytes) {
    if (!allocate(block, allocator, count * (int64_t)item_bytes)) {
        return NULL;
    }
    return memset(block->data, 0, (size_t)block->capacity);
}

void pdrt_block_release(pdrt_block block, const pdrt_allocator *allocator) {
    if (block.allocation) {
        allocator->release(allocator->state, block.allocation);
    }
}
