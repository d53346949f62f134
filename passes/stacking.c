/* Places each buffer in the lowest gap that it fits, in the best of a few orders. With free sizes
 * this runs on estimates, and only the resulting order is kept: it is safe at any size. */
#include "passes/stacking.h"

#include "ir/estimate.h"

#include <math.h>
#include <stdlib.h>

enum { ALIGNMENT = 64 };

/* Ties keep the order of the program. */
static int by_falling(double left, double right, const Buffer *first, const Buffer *second) {
    return left != right ? (left < right ? 1 : -1) : first->index - second->index;
}

static int by_falling_weight(const void *left, const void *right) {
    const Buffer *first = *(Buffer *const *)left;
    const Buffer *second = *(Buffer *const *)right;
    return by_falling(first->weight, second->weight, first, second);
}

static int by_offset(const void *left, const void *right) {
    const Buffer *first = *(Buffer *const *)left;
    const Buffer *second = *(Buffer *const *)right;
    return by_falling(-first->offset, -second->offset, first, second);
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

typedef enum Order { BY_SIZE, BY_SIZE_FROM_END, BY_AREA, BY_TIME, ORDER_COUNT } Order;

static double weight_of(const Buffer *buffer, Order order, int count) {
    switch (order) {
    case BY_SIZE:
        return buffer->size;
    case BY_SIZE_FROM_END:
        return buffer->size + (double)buffer->index / count;
    case BY_AREA:
        return buffer->size * (buffer->last - buffer->first + 1);
    default:
        return 0;
    }
}

/* Returns the bytes that they then take. */
static double place(Buffers buffers, const Buffers *rivals, Order order) {
    EACH(k, buffers) {
        buffers.items[k]->offset = -1;
        buffers.items[k]->weight = weight_of(buffers.items[k], order, buffers.count);
    }
    sort(buffers, by_falling_weight);
    double total = 0;
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->offset = lowest_gap(buffer, rivals[buffer->index]);
        total = fmax(total, buffer->offset + buffer->size);
    }
    return total;
}

double buffers_stack(Context *context, Buffers buffers) {
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->size = ceil(fmax(dim_estimate(buffer->bytes), 1) / ALIGNMENT) * ALIGNMENT;
        buffer->index = k;
    }
    const Buffers *rivals = find_rivals(context, buffers);
    Order best = BY_SIZE;
    double total = INFINITY;
    for (Order order = BY_SIZE; order < ORDER_COUNT; order++) {
        const double bytes = place(buffers, rivals, order);
        best = bytes < total ? order : best;
        total = fmin(total, bytes);
    }
    place(buffers, rivals, best);
    EACH(k, buffers) {
        find_below(context, buffers.items[k], rivals[buffers.items[k]->index]);
    }
    sort(buffers, by_offset);
    EACH(k, buffers) {
        buffers.items[k]->index = k;
    }
    return total;
}
