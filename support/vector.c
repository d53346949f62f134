/* Growth of vectors. */
#include "support/vector.h"

#include <limits.h>
#include <string.h>

void *vector_reserve(Context *context, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity) {
        return items;
    }
    if (count > INT_MAX / 2) {
        context_fail(context, "a list has more than %d items", count);
    }
    *capacity = count < 2 ? 4 : count * 2;
    void *grown = context_allocate(context, (size_t)*capacity, size);
    if (count > 0) {
        memcpy(grown, items, (size_t)count * size);
    }
    return grown;
}
