/* Aligned, growable memory from an allocator.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BLOCK_H
#define PDRT_BLOCK_H

#include "runtime/core/api.h"

#include <stdbool.h>

#define PDRT_BLOCK_ALIGNMENT 64

/* A zeroed block is empty. */
typedef struct pdrt_block {
    char *data;
    int64_t capacity;
    void *allocation;
} pdrt_block;

/* `bytes` rounded up to the alignment. It saturates at INT64_MAX, as does a negative size. */
static inline int64_t pdrt_block_round(int64_t bytes) {
    return (uint64_t)bytes > INT64_MAX - PDRT_BLOCK_ALIGNMENT
               ? INT64_MAX
               : (bytes + PDRT_BLOCK_ALIGNMENT - 1) & -PDRT_BLOCK_ALIGNMENT;
}

/* The sum of two sizes, saturating at INT64_MAX. */
static inline int64_t pdrt_size_add(int64_t left, int64_t right) {
    return left > INT64_MAX - right ? INT64_MAX : left + right;
}

static inline bool pdrt_block_fits(const pdrt_block *block, int64_t bytes) {
    return block->data && (uint64_t)bytes <= (uint64_t)block->capacity;
}

static inline bool pdrt_block_contains(const pdrt_block *block, const void *address) {
    return (uintptr_t)address - (uintptr_t)block->data < (uintptr_t)block->capacity;
}

/* Moves a block to memory of at least `bytes`, with its first `kept` bytes. If that fails, the
 * block is as it was, or empty if nothing was to be kept. */
bool pdrt_block_grow(pdrt_block *block, const pdrt_allocator *allocator, int64_t bytes,
                     int64_t kept);

/* Makes `block` new memory for `count` zeroed items, and returns it, or NULL on failure. */
void *pdrt_block_create(pdrt_block *block, const pdrt_allocator *allocator, int count,
                        size_t item_bytes);

/* The block may lie in the memory that it describes, as may the allocator. */
void pdrt_block_release(pdrt_block block, const pdrt_allocator *allocator);

#endif
