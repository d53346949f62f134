/* Activation functions and softmax. */
#include "frontend/layers.h"
#include "frontend/slopes.h"

#include <math.h>

static Value *where_above(Value *x, double threshold, Value *above, Value *otherwise) {
    return ir_select(ir_less(ir_like(x, threshold), x), above, otherwise);
}

/* Paddle 2.6 fixed some constants, and from then on ignores their attributes. */
static double retired_attribute(Import *import, const char *name, double constant) {
    return saved_before(import, 2, 6) ? attribute_real(import, name, constant) : constant;
}

static void import_relu(Import *import) {
    output(import, "Out", ir_clamp(input(import, "X"), 0, INFINITY));
}

static void import_relu6(Import *import) {
    output(import, "Out",
           ir_clamp(input(import, "X"), 0, retired_attribute(import, "threshold", 6)));
}

static void import_brelu(Import *import) {
    output(import, "Out",
           ir_clamp(input(import, "X"), attribute_real(import, "t_min", 0),
                    attribute_real(import, "t_max", 24)));
}

static void import_leaky_relu(Import *import) {
    Value *x = real_input(import, "X", 0);
    double slope = attribute_real(import, "alpha", 0.02);
    Function pick = slope <= 1 || saved_before(import, 2, 0) ? FUNCTION_MAX : FUNCTION_MIN;
    Value *result = ir_binary(pick, x, ir_times(x, slope));
    if (needs_gradient(import, result) && !saved_before(import, 2, 0)) {
        Value *is_negative = ir_less(slope > 0 ? result : x, ir_like(x, 0));
        result = with_slope(result, x, ir_select(is_negative, ir_like(x, slope), ir_like(x, 1)));
    }
    output(import, "Out", result);
}

static void import_prelu(Import *import) {
    enum { ALL, CHANNEL, ELEMENT };
    static const char *const modes[] = {"all", "channel", "element", NULL};
    int mode = attribute_choice(import, "mode", modes);
    Value *x = real_input(import, "X", mode == ALL ? 0 : 1);
    Value *slope = input(import, "Alpha");
    int rank = x->shape.rank;
    if (mode == ALL) {
        slope = ir_reshape(slope, (Shape){0});
    } else if (mode == CHANNEL) {
        int axis = channel_axis(import, rank);
        slope = vector_along(vector_input(import, "Alpha", x->element, x->shape.dims[axis], 0),
                             axis, rank);
    } else if (slope->shape.rank != rank) {
        slope = ir_reshape(slope, shape_part(x->shape, 1, rank));
    }
    output(import, "Out", where_above(x, 0, x, ir_multiply(x, slope)));
}

/* At inference, the random slope is its mean. */
static void import_rrelu(Import *import) {
    if (!attribute_bool(import, "is_test", false)) {
        import_fail(import, "is_test = false is not implemented");
    }
    Value *x = real_input(import, "X", 0);
    double lower = attribute_real(import, "lower", 1.0 / 8);
    double slope = (lower + attribute_real(import, "upper", 1.0 / 3)) / 2;
    output(import, "Out", where_above(x, 0, x, ir_times(x, slope)));
}

static void import_thresholded_relu(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *otherwise = ir_like(x, attribute_real(import, "value", 0));
    output(import, "Out", where_above(x, attribute_real(import, "threshold", 1), x, otherwise));
}

static Value *exponential_unit(Value *x, double height, double rate) {
    Value *below = ir_plus(ir_unary(FUNCTION_EXP, ir_times(x, rate)), -1);
    return where_above(x, 0, x, ir_times(below, height));
}

static void import_elu(Import *import) {
    Value *x = real_input(import, "X", 0);
    output(import, "Out", exponential_unit(x, attribute_real(import, "alpha", 1), 1));
}

static void import_celu(Import *import) {
    double alpha = attribute_real(import, "alpha", 1);
    output(import, "Out", exponential_unit(real_input(import, "X", 0), alpha, 1 / alpha));
}

static void import_selu(Import *import) {
    double alpha = attribute_real(import, "alpha", 1.6732632423543772);
    double scale = attribute_real(import, "scale", 1.0507009873554805);
    output(import, "Out", ir_times(exponential_unit(real_input(import, "X", 0), alpha, 1), scale));
}

