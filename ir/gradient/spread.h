/* The gradient of one load in a nest: an amount to add, at each point, where it loaded from. */
#ifndef IR_GRADIENT_SPREAD_H
#define IR_GRADIENT_SPREAD_H

#include "ir/gradient/rules.h"

/* `reductions` are those that enclose the load, outermost first. Each becomes an axis, so that the
 * returned nest has no counters. Its value is the amount, and its index that of the load. */
Nest spread_nest(const Op *loop, const Nest *nest, Exprs reductions, const Expr *load,
                 const Expr *amount);

/* A tensor like `target` that sums what such nests spread. */
Value *spread_sum(const Value *target, Nests spreads);

#endif
