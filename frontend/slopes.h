/* For importers whose formula has a kink, a tie or a bound where Paddle's gradient differs from the
 * formula's own. Such points are common: parameters start at 0, and padding repeats. */
#ifndef FRONTEND_SLOPES_H
#define FRONTEND_SLOPES_H

#include "frontend/import.h"
#include "ir/gradient.h"

/* Whether the op may be differentiated, and gives reals. */
bool needs_gradient(const Import *import, const Value *result);
/* `result`, whose derivative by `x` is `slope`. All three have one shape. */
Value *with_slope(Value *result, Value *x, Value *slope);
/* The extremes of `x` along the axes. Elements that tie share the gradient equally. */
Value *with_shared_gradient(Value *extremes, Value *x, unsigned axes);
/* `total`, with no gradient where it is 0. Its root then has none there, rather than a NaN. */
Value *flat_at_zero(Value *total);

#endif
