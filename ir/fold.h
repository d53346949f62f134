/* Computing results at build time. */
#ifndef IR_FOLD_H
#define IR_FOLD_H

#include "ir/ir.h"

/* A constant or a tensor of dimensions equal to the op's one result, or else NULL; it may then
 * have learnt some of the result's elements. It computes at most module->fold_limit of them. */
Value *op_fold(Op *op);

/* The elements that a loop computes from constants. NULL if it depends on anything else, or would
 * take too long. A load out of range gives 0. */
void *loop_evaluate(const Op *loop);

#endif
