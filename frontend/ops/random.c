/* Ops that draw random numbers. Each number depends on the op's seed, on the name of its output and
 * on its position, so a run can be repeated. */
#include "frontend/extents.h"
#include "support/hash.h"

#include <math.h>
#include <string.h>

enum { SHAPE_GIVEN, SHAPE_OF_BATCH };

static Shape drawn_shape(Import *import) {
    return import->variant == SHAPE_OF_BATCH
               ? attribute_batch_shape(import)
               : attribute_shape(import, "shape", "ShapeTensor ShapeTensorList");
}

/* f64 numbers from [0, 1). An op's draws are independent if their `stream` differs. */
static Value *draw(Import *import, Shape shape, int stream) {
    Strings outputs = source_slot(&import->op->outputs, "Out");
    const char *identity = string_printf(import->context, "%lld %d %s",
                                         (long long)attribute_integer(import, "seed", 0), stream,
                                         outputs.count > 0 ? outputs.items[0] : "");
    Op *call = ir_call(import->module, "random_uniform");
    op_add_result(call, ELEMENT_F64, shape);
    op_set_dim(call, "count", shape_count(import->module, shape));
    op_set_integer(call, "key", (int64_t)(hash_bytes(identity, strlen(identity)) >> 2));
    return op_finish(call);
}

static Value *parameter(Import *import, const char *name, double otherwise) {
    return attribute_scalar(import, name, NULL, ELEMENT_F64, otherwise);
}

static Value *draw_between(Import *import, Shape shape, Value *low, Value *high) {
    return ir_add(low, ir_multiply(draw(import, shape, 0), ir_subtract(high, low)));
}

/* Sets the first `diag_num` elements that lie `diag_step` + 1 apart. */
static Value *with_diagonal(Import *import, Value *numbers) {
    const Dim *count = attribute_dim(import, "diag_num", NULL, 0);
    if (count->most <= 0) {
        return numbers;
    }
    const Dim *stride = dim_plus(attribute_dim(import, "diag_step", NULL, 0), 1);
    Index i = index_of(numbers->shape);
    const Expr *offset = index_flatten(import->module, i, numbers->shape);
    const Expr *is_on =
        expr_and(expr_equal(expr_modulo(offset, expr_dim(stride)), expr_like(offset, 0)),
                 expr_less(offset, expr_dim(dim_multiply(count, stride))));
    return ir_select(ir_generate(numbers->shape, is_on), parameter(import, "diag_val", 1), numbers);
}

static void import_uniform(Import *import) {
    Value *numbers = draw_between(import, drawn_shape(import), parameter(import, "min", -1),
                                  parameter(import, "max", 1));
    output(
        import, "Out",
        ir_cast(with_diagonal(import, numbers), attribute_element(import, "dtype", ELEMENT_F32)));
}

static void import_randint(Import *import) {
    Value *numbers = draw_between(import, drawn_shape(import), parameter(import, "low", 0),
                                  parameter(import, "high", 0));
    output(import, "Out",
           ir_cast(ir_unary(FUNCTION_FLOOR, numbers),
                   attribute_element(import, "dtype", ELEMENT_I64)));
}

/* The Box-Muller transform. */
static void import_gaussian(Import *import) {
    Shape shape = drawn_shape(import);
    Value *above_zero = ir_plus(ir_times(draw(import, shape, 0), -1), 1);
    Value *radius = ir_unary(FUNCTION_SQRT, ir_times(ir_unary(FUNCTION_LOG, above_zero), -2));
    Value *cosine = ir_unary(FUNCTION_COS, ir_times(draw(import, shape, 1), 2 * M_PI));
    Value *numbers = ir_add(ir_multiply(ir_multiply(radius, cosine), parameter(import, "std", 1)),
                            parameter(import, "mean", 0));
    output(import, "Out", ir_cast(numbers, attribute_element(import, "dtype", ELEMENT_F32)));
}

