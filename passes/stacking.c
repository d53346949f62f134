/* Places each buffer in the lowest gap that it fits, in the best of a few orders. With free sizes
 * this runs on estimates, and only the resulting order is kept: it is safe at any size. */
#include "passes/stacking.h"

#include "ir/estimate.h"

#include <math.h>
#include <stdlib.h>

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
            }
            if (other->last >= buffer->first && other != buffer->overlapped) {
                PUSH(context, &rivals[k], other);
                PUSH(context, &rivals[other->index], buffer);
            }
        }
        alive.count = kept;
        PUSH(context, &alive, buffer);
    }
    return rivals;
}

static double first_size(const Buffer *buffer) {
    return buffer->overlapped ? buffer->overlap_bytes : buffer->size;
}

/* The most that a buffer takes while a rival is alive. */
static double size_beside(const Buffer *buffer, const Buffer *rival) {
    return rival->first <= buffer->first ? first_size(buffer) : buffer->size;
}

/* A rival that has not been placed has a negative offset. */
static double lowest_gap(const Buffer *buffer, Buffers rivals) {
    sort(rivals, by_offset);
    double offset = 0;
    double before = 0;
    do {
        before = offset;
        EACH(k, rivals) {
            const Buffer *rival = rivals.items[k];
            if (rival->offset >= 0 && rival->offset < offset + size_beside(buffer, rival)) {
                offset = fmax(offset, rival->offset + size_beside(rival, buffer));
            }
        }
    } while (buffer->overlapped && offset != before);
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
        total = fmax(total, buffer->offset + first_size(buffer));
    }
    return total;
}

static int by_index(const void *left, const void *right) {
    return (*(Buffer *const *)left)->index - (*(Buffer *const *)right)->index;
}

static double place_best(Context *context, Buffers buffers, const Buffers **rivals) {
    sort(buffers, by_index);
    *rivals = find_rivals(context, buffers);
    Order best = BY_SIZE;
    double total = INFINITY;
    for (Order order = BY_SIZE; order < ORDER_COUNT; order++) {
        const double bytes = place(buffers, *rivals, order);
        best = bytes < total ? order : best;
        total = fmin(total, bytes);
    }
    return place(buffers, *rivals, best);
}

/* The bytes that are alive at a buffer's first op, if it overlaps nothing. */
static double crowd_of(const Buffer *buffer, Buffers rivals) {
    double bytes = buffer->size + buffer->overlapped->size;
    EACH(k, rivals) {
        bytes += rivals.items[k]->first <= buffer->first ? rivals.items[k]->size : 0;
    }
    return bytes;
}

/* An overlap costs a move of the input. Those at ops that seem to have room without are dropped,
 * unless that raises the total after all. */
static double drop_needless_overlaps(Context *context, Buffers buffers, const Buffers **rivals,
                                     double total) {
    Buffers dropped = {0};
    VECTOR(const Buffer *) overlapped = {0};
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        if (buffer->overlapped && crowd_of(buffer, (*rivals)[buffer->index]) <= total) {
            PUSH(context, &dropped, buffer);
            PUSH(context, &overlapped, buffer->overlapped);
            buffer->overlapped = NULL;
        }
    }
    const double without = dropped.count > 0 ? place_best(context, buffers, rivals) : total;
    if (without <= total) {
        return without;
    }
    EACH(k, dropped) {
        dropped.items[k]->overlapped = overlapped.items[k];
    }
    return place_best(context, buffers, rivals);
}

double buffers_stack(Context *context, Buffers buffers, int alignment) {
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->size = ceil(fmax(dim_estimate(buffer->bytes), 1) / alignment) * alignment;
        buffer->overlap_bytes =
            fmax(ceil(buffer->overlap_bytes / alignment) * alignment, buffer->size);
        buffer->index = k;
    }
    const Buffers *rivals = NULL;
    double total = place_best(context, buffers, &rivals);
    total = drop_needless_overlaps(context, buffers, &rivals, total);
    EACH(k, buffers) {
        find_below(context, buffers.items[k], rivals[buffers.items[k]->index]);
    }
    sort(buffers, by_offset);
    EACH(k, buffers) {
        buffers.items[k]->index = k;
    }
    return total;
}
