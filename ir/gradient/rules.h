/* What gradient rules work with. A rule adds to the cotangents of its op's active operands. */
#ifndef IR_GRADIENT_RULES_H
#define IR_GRADIENT_RULES_H

#include "ir/gradient.h"
#include "ir/ops.h"

struct Gradients {
    Module *module;
    Map *active;  /* the reals and arrays that depend on a watched value */
    Map *shadows; /* by active array: the array of its items' cotangents */
    Map cotangents;
    Values reached; /* those that have one, in order */
    Block *block;   /* of the ops being differentiated */
};

/* For a block inside: it knows the same values to be active, and has no cotangents yet. */
Gradients *gradients_nest(const Gradients *outer);
bool is_active(const Gradients *gradients, const Value *value);
/* NULL if nothing has reached it. */
Value *cotangent_of(const Gradients *gradients, const Value *value);
Value *zeros_like(const Value *value);

/* Differentiates `op` through an equivalent that was built in the current block from op `first`
 * on, and that gives `result`. */
void differentiate_equivalent(Gradients *gradients, const Op *op, int first, Value *result);
_Noreturn void fail_to_differentiate(const Op *op, const char *reason);

/* tensors.c */
/* Returns false if it has no rule for the op. */
bool differentiate_tensor_op(Gradients *gradients, const Op *op);

/* convolution.c */
void differentiate_conv(Gradients *gradients, const Op *op);

/* scalars.c */
/* What operand `k` of an EXPR_APPLY gets of `adjoint`, or NULL for nothing. */
const Expr *scalar_adjoint(const Expr *node, int k, const Expr *adjoint);

/* loops.c */
void differentiate_loop(Gradients *gradients, const Op *loop);

/* kernels.c */
void differentiate_call(Gradients *gradients, const Op *call);
/* A call of KERNEL_grad with the attributes and arguments of `call`. */
Op *start_gradient_call(const Op *call);

/* recurrence.c */
void differentiate_recurrence(Gradients *gradients, const Op *call);

/* control.c */
void differentiate_while(Gradients *gradients, Op *loop);
void differentiate_if(Gradients *gradients, const Op *op);
void differentiate_array_op(Gradients *gradients, const Op *op);

#endif
