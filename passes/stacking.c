/* Places the largest buffers first, each in the lowest gap that it fits. With free sizes this runs
 * on estimates, and only the resulting order is kept: it is safe at any size. */
#include "passes/stacking.h"

#include "ir/estimate.h"

#include <math.h>
#include <stdlib.h>

enum { ALIGNMENT = 64 };

static int by_falling_size(const void *left, const void *right) {
    const Buffer *first = *(Buffer *const *)left;
    const Buffer *second = *(Buffer *const *)right;
    return first->size != second->size ? (first->size < second->size ? 1 : -1)
                                       : first->index - second->index;
}

static int by_offset(const void *left, const void *right) {
    const Buffer *first = *(Buffer *const *)left;
    const Buffer *second = *(Buffer *const *)right;
    return first->offset != second->offset ? (first->offset < second->offset ? -1 : 1)
                                           : first->index - second->index;
}

static void sort(Buffers buffers, int (*compare)(const void *, const void *)) {
    if (buffers.count > 1) {
        qsort((void *)buffers.items, (size_t)buffers.count, sizeof(Buffer *), compare);
    }
}

/* For each buffer, by its index, those that are alive with it. */
static Buffers *find_rivals(Context *context, Buffers buffers) {
    Buffers *rivals = NEW_ARRAY(context, Buffers, buffers.count);
    Buffers alive = {0};
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        int kept = 0;
        EACH(a, alive) {
            Buffer *other = alive.items[a];
            if (other->last >= buffer->first) {
                alive.items[kept++] = other;
                PUSH(context, &rivals[k], other);
                PUSH(context, &rivals[other->index], buffer);
            }
        }
        alive.count = kept;
        PUSH(context, &alive, buffer);
    }
    return rivals;
}

/* A rival that has not been placed has a negative offset. */
static double lowest_gap(const Buffer *buffer, Buffers rivals) {
    sort(rivals, by_offset);
    double offset = 0;
    EACH(k, rivals) {
        const Buffer *rival = rivals.items[k];
        if (rival->offset >= 0 && rival->offset < offset + buffer->size) {
            offset = fmax(offset, rival->offset + rival->size);
        }
    }
    return offset;
}

static void find_below(Context *context, Buffer *buffer, Buffers rivals) {
    sort(rivals, by_offset);
    for (int k = rivals.count - 1; k >= 0; k--) {
        Buffer *rival = rivals.items[k];
        bool is_direct = rival->offset < buffer->offset;
        for (int b = 0; is_direct && b < buffer->below.count; b++) {
            const Buffer *between = buffer->below.items[b];
            is_direct = between->last < rival->first || rival->last < between->first;
        }
        if (is_direct) {
            PUSH(context, &buffer->below, rival);
        }
    }
}

double buffers_stack(Context *context, Buffers buffers) {
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->size = ceil(fmax(dim_estimate(buffer->bytes), 1) / ALIGNMENT) * ALIGNMENT;
        buffer->offset = -1;
        buffer->index = k;
    }
    const Buffers *rivals = find_rivals(context, buffers);
    sort(buffers, by_falling_size);
    double total = 0;
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->offset = lowest_gap(buffer, rivals[buffer->index]);
        total = fmax(total, buffer->offset + buffer->size);
    }
    EACH(k, buffers) {
        find_below(context, buffers.items[k], rivals[buffers.items[k]->index]);
    }
    sort(buffers, by_offset);
    EACH(k, buffers) {
        buffers.items[k]->index = k;
    }
    return total;
}
