/* The arrays of an .npz file. */
#ifndef CLI_ARRAYS_H
#define CLI_ARRAYS_H

#include "runtime/core/api.h"
#include "support/element.h"
#include "support/vector.h"

typedef struct Array {
    const char *name;
    Element element;
    const char *type; /* with the shape */
    int64_t count;
    const void *data;
    const pdrt_tensor *tensor;
} Array;

typedef VECTOR(Array) Arrays;

/* They live as long as the context. */
Arrays arrays_read(Context *context, const char *path);
/* NULL if there is none. */
const Array *arrays_find(Arrays arrays, const char *name);

#endif
