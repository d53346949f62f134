/* Growable arrays in a context's arena. A zeroed vector is empty. */
#ifndef SUPPORT_VECTOR_H
#define SUPPORT_VECTOR_H

#include "support/context.h"

#define VECTOR(Type)                                                                               \
    struct {                                                                                       \
        Type *items;                                                                               \
        int count;                                                                                 \
        int capacity;                                                                              \
    }

/* Appends an item. The item's expression must not use the vector's count or change the vector. */
/* NOLINTBEGIN(bugprone-sizeof-expression): items may be pointers */
#define PUSH(context, vector, ...)                                                                 \
    ((vector)->items = vector_reserve(context, (vector)->items, (vector)->count,                   \
                                      &(vector)->capacity, sizeof *(vector)->items),               \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)
/* NOLINTEND(bugprone-sizeof-expression) */

/* Loops over the indices of anything with a `count`. */
#define EACH(index, list) for (int index = 0; index < (list).count; index++)

typedef VECTOR(const char *) Strings;
typedef VECTOR(int64_t) Integers;
typedef VECTOR(double) Reals;

/* Returns storage with room for one more item, holding the first `count` of `items`. */
void *vector_reserve(Context *context, void *items, int count, int *capacity, size_t size);

#endif
