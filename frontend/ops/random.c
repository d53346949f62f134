/* Ops that draw random numbers. */
#include "frontend/draws.h"
#include "frontend/indices.h"
#include "frontend/maths.h"

#include <math.h>

enum { SHAPE_GIVEN, SHAPE_OF_BATCH, SHAPE_OF_INPUT };

static Shape drawn_shape(Import *import) {
    if (import->variant == SHAPE_OF_INPUT) {
        return input(import, "X")->shape;
    }
    return import->variant == SHAPE_OF_BATCH
               ? attribute_batch_shape(import)
               : attribute_shape(import, "shape", "ShapeTensor ShapeTensorList");
}

static void output_drawn(Import *import, Value *numbers) {
    Element otherwise =
        import->variant == SHAPE_OF_INPUT ? input(import, "X")->element : ELEMENT_F32;
    output(import, "Out", ir_cast(numbers, attribute_element(import, "dtype", otherwise)));
}

/* From the exponential distribution with a rate of 1. */
static Value *draw_waits(Import *import, Shape shape) {
    return ir_unary(FUNCTION_NEGATE, ir_unary(FUNCTION_LOG, one_minus(draw(import, shape, 0))));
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
    output_drawn(import, with_diagonal(import, numbers));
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
    Value *radius = ir_unary(FUNCTION_SQRT, ir_times(draw_waits(import, shape), 2));
    Value *cosine = ir_unary(FUNCTION_COS, ir_times(draw(import, shape, 1), 2 * M_PI));
    Value *numbers = ir_add(ir_multiply(ir_multiply(radius, cosine), parameter(import, "std", 1)),
                            parameter(import, "mean", 0));
    output_drawn(import, numbers);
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
    output_drawn(import, numbers);
}

static void import_bernoulli(Import *import) {
    Value *x = input(import, "X");
    output(import, "Out", ir_cast(ir_less(draw(import, x->shape, 0), x), x->element));
}

static void import_exponential(Import *import) {
    output_drawn(
        import, ir_divide(draw_waits(import, drawn_shape(import)), parameter(import, "lambda", 1)));
}

static Value *draw_permutation(Import *import, const Dim *count) {
    return rank_along(draw(import, SHAPE(count), 0), 0, count, false);
}

static void import_randperm(Import *import) {
    Value *order = draw_permutation(import, attribute_dim(import, "n", NULL, 0));
    output(import, "Out", ir_cast(order, attribute_element(import, "dtype", ELEMENT_I64)));
}

/* Permutes the rows, each of which is one run of the last axis. */
static void import_shuffle_batch(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    Value *rows = merge_axes(x, 0, x->shape.rank - 1);
    Value *order = draw_permutation(import, rows->shape.dims[0]);
    output(import, "Out", ir_reshape(ir_gather(rows, 0, order, "a row"), x->shape));
    output(import, "SeedOut", input(import, "Seed"));
}

/* For each threshold, the first class at which the running sum of the weights passes it.
 * [..., classes] and [..., samples] give [..., samples]. */
static Value *choose_classes(Value *weights, Value *thresholds) {
    int last = weights->shape.rank - 1;
    Value *sums = ir_unsqueeze(scan_along(FUNCTION_ADD, weights, last, 0), last);
    Value *is_passed = ir_binary(FUNCTION_LESS_EQUAL, sums, ir_unsqueeze(thresholds, last + 1));
    Value *passed = ir_reduce(FUNCTION_ADD, ir_cast(is_passed, ELEMENT_I64), 1U << (last + 1));
    return ir_min(ir_squeeze(passed, 1U << (last + 1)),
                  ir_dim(ELEMENT_I64, dim_plus(weights->shape.dims[last], -1)));
}

static void import_sampling_id(Import *import) {
    Value *x = input_of_rank(import, "X", 2);
    Value *thresholds =
        draw_between(import, shape_with(x->shape, 1, dim_constant(import->module, 1)),
                     parameter(import, "min", 0), parameter(import, "max", 1));
    output(import, "Out", ir_flatten(choose_classes(ir_cast(x, ELEMENT_F64), thresholds)));
}

