/* Two corrections that a tensor's statistics by channel allow, in the layers that read it. */
#ifndef PASSES_BALANCE_H
#define PASSES_BALANCE_H

#include "passes/pairs.h"

/* Sets the pair's range from its channels, and its gains if it can take them. */
void pair_balance(Pair *pair);

/* `layer` is a copy of one that reads the pair, and is in no block yet. Divides its weights by the
 * gains, and returns what to add to its result so that rounding them does not move its mean. */
Value *balance_layer(Op *layer, const Pair *pair);

#endif
