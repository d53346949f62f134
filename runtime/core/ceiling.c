/* Each allocation starts with its size.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/ceiling.h"

#include <string.h>

static void *allocate(void *state, size_t bytes) {
    pdrt_ceiling *ceiling = state;
    ceiling->has_refused =
        ceiling->used > ceiling->limit || bytes > (uint64_t)(ceiling->limit - ceiling->used);
    char *memory = ceiling->has_refused
                       ? NULL
                       : ceiling->below.allocate(ceiling->below.state, sizeof bytes + bytes);
    if (!memory) {
        return NULL;
    }
    ceiling->used += (int64_t)bytes;
    memcpy(memory, &bytes, sizeof bytes);
    return memory + sizeof bytes;
}

static void release(void *state, void *memory) {
    pdrt_ceiling *ceiling = state;
    size_t bytes = 0;
    char *start = (char *)memory - sizeof bytes;
    memcpy(&bytes, start, sizeof bytes);
    ceiling->used -= (int64_t)bytes;
    ceiling->below.release(ceiling->below.state, start);
}

pdrt_allocator pdrt_ceiling_allocator(pdrt_ceiling *ceiling) {
    return (pdrt_allocator){allocate, release, ceiling};
}
