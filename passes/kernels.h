/* What the files that turn ops into kernel calls share. Each selector returns a value equal to the
 * op's result, or NULL to leave the op to loops. */
#ifndef PASSES_KERNELS_H
#define PASSES_KERNELS_H

#include "passes/passes.h"

Value *select_conv(const Op *op);
Value *select_pool(const Op *op);
/* `op` is a matmul, or a transposition of one that nothing else uses. */
Value *select_matmul(const Op *op);
/* Takes any op. */
Value *select_integer(const Op *op);
/* `op` calls `quantize`. Joins it to the integer layer that gives its reals. */
Value *chain_quantize(const Op *op);

/* An op over two axes of positions. One axis counts as the width of a single row. */
typedef struct Plane {
    Value *input; /* [batch, height, width, channels] */
    Window window;
    Shape output;
} Plane;

Plane plane_of(const Op *op);
/* A call with its input, and the attributes `batch`, `channels` and `window`. */
Op *start_window_call(const char *kernel, const Plane *plane, Value *input);
void set_counted_margins(Op *call, const Op *pool);
/* Repeats each channel in place, so that there is one for each filter. */
Value *repeat_channels(Value *input, const Dim *filters, int64_t groups);
/* How many adjacent groups share a panel, if one alone would leave most of it idle. */
int64_t groups_in_panel(int64_t filters, int64_t groups);

/* input[..., depth] x matrix[depth, columns] by the kernel that reads packed weights. */
Value *call_gemm(Value *input, Value *matrix);
/* Adds an f32 result to a call, and an epilogue that leaves it as it is; then finishes the call.
 * The last axis gives the epilogue's columns. */
Value *finish_with_epilogue(Op *call, Shape shape);

#endif