/* Without replacement, the classes race: each arrives after a wait whose rate is its weight. */
static void import_multinomial(Import *import) {
    Value *weights = ir_cast(real_input(import, "X", 1), ELEMENT_F64);
    int last = weights->shape.rank - 1;
    const Dim *count = attribute_dim(import, "num_samples", NULL, 1);
    bool replaces = attribute_bool(import, "replacement", false);
    Value *zero = ir_like(weights, 0);
    ir_check(ir_binary(FUNCTION_LESS_EQUAL, zero, weights), "a probability must be at least 0");
    Value *possible =
        ir_reduce(FUNCTION_ADD, ir_cast(ir_less(zero, weights), ELEMENT_I64), 1U << last);
    ir_check(ir_binary(FUNCTION_LESS_EQUAL,
                       replaces ? ir_like(possible, 1) : ir_dim(ELEMENT_I64, count), possible),
             "a distribution has too few probabilities above 0");
    if (replaces) {
        Value *shares = draw(import, shape_with(weights->shape, last, count), 0);
        output(import, "Out",
               choose_classes(weights,
                              ir_multiply(shares, ir_reduce(FUNCTION_ADD, weights, 1U << last))));
    } else {
        output(
            import, "Out",
            rank_along(ir_divide(draw_waits(import, weights->shape), weights), last, count, false));
    }
}

static void import_gumbel_softmax(Import *import) {
    Value *x = at_least_vector(real_input(import, "X", 0));
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    Value *noise = ir_cast(ir_unary(FUNCTION_LOG, draw_waits(import, x->shape)), x->element);
    Value *logits = ir_times(ir_subtract(x, noise), 1 / attribute_real(import, "temperature", 1));
    Value *out = softmax_along(logits, axis);
    if (attribute_bool(import, "hard", false)) {
        Value *best = rank_along(logits, axis, dim_constant(import->module, 1), true);
        Value *classes = vector_along(positions_below(x->shape.dims[axis]), axis, x->shape.rank);
        out = ir_cast(ir_equal(classes, best), x->element);
    }
    output(import, "Out", ir_reshape(out, input(import, "X")->shape));
}

/* It feeds dropout, which here does not read it. */
static void import_seed(Import *import) {
    output(import, "Out", ir_flatten(attribute_scalar(import, "seed", NULL, ELEMENT_I32, 0)));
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

static const char limits[] = "The numbers have Paddle's distribution but not its values. They "
                             "change from run to run only under --train.";

IMPORTERS(random) = {
    {"bernoulli", import_bernoulli, .lod_from = "X", .limits = limits},
    {"dropout", import_dropout, .lod_from = "X",
     .limits = "In training mode the mask is not Paddle's. It changes only under --train."},
    {"exponential", import_exponential, .variant = SHAPE_OF_INPUT, .limits = limits},
    {"gaussian_random", import_gaussian, .variant = SHAPE_GIVEN, .limits = limits},
    {"gaussian_random_batch_size_like", import_gaussian, .variant = SHAPE_OF_BATCH,
     .limits = limits},
    {"gumbel_softmax", import_gumbel_softmax, .limits = limits},
    {"multinomial", import_multinomial, .limits = limits},
    {"randint", import_randint, .variant = SHAPE_GIVEN, .limits = limits},
    {"randperm", import_randperm, .limits = limits},
    {"sampling_id", import_sampling_id, .limits = limits},
    {"seed", .import = import_seed},
    {"shuffle_batch", import_shuffle_batch, .lod_from = "X", .limits = limits},
    {"truncated_gaussian_random", import_truncated_gaussian, .variant = SHAPE_GIVEN,
     .limits = limits},
    {"uniform_random", import_uniform, .variant = SHAPE_GIVEN, .limits = limits},
    {"uniform_random_batch_size_like", import_uniform, .variant = SHAPE_OF_BATCH, .limits = limits},
    {"uniform_random_inplace", import_uniform, .variant = SHAPE_OF_INPUT, .limits = limits},
    {0},
};
