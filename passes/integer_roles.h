/* What an f32 op could become in a network of integers. Placing pairs and consuming them both go by
 * this, so that each pair is put where it can be used. */
#ifndef PASSES_INTEGER_ROLES_H
#define PASSES_INTEGER_ROLES_H

#include "passes/passes.h"

typedef enum Role {
    ROLE_NONE,
    ROLE_LAYER,   /* a convolution or a matrix product with constant weights */
    ROLE_BIAS,    /* adds a constant to each channel of a layer that nothing else reads */
    ROLE_CLAMP,   /* the minimum or the maximum with a constant */
    ROLE_SCALING, /* the product with a positive number, as dropout leaves */
    ROLE_COPY,    /* each element is 0 or one of a source's: data movement, and maxima */
    ROLE_SUM,     /* of two tensors of one shape */
    ROLE_AVERAGE  /* a pool, or the mean over adjacent axes */
} Role;

/* An attribute that denies a layer its role. */
#define KEPT_IN_FLOATS "kept_in_floats"

/* Uses must have been counted. `op` may be NULL. */
Role op_role(const Op *op);
/* Whether such an op counts as part of the layer before it. */
bool role_continues_layer(Role role);
/* The layer that `value` is or continues, or NULL. */
Op *layer_before(const Value *value);
/* The tensors that an op with a role would take as levels. */
Values role_sources(const Op *op);
/* The constant of a bias, a clamp or a scaling. */
const Value *role_constant(const Op *op);

/* An op of ROLE_COPY again, on `levels` in place of its sources. `zero` is an i8 scalar. */
Value *copy_levels(const Op *op, Values levels, Value *zero);

/* Whether it, or any block within it, has an op of that kind. */
bool block_has_op(const Block *block, const OpDefinition *definition);

#endif
