/* Lays out buffers so that two which are alive at once never overlap. */
#ifndef PASSES_STACKING_H
#define PASSES_STACKING_H

#include "ir/ir.h"

typedef struct Buffer Buffer;
typedef VECTOR(Buffer *) Buffers;

struct Buffer {
    const Dim *bytes;
    int first; /* it is alive from this op to `last`, both included */
    int last;
    /* With fixed sizes, it may lie anywhere over a buffer that dies at its first op. For that op it
     * then takes `overlap_bytes`, which is at least `bytes`. */
    const Buffer *overlapped;
    double overlap_bytes;
    /* Set by buffers_stack. The size and the offset are exact if all sizes are fixed. */
    double size;
    double offset;
    double weight; /* the heaviest is placed first */
    int index;     /* among the buffers, which end up in rising order */
    Buffers below; /* those that must end before it starts, less those that follow from others */
};

/* `buffers` comes in order of `first`. Returns the bytes that they take together. */
double buffers_stack(Context *context, Buffers buffers, int alignment);

#endif
