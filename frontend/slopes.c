/* Gives results the gradients that Paddle has for them. */
#include "frontend/slopes.h"

#include "frontend/state.h"

bool needs_gradient(const Import *import, const Value *result) {
    return element_is_float(result->element) &&
           (import->trace || import->state->flow->has_gradients_op);
}

Value *with_slope(Value *result, Value *x, Value *slope) {
    return ir_with_gradient_of(result, ir_multiply(x, ir_barrier(slope, true)));
}

Value *with_shared_gradient(Value *extremes, Value *x, unsigned axes) {
    Value *ties = ir_reduce(FUNCTION_ADD, ir_cast(ir_equal(x, extremes), x->element), axes);
    return with_slope(extremes, extremes, ir_divide(ir_like(x, 1), ties));
}

Value *flat_at_zero(Value *total) {
    Value *zero = ir_like(total, 0);
    return ir_with_gradient_of(total, ir_select(ir_equal(total, zero), zero, total));
}
