/* The arrays of an .npz file. */
#ifndef CLI_ARRAYS_H
#define CLI_ARRAYS_H

#include "cli/options.h"
#include "runtime/core/api.h"

typedef struct Array {
    const char *name;
    Element element;
    const char *type; /* with the shape */
    int64_t count;
    const void *data;
    const pdrt_tensor *tensor;
} Array;

typedef struct Arrays {
    Array *items;
    int count;
    int capacity;
    Map by_name;
} Arrays;

/* They live as long as the context. */
Arrays arrays_read(Context *context, const char *path);
/* Runs the model on its inputs, and returns the exit status. If that is 0, it sets `outputs`. */
int arrays_from_run(Context *context, const Options *options, Arrays *outputs);
/* NULL if there is none. */
const Array *arrays_find(Arrays arrays, const char *name);
/* The same for arrays that were read, which get that element type where that is safe. */
const Array *arrays_find_as(Arrays arrays, const char *name, Element element);

/* They point to the results of a model that ran in this process. */
Arrays arrays_of_outputs(Context *context, const pdrt_signature *signature,
                         const pdrt_tensor *outputs);

#endif