static void import_gelu(Import *import) {
    const double root_of_two_over_pi = 0.7978845608028654;
    Value *x = real_input(import, "X", 0);
    if (attribute_bool(import, "approximate", false)) {
        /* (1 + tanh(u)) / 2 is sigmoid(2u). */
        Value *cubic = ir_multiply(x, ir_plus(ir_times(square_of(x), 0.044715), 1));
        Value *gate = ir_unary(FUNCTION_SIGMOID, ir_times(cubic, 2 * root_of_two_over_pi));
        output(import, "Out", ir_multiply(x, gate));
    } else {
        output(import, "Out", gelu_of(x));
    }
}

static void import_swish(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *gate = ir_unary(FUNCTION_SIGMOID, ir_times(x, retired_attribute(import, "beta", 1)));
    output(import, "Out", ir_multiply(x, gate));
}

/* Without `y`, the two halves of the last axis of `x` are the operands. */
static void import_swiglu(Import *import) {
    Value *x = real_input(import, "x", 1);
    Value *y = optional_input(import, "y");
    if (!y) {
        int last = x->shape.rank - 1;
        const Dim *half = dim_over(x->shape.dims[last], 2);
        ir_require_equal(x->shape.dims[last], dim_times(half, 2),
                         "the last extent and twice its half");
        y = ir_slice(x, last, half, half, 1);
        x = ir_slice(x, last, dim_constant(import->module, 0), half, 1);
    }
    output(import, "out", ir_multiply(silu_of(x), y));
}

static void import_hard_sigmoid(Import *import) {
    Value *line = ir_times(real_input(import, "X", 0), attribute_real(import, "slope", 0.2));
    output(import, "Out", ir_clamp(ir_plus(line, attribute_real(import, "offset", 0.5)), 0, 1));
}

static void import_hard_swish(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *gate = ir_clamp(ir_plus(x, retired_attribute(import, "offset", 3)), 0,
                           retired_attribute(import, "threshold", 6));
    output(import, "Out",
           ir_times(ir_multiply(x, gate), 1 / retired_attribute(import, "scale", 6)));
}

static void import_softplus(Import *import) {
    Value *x = real_input(import, "X", 0);
    double beta = attribute_real(import, "beta", 1);
    Value *steep = ir_times(x, beta);
    Value *curve = ir_times(softplus_of(steep), 1 / beta);
    output(import, "Out", where_above(steep, attribute_real(import, "threshold", 20), x, curve));
}

static void import_soft_relu(Import *import) {
    double limit = attribute_real(import, "threshold", 40);
    output(import, "Out", softplus_of(ir_clamp(real_input(import, "X", 0), -limit, limit)));
}

static void import_mish(Import *import) {
    Value *x = real_input(import, "X", 0);
    double threshold = attribute_real(import, "threshold", 20);
    /* With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2). Beyond 20 it is 1. */
    Value *growth = ir_unary(FUNCTION_EXP, ir_clamp(x, -INFINITY, 20));
    Value *numerator = ir_multiply(growth, ir_plus(growth, 2));
    Value *gate = ir_divide(numerator, ir_plus(numerator, 2));
    bool is_first_version = saved_before(import, 2, 3);
    if (threshold < 20 && (threshold > 0 || !is_first_version)) {
        /* Beyond the threshold, the logarithm is replaced by its asymptote. */
        gate = where_above(x, threshold, ir_unary(FUNCTION_TANH, x), gate);
        gate = is_first_version ? where_above(x, -threshold, gate, ir_unary(FUNCTION_TANH, growth))
                                : gate;
    }
    output(import, "Out", ir_multiply(x, gate));
}

static void import_logsigmoid(Import *import) {
    Value *negated = ir_unary(FUNCTION_NEGATE, real_input(import, "X", 0));
    output(import, "Out", ir_unary(FUNCTION_NEGATE, softplus_of(negated)));
}

static void import_softsign(Import *import) {
    Value *x = real_input(import, "X", 0);
    output(import, "Out", ir_divide(x, ir_plus(ir_unary(FUNCTION_ABS, x), 1)));
}

