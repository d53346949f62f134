/* The layers that an op may be alone, or that Paddle's optimiser may have fused with others. */
#ifndef FRONTEND_LAYERS_H
#define FRONTEND_LAYERS_H

#include "frontend/maths.h"

/* The number of leading axes of `value` that an attribute counts as rows. */
int attribute_row_axes(Import *import, const char *name, const Value *value);
/* The product of `x` and `y` seen as matrices whose rows span that many of their axes. */
Value *flattened_product(Value *x, int x_rows, Value *y, int y_rows);
/* Adds the tensor in a slot, if there is one, along the last axis. */
Value *with_bias(Import *import, Value *x, const char *slot);

Value *gelu_of(Value *x);
Value *silu_of(Value *x);
/* Applies the function that an attribute names, if it names one. */
Value *with_activation(Import *import, Value *x, const char *name);

/* Normalises the axes from `axis` on, under the op's epsilon and Scale, and the bias in a slot. */
Value *layer_normalized(Import *import, Value *x, int axis, const char *bias_slot);

#endif
