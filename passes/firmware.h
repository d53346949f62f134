/* What the files that choose the kernels of firmware share. */
#ifndef PASSES_FIRMWARE_H
#define PASSES_FIRMWARE_H

#include "passes/passes.h"

/* The geometry of a pdrt_layer. */
typedef struct Layer {
    Value *input;
    Shape extents; /* of the input: [batch, height, width, channels] */
    Window window; /* of rank 2 */
    const Dim *filters;
    int64_t groups;
    Element result;
    int lookahead; /* the pixels that a kernel may write past the one that it reads for */
} Layer;

/* For an op with a window of up to two axes. One axis counts as the height of a single column. */
Layer layer_of(const Op *op, int64_t groups);
/* Starts a call whose shape struct is a pdrt_layer, with the input as its first argument. */
Op *layer_call(const char *kernel, const Layer *layer);

/* A value equal to the result of an op_int_conv, or NULL to leave it to loops. */
Value *select_firmware_int_conv(const Op *op);

#endif
