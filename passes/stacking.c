/* Places each buffer in the lowest gap that it fits, in the best of a few orders. With free sizes
 * this runs on estimates, and only the resulting order is kept: it is safe at any size.
 *
 * That takes time for each pair of buffers that are alive together. Where there are too many, a
 * buffer merely takes the place of a dead one of the same size. */
#include "passes/stacking.h"

#include "ir/estimate.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PAIRS = 1 << 21, MOST_PAIRS_PER_BUFFER = 32 };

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

static int by_last(const void *left, const void *right) {
    const Buffer *first = *(Buffer *const *)left;
    const Buffer *second = *(Buffer *const *)right;
    return by_falling(-first->last, -second->last, first, second);
}

static bool is_crowded(Buffers buffers, Buffers dying) {
    int64_t pairs = 0;
    int dead = 0;
    EACH(k, buffers) {
        while (dead < k && dying.items[dead]->last < buffers.items[k]->first) {
            dead++;
        }
        pairs += k - dead;
    }
    return pairs > MOST_PAIRS + (int64_t)MOST_PAIRS_PER_BUFFER * buffers.count;
}

static Buffers *pool_of(Map *pools, const Buffer *buffer) {
    if (!map_get_pointer(pools, buffer->bytes)) {
        map_put_pointer(pools, buffer->bytes, NEW(pools->context, Buffers));
    }
    return map_get_pointer(pools, buffer->bytes);
}

/* Each new place lies on the one before, whose first tenant is as large as all its others. */
static double place_in_pools(Context *context, Buffers buffers, Buffers dying) {
    Map pools = map_borrow(context); /* by size, the dead buffers whose places are free */
    Buffer *top = NULL;
    int dead = 0;
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->overlapped = NULL;
        for (; dead < k && dying.items[dead]->last < buffer->first; dead++) {
            Buffers *freed = pool_of(&pools, dying.items[dead]);
            PUSH(pools.context, freed, dying.items[dead]);
        }
        Buffers *pool = pool_of(&pools, buffer);
        if (pool->count > 0) {
            const Buffer *former = pool->items[--pool->count];
            buffer->offset = former->offset;
            buffer->below = former->below;
            continue;
        }
        buffer->offset = top ? top->offset + top->size : 0;
        if (top) {
            PUSH(context, &buffer->below, top);
        }
        top = buffer;
    }
    map_give_back(&pools);
    return top ? top->offset + top->size : 0;
}

static double place_in_gaps(Context *context, Buffers buffers) {
    Context *scratch = context_borrow(context);
    const Buffers *rivals = NULL;
    double total = place_best(scratch, buffers, &rivals);
    total = drop_needless_overlaps(scratch, buffers, &rivals, total);
    EACH(k, buffers) {
        find_below(context, buffers.items[k], rivals[buffers.items[k]->index]);
    }
    context_give_back(scratch);
    return total;
}

double buffers_stack(Context *context, Buffers buffers, int alignment) {
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->size = ceil(fmax(dim_estimate(buffer->bytes), 1) / alignment) * alignment;
        buffer->overlap_bytes =
            fmax(ceil(buffer->overlap_bytes / alignment) * alignment, buffer->size);
        buffer->index = k;
    }
    Buffers dying = buffers;
    dying.items = COPY_ARRAY(context, Buffer *, buffers.items, buffers.count);
    sort(dying, by_last);
    const double total = is_crowded(buffers, dying) ? place_in_pools(context, buffers, dying)
                                                    : place_in_gaps(context, buffers);
    sort(buffers, by_offset);
    EACH(k, buffers) {
        buffers.items[k]->index = k;
    }
    return total;
}
