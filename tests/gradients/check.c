/* Prints a module that holds each gradient to finite differences: along a direction, the slope that
 * the gradient gives must be the one that two nearby values do. Running it fails by the name of a
 * case where it is not. */
#include "ir/gradient.h"
#include "ir/text.h"
#include "support/text.h"
#include "tests/gradients/cases.h"

#include <stdio.h>

#define STEP 1e-8
#define TOLERANCE 1e-5

/* A symbol that is 0 at run time, which keeps the compiler from computing the cases itself. */
static const Dim *unknown_zero(Module *module) {
    return ir_bind(ir_array_length(ir_array_create(module)), 0, 1);
}

static Value *noise(Shape shape, const Dim *seed) {
    const Expr *place =
        expr_add(index_flatten(seed->module, index_of(shape), shape), expr_dim(seed));
    const Expr *wave =
        expr_unary(FUNCTION_SIN, expr_cast(expr_multiply(place, place), ELEMENT_F64));
    return ir_generate(shape, expr_plus(expr_times(wave, 0.4), 0.5));
}

static Value *total(Value *value) {
    return ir_reduce(FUNCTION_ADD, ir_flatten(value), 1U);
}

/* Weighs each element of the case's result differently. */
static Value *loss_of(const Case *tried, Value *x, Value *y, const Dim *zero) {
    Value *result = ir_flatten(tried->build(x, y));
    return total(ir_multiply(result, noise(result->shape, dim_plus(zero, 500))));
}

static Value *check(Module *module, const Case *tried, Value *const points[2],
                    Value *const directions[2], const Dim *zero) {
    module->origin = tried->name;
    Gradients *gradients = gradients_create(module);
    Value *sources[] = {ir_barrier(points[0], false), ir_barrier(points[1], false)};
    const int first = module->block->ops.count;
    Value *loss = loss_of(tried, sources[0], sources[1], zero);
    const int count = module->block->ops.count - first;
    const Ops ops = {COPY_ARRAY(module->context, Op *, module->block->ops.items + first, count),
                     count, count};
    gradients_watch(gradients, sources[0]);
    gradients_watch(gradients, sources[1]);
    gradients_add(gradients, loss, ir_broadcast(ir_like(loss, 1), loss->shape));
    gradients_propagate(gradients, module->block, ops);
    Value *slope = ir_add(total(ir_multiply(gradient_of(gradients, sources[0]), directions[0])),
                          total(ir_multiply(gradient_of(gradients, sources[1]), directions[1])));
    Value *moved = loss_of(tried, ir_add(points[0], ir_times(directions[0], STEP)),
                           ir_add(points[1], ir_times(directions[1], STEP)), zero);
    Value *measured = ir_times(ir_subtract(moved, loss), 1 / STEP);
    Value *size = ir_unary(FUNCTION_ABS, measured);
    ir_check(ir_less(ir_like(size, 0.001), size), "the function is too flat to show anything");
    ir_check(ir_less(ir_unary(FUNCTION_ABS, ir_subtract(slope, measured)),
                     ir_times(ir_plus(size, 1), TOLERANCE)),
             "the gradient differs from finite differences");
    return slope;
}

static void print_module(void *context) {
    Module *module = module_create(context);
    const Dim *zero = unknown_zero(module);
    const Shape shape = SHAPE(dim_plus(zero, CASE_ROWS), dim_constant(module, CASE_COLUMNS));
    Value *const points[] = {noise(shape, dim_plus(zero, 1)), noise(shape, dim_plus(zero, 100))};
    Value *const directions[] = {ir_plus(noise(shape, dim_plus(zero, 200)), -0.3),
                                 ir_plus(noise(shape, dim_plus(zero, 300)), -0.3)};
    for (const Case *tried = gradient_cases; tried->name; tried++) {
        const Port port = {.name = tried->name,
                           .value = check(module, tried, points, directions, zero)};
        PUSH(context, &module->outputs, port);
    }
    module_remove_barriers(module);
    fputs(module_print_whole(module), stdout);
}

int main(void) {
    Context *context = context_create();
    const bool succeeded = context && context_try(context, print_module, context);
    if (context && !succeeded) {
        fprintf(stderr, "%s\n", context_message(context));
    }
    context_destroy(context);
    return !succeeded;
}
