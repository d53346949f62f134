/* Reverse-mode differentiation of a run of ops.
 *
 * Name the values to differentiate by, seed some results with their cotangents, and propagate. The
 * backward ops are built in the current block, which must see every value of the run. */
#ifndef IR_GRADIENT_H
#define IR_GRADIENT_H

#include "ir/ir.h"

/* `value` again, but opaque: no builder looks through it or folds it, so the ops built on it can be
 * told from those before. No gradient passes one that `stops`. */
Value *ir_barrier(Value *value, bool stops);
/* A barrier that gives `value`, but is differentiated as if it gave `surrogate`. */
Value *ir_with_gradient_of(Value *value, Value *surrogate);
/* Barriers last only while a module is being built. */
void module_remove_barriers(Module *module);

typedef struct Gradients Gradients;

Gradients *gradients_create(Module *module);
void gradients_watch(Gradients *gradients, Value *source);
/* Adds to the cotangent of `value`, whose type it has. */
void gradients_add(Gradients *gradients, Value *value, Value *cotangent);
/* `ops` are in order, and lie in `block`, to which a `while` among them adds tapes. Fails on an op
 * that has no gradient, if one is needed. */
void gradients_propagate(Gradients *gradients, Block *block, Ops ops);
/* Zeros if nothing reached it. */
Value *gradient_of(const Gradients *gradients, Value *value);

#endif
