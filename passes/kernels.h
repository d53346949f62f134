/* What the files that turn ops into kernel calls share. Each selector returns a value equal to the
 * op's result, or NULL to leave the op to loops. */
#ifndef PASSES_KERNELS_H
#define PASSES_KERNELS_H

#include "passes/passes.h"

Value *select_conv(const Op *op);
Value *select_pool(const Op *op);
/* `op` is a matmul, or a transposition of one that nothing else uses. */
Value *select_matmul(const Op *op);

/* input[..., depth] x matrix[depth, columns] by the kernel that reads packed weights. */
Value *call_gemm(Value *input, Value *matrix);
/* Adds an f32 result to a call, and an epilogue that leaves it as it is; then finishes the call.
 * The last axis gives the epilogue's columns. */
Value *finish_with_epilogue(Op *call, Shape shape);

#endif