static void import_stanh(Import *import) {
    Value *inner = ir_times(real_input(import, "X", 0), attribute_real(import, "scale_a", 0.67));
    output(import, "Out",
           ir_times(ir_unary(FUNCTION_TANH, inner), attribute_real(import, "scale_b", 1.7159)));
}

static void import_tanh_shrink(Import *import) {
    Value *x = real_input(import, "X", 0);
    output(import, "Out", ir_subtract(x, ir_unary(FUNCTION_TANH, x)));
}

static void import_hard_shrink(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *threshold = ir_like(x, attribute_real(import, "threshold", 0.5));
    Function passes = saved_before(import, 3, 0) ? FUNCTION_LESS : FUNCTION_LESS_EQUAL;
    Value *is_kept = ir_binary(passes, threshold, ir_unary(FUNCTION_ABS, x));
    output(import, "Out", ir_select(is_kept, x, ir_like(x, 0)));
}

static void import_softshrink(Import *import) {
    Value *x = real_input(import, "X", 0);
    double lambda = attribute_real(import, "lambda", 0.5);
    output(import, "Out", ir_subtract(x, ir_clamp(x, -lambda, lambda)));
}

static void import_maxout(Import *import) {
    Value *x = real_input(import, "X", 2);
    int axis = attribute_axis(import, "axis", 1, x->shape.rank);
    int64_t groups = attribute_count(import, "groups", 0);
    Shape shape = shape_with(x->shape, axis, dim_over(x->shape.dims[axis], groups));
    Value *grouped =
        ir_reshape(x, shape_insert(shape, axis + 1, dim_constant(import->module, groups)));
    output(import, "Out", ir_reshape(ir_reduce(FUNCTION_MAX, grouped, 2U << axis), shape));
}

enum { PROBABILITIES, LOGARITHMS };

static void import_softmax(Import *import) {
    Value *x = real_input(import, "X", 0);
    int axis = attribute_axis(import, "axis", -1, x->shape.rank);
    Value *logits = at_least_vector(x);
    Value *result = import->variant == LOGARITHMS ? log_softmax_along(logits, axis)
                                                  : softmax_along(logits, axis);
    output(import, "Out", ir_reshape(result, x->shape));
}

IMPORTERS(activation) = {
    {"relu", import_relu, .lod_from = "X"},
    {"relu6", import_relu6, .lod_from = "X"},
    {"brelu", import_brelu, .lod_from = "X"},
    {"leaky_relu", import_leaky_relu, .lod_from = "X"},
    {"prelu", import_prelu, .lod_from = "X"},
    {"rrelu", import_rrelu, .lod_from = "X", .limits = "Training mode is refused."},
    {"thresholded_relu", import_thresholded_relu, .lod_from = "X"},
    {"elu", import_elu, .lod_from = "X"},
    {"celu", import_celu, .lod_from = "X"},
    {"selu", import_selu, .lod_from = "X"},
    {"gelu", import_gelu, .lod_from = "X"},
    {"swish", import_swish, .lod_from = "X"},
    {"silu", import_swish, .lod_from = "X"},
    {"swiglu", import_swiglu, .lod_from = "x"},
    {"hard_sigmoid", import_hard_sigmoid, .lod_from = "X"},
    {"hard_swish", import_hard_swish, .lod_from = "X"},
    {"softplus", import_softplus, .lod_from = "X"},
    {"soft_relu", import_soft_relu, .lod_from = "X"},
    {"mish", import_mish, .lod_from = "X"},
    {"logsigmoid", import_logsigmoid, .lod_from = "X"},
    {"softsign", import_softsign, .lod_from = "X"},
    {"stanh", import_stanh, .lod_from = "X"},
    {"tanh_shrink", import_tanh_shrink, .lod_from = "X"},
    {"hard_shrink", import_hard_shrink, .lod_from = "X"},
    {"softshrink", import_softshrink, .lod_from = "X"},
    {"maxout", import_maxout, .lod_from = "X"},
    {"softmax", import_softmax, PROBABILITIES, .lod_from = "X"},
    {"log_softmax", import_softmax, LOGARITHMS, .lod_from = "X"},
    {0},
};
