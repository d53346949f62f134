/* Guesses at sizes that are only known at run time. They steer choices between forms that are all
 * correct, so a poor guess costs speed or memory and nothing else. */
#ifndef IR_ESTIMATE_H
#define IR_ESTIMATE_H

#include "ir/ir.h"

/* The value of `dim` for one image of ordinary size, or a small batch of rows. */
double dim_estimate(const Dim *dim);
/* The number of elements, with each extent taken to be at least 1. */
double shape_estimate(Shape shape);

/* How often a node of a nest is computed, given that it leaves the loops of later axes. */
double points_estimate(Shape extents, const Expr *expr);
/* Roughly the additions that one point of a nest is worth, its reductions included. */
double nest_cost(const Nest *nest);

#endif
