/* A context's chunks and workspace, and the layout of buffers in them.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/memory.h"

#include "runtime/core/context.h"

#include <string.h>

int64_t pdrt_product(int count, const int64_t *factors) {
    int64_t product = 1;
    for (int index = 0; index < count; index++) {
        const int64_t factor = factors[index];
        if (factor == 0) {
            return 0;
        }
        /* Only large operands pay for a division. */
        const bool fits =
            factor > 0 && ((product | factor) <= INT32_MAX || product <= INT64_MAX / factor);
        product = fits ? product * factor : INT64_MAX;
    }
    return product;
}

pdrt_status pdrt_context_grow(pdrt_context *context, pdrt_block *block, int64_t bytes,
                              int64_t kept) {
    if (pdrt_block_fits(block, bytes) || pdrt_block_grow(block, &context->allocator, bytes, kept)) {
        return PDRT_OK;
    }
    if (context->ceiling.has_refused) {
        return pdrt_fail(context, PDRT_OUT_OF_MEMORY,
                         "it needs {} bytes, and the memory limit of {} leaves {}",
                         (const int64_t[]){bytes, context->ceiling.limit,
                                           context->ceiling.limit - context->ceiling.used});
    }
    return pdrt_fail(context, PDRT_OUT_OF_MEMORY,
                     bytes == INT64_MAX ? "cannot allocate {} bytes or more"
                                        : "cannot allocate {} bytes",
                     &bytes);
}

pdrt_status pdrt_workspace(pdrt_context *context, int64_t bytes, void **memory) {
    PDRT_TRY(pdrt_context_grow(context, &context->workspace, bytes, 0));
    *memory = context->workspace.data;
    return PDRT_OK;
}

pdrt_status pdrt_reserve(pdrt_context *context, int chunk, int64_t bytes, char **memory) {
    pdrt_block *block = &context->chunks[chunk];
    if (!pdrt_block_fits(block, bytes)) {
        context->chunks_moved = true;
        context->gap_bytes = 0;
        PDRT_TRY(pdrt_context_grow(context, block, bytes, 0));
    }
    *memory = block->data;
    return PDRT_OK;
}

int64_t pdrt_lay_out(int buffer_count, const int32_t *plan, const int64_t *sizes,
                     int64_t *offsets) {
    /* `offsets` first holds the ends of the buffers, which is what those above them need. */
    int64_t total = 0;
    const int32_t *entry = plan;
    for (int buffer = 0; buffer < buffer_count; buffer++, entry += 2 + entry[1]) {
        int64_t start = 0;
        for (int below = 0; below < entry[1]; below++) {
            const int64_t end = offsets[entry[2 + below]];
            start = end > start ? end : start;
        }
        offsets[buffer] = pdrt_size_add(start, pdrt_block_round(sizes[entry[0]]));
        total = offsets[buffer] > total ? offsets[buffer] : total;
    }
    entry = plan;
    for (int buffer = 0; buffer < buffer_count; buffer++, entry += 2 + entry[1]) {
        offsets[buffer] -= pdrt_block_round(sizes[entry[0]]);
    }
    return total;
}

pdrt_status pdrt_reserve_plan(pdrt_context *context, int chunk, int buffer_count,
                              const int32_t *plan, const int64_t *sizes, int64_t *offsets,
                              char **memory) {
    return pdrt_reserve(context, chunk, pdrt_lay_out(buffer_count, plan, sizes, offsets), memory);
}

pdrt_status pdrt_keep(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                      const void **kept) {
    char *memory = NULL;
    PDRT_TRY(pdrt_reserve(context, chunk, bytes, &memory));
    if (bytes > 0) {
        memmove(memory, data, (size_t)bytes);
    }
    *kept = memory;
    return PDRT_OK;
}

pdrt_status pdrt_carry(pdrt_context *context, int chunk, const void *data, int64_t bytes,
                       const void **kept) {
    if (data == *kept) {
        return PDRT_OK;
    }
    const bool in_first = pdrt_block_contains(&context->chunks[chunk], *kept);
    return pdrt_keep(context, in_first ? chunk + 1 : chunk, data, bytes, kept);
}

static uintptr_t start_of(const pdrt_context *context, int chunk) {
    return (uintptr_t)context->chunks[chunk].data;
}

/* By insertion, as few chunks move from one run to the next. */
static void sort_chunks(pdrt_context *context) {
    int *order = context->chunks_by_address;
    for (int next = 1; next < context->chunk_count; next++) {
        const int chunk = order[next];
        int place = next;
        for (; place > 0 && start_of(context, order[place - 1]) > start_of(context, chunk);
             place--) {
            order[place] = order[place - 1];
        }
        order[place] = chunk;
    }
    context->chunks_moved = false;
}

bool pdrt_context_search(pdrt_context *context, const void *address) {
    if (context->chunks_moved) {
        sort_chunks(context);
    }
    const int *order = context->chunks_by_address;
    int above = 0; /* becomes the first chunk that starts past the address */
    for (int end = context->chunk_count; above < end;) {
        const int middle = above + (end - above) / 2;
        if (start_of(context, order[middle]) <= (uintptr_t)address) {
            above = middle + 1;
        } else {
            end = middle;
        }
    }
    const pdrt_block below = above > 0 ? context->chunks[order[above - 1]] : (pdrt_block){0};
    if (pdrt_block_contains(&below, address)) {
        return true;
    }
    const uintptr_t gap_end =
        above < context->chunk_count ? start_of(context, order[above]) : UINTPTR_MAX;
    context->gap_start = (uintptr_t)below.data + (uintptr_t)below.capacity;
    context->gap_bytes = gap_end - context->gap_start;
    return false;
}