/* Inverts erf by Newton's method, which converges from 0 without overshooting. */
static Value *inverse_erf(Value *y) {
    enum { STEPS = 16 }; /* enough for five standard deviations */
    Value *x = ir_like(y, 0);
    for (int step = 0; step < STEPS; step++) {
        Value *inverse_slope = ir_times(ir_unary(FUNCTION_EXP, ir_multiply(x, x)), 1 / M_2_SQRTPI);
        x = ir_add(x, ir_multiply(ir_subtract(y, ir_unary(FUNCTION_ERF, x)), inverse_slope));
    }
    return x;
}

/* Without the bounds `a` and `b`, it is cut at two standard deviations. */
static void import_truncated_gaussian(Import *import) {
    double mean = attribute_real(import, "mean", 0);
    double spread = attribute_real(import, "std", 1) * M_SQRT2;
    double low =
        has_attribute(import, "a") ? (attribute_real(import, "a", 0) - mean) / spread : -M_SQRT2;
    double high =
        has_attribute(import, "b") ? (attribute_real(import, "b", 0) - mean) / spread : M_SQRT2;
    Value *levels =
        draw_between(import, drawn_shape(import), ir_number(import->module, ELEMENT_F64, erf(low)),
                     ir_number(import->module, ELEMENT_F64, erf(high)));
    Value *numbers = ir_plus(ir_times(inverse_erf(levels), spread), mean);
    output(import, "Out", ir_cast(numbers, attribute_element(import, "dtype", ELEMENT_F32)));
}

static void import_bernoulli(Import *import) {
    Value *x = input(import, "X");
    output(import, "Out", ir_cast(ir_less(draw(import, x->shape, 0), x), x->element));
}

static void import_dropout(Import *import) {
    enum { DOWNGRADE_IN_INFERENCE, UPSCALE_IN_TRAINING };
    static const char *const modes[] = {"downgrade_in_infer", "upscale_in_train", NULL};
    Value *x = input(import, "X");
    bool upscales =
        attribute_choice(import, "dropout_implementation", modes) == UPSCALE_IN_TRAINING;
    double rate = attribute_real(import, "dropout_prob", 0.5);
    if (attribute_bool(import, "is_test", false)) {
        output(import, "Out", upscales ? x : ir_times(x, 1 - rate));
        return;
    }
    Value *is_kept = ir_broadcast(ir_number(import->module, ELEMENT_BOOL, rate <= 0), x->shape);
    if (rate > 0 && rate < 1) {
        is_kept = ir_less(ir_number(import->module, ELEMENT_F64, rate), draw(import, x->shape, 0));
        x = upscales ? ir_times(x, 1 / (1 - rate)) : x;
    }
    output(import, "Out", rate <= 0 ? x : ir_select(is_kept, x, ir_like(x, 0)));
    output(import, "Mask", ir_cast(is_kept, ELEMENT_U8));
}

static const char limits[] =
    "The numbers have Paddle's distribution but not its values, and are the same in every run.";

IMPORTERS(random) = {
    {"bernoulli", import_bernoulli, .lod_from = "X", .limits = limits},
    {"dropout", import_dropout, .lod_from = "X",
     .limits = "In training mode the mask is not Paddle's, and is the same in every run."},
    {"gaussian_random", import_gaussian, .variant = SHAPE_GIVEN, .limits = limits},
    {"gaussian_random_batch_size_like", import_gaussian, .variant = SHAPE_OF_BATCH,
     .limits = limits},
    {"randint", import_randint, .variant = SHAPE_GIVEN, .limits = limits},
    {"truncated_gaussian_random", import_truncated_gaussian, .variant = SHAPE_GIVEN,
     .limits = limits},
    {"uniform_random", import_uniform, .variant = SHAPE_GIVEN, .limits = limits},
    {"uniform_random_batch_size_like", import_uniform, .variant = SHAPE_OF_BATCH, .limits = limits},
    {0},
};
