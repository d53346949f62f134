/* Calling the kernel of a recurrent layer, for importers.
 *
 * A layer is one product that projects all of its input, and then a kernel that walks the
 * sequences with the hidden weights packed. */
#ifndef FRONTEND_LAYER_H
#define FRONTEND_LAYER_H

#include "frontend/offsets.h"
#include "frontend/operands.h"

/* What the kernels of all cells take. */
typedef struct Layer {
    Spans spans;
    int directions;
    bool reverse;
    Value *input; /* [rows, directions * gates] */
    Value *panels;
    Value *bias;
    int state_count;
    Value *initial[2]; /* [directions, sequences, size] */
} Layer;

typedef struct LayerResults {
    Value *history[2]; /* [rows, directions * size] */
    Value *final[2];
} LayerResults;

/* Between these two, set the attributes of the cell. */
Op *start_layer(const char *kernel, const Layer *layer);
LayerResults finish_layer(Op *call, const Layer *layer);

/* The panels of the matrices, as a vector. */
Value *packed(Value *matrices);

#endif
