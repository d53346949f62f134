/* Normalisation layers, and the per-channel scaling that they end with. */
#include "frontend/layers.h"
#include "frontend/slopes.h"

typedef struct Moments {
    Value *mean;
    Value *variance; /* biased */
} Moments;

static Moments moments_along(Value *x, unsigned axes) {
    Value *mean = ir_mean(x, axes);
    return (Moments){mean, ir_mean(square_of(ir_subtract(x, mean)), axes)};
}

static Value *inverse_deviation(Import *import, Value *variance) {
    return power_of(ir_plus(variance, attribute_real(import, "epsilon", 1e-5)), -0.5);
}

/* The vector in a slot, with one element for each channel of `x`. */
static Value *channel_vector(Import *import, const char *slot, const Value *x, double filler) {
    const Dim *channels = x->shape.dims[channel_axis(import, x->shape.rank)];
    return vector_input(import, slot, x->element, channels, filler);
}

static Value *along_channels(Import *import, Value *vector, const Value *x) {
    return vector_along(vector, channel_axis(import, x->shape.rank), x->shape.rank);
}

static Value *scale_channels(Import *import, Value *x, Value *scale, Value *shift) {
    return ir_add(ir_multiply(x, along_channels(import, scale, x)),
                  along_channels(import, shift, x));
}

/* Sets a statistic, which has none of the input's LoD. */
static void output_statistic(Import *import, const char *slot, Value *value) {
    output_with_lod(import, slot, 0, value, (Lod){0});
}

/* Makes the channels of `x` as fixed as those of the parameter in a slot, if there is one. */
static Value *with_channels_of(Import *import, Value *x, const char *slot) {
    Value *parameter = optional_input(import, slot);
    return parameter ? ir_assume_dim(x, channel_axis(import, x->shape.rank), value_count(parameter),
                                     "the input's channels")
                     : x;
}

static Value *blend(Value *running, Value *batch, Value *momentum) {
    return ir_add(ir_multiply(running, momentum), ir_multiply(batch, one_minus(momentum)));
}

static Value *normalize_by_batch(Import *import, Value *x, Moments running) {
    int rank = x->shape.rank;
    int axis = channel_axis(import, rank);
    Moments batch = moments_along(x, axes_between(0, rank) & ~(1U << axis));
    batch = (Moments){ir_flatten(batch.mean), ir_flatten(batch.variance)};
    Value *inverse = inverse_deviation(import, batch.variance);
    Value *scale = ir_multiply(inverse, channel_vector(import, "Scale", x, 1));
    Value *shift =
        ir_subtract(channel_vector(import, "Bias", x, 0), ir_multiply(batch.mean, scale));
    Value *momentum = attribute_scalar(import, "momentum", "MomentumTensor", x->element, 0.9);
    Moments next = {blend(running.mean, batch.mean, momentum),
                    blend(running.variance, batch.variance, momentum)};
    const Dim *samples = shape_count(import->module, shape_remove(x->shape, axis));
    if (samples->least <= 1) {
        /* A lone sample passes through, and leaves the running statistics alone. */
        Value *several =
            ir_less(ir_number(import->module, ELEMENT_I64, 1), ir_dim(ELEMENT_I64, samples));
        scale = ir_select(several, scale, ir_like(x, 1));
        shift = ir_select(several, shift, ir_like(x, 0));
        next.mean = ir_select(several, next.mean, running.mean);
        next.variance = ir_select(several, next.variance, running.variance);
    }
    output_statistic(import, "MeanOut", next.mean);
    output_statistic(import, "VarianceOut", next.variance);
    output_statistic(import, "SavedMean", batch.mean);
    output_statistic(import, "SavedVariance", inverse);
    return scale_channels(import, x, scale, shift);
}

/* Also sets the statistics. */
static Value *batch_normalized(Import *import) {
    Value *x = with_channels_of(import, real_input(import, "X", 2), "Mean");
    Moments running = {channel_vector(import, "Mean", x, 0),
                       channel_vector(import, "Variance", x, 1)};
    bool is_test = attribute_bool(import, "is_test", false) &&
                   !attribute_bool(import, "trainable_statistics", false);
    if (!is_test && !attribute_bool(import, "use_global_stats", false)) {
        return normalize_by_batch(import, x, running);
    }
    Value *scale = ir_multiply(inverse_deviation(import, running.variance),
                               channel_vector(import, "Scale", x, 1));
    Value *shift =
        ir_subtract(channel_vector(import, "Bias", x, 0), ir_multiply(running.mean, scale));
    output_statistic(import, "MeanOut", running.mean);
    output_statistic(import, "VarianceOut", running.variance);
    return scale_channels(import, x, scale, shift);
}

static void import_batch_norm(Import *import) {
    output(import, "Y", batch_normalized(import));
}

static void import_activated_batch_norm(Import *import) {
    enum { IDENTITY, LEAKY_RELU, ELU };
    static const char *const names[] = {"identity", "leaky_relu", "elu", NULL};
    int activation = attribute_choice(import, "activation", names);
    Value *y = batch_normalized(import);
    if (activation != IDENTITY) {
        Value *below = activation == ELU ? ir_unary(FUNCTION_EXPM1, y) : y;
        y = ir_select(ir_less(y, ir_like(y, 0)),
                      ir_times(below, attribute_real(import, "alpha", 0.1)), y);
    }
    output(import, "Y", y);
}

static void import_affine_channel(Import *import) {
    Value *x = with_channels_of(import, real_input(import, "X", 2), "Scale");
    output(import, "Out",
           scale_channels(import, x, channel_vector(import, "Scale", x, 1),
                          channel_vector(import, "Bias", x, 0)));
}

static void import_layer_norm(Import *import) {
    Value *x = real_input(import, "X", 1);
    int axis = attribute_axis(import, "begin_norm_axis", 1, x->shape.rank);
    output(import, "Y", layer_normalized(import, x, axis, "Bias"));
    if (needs_output(import, "Mean") || needs_output(import, "Variance")) {
        Moments moments = moments_along(x, axes_between(axis, x->shape.rank));
        Shape shape = shape_part(x->shape, 0, axis);
        if (declared_output_rank(import, "Mean") != axis) {
            shape = SHAPE(shape_count(import->module, shape));
        }
        output_statistic(import, "Mean", ir_reshape(moments.mean, shape));
        output_statistic(import, "Variance", ir_reshape(moments.variance, shape));
    }
}

static void import_rms_norm(Import *import) {
    if (attribute_real(import, "quant_scale", 0) > 0) {
        import_fail(import, "a positive quant_scale is not implemented");
    }
    Value *x = real_input(import, "x", 1);
    Shape shape = x->shape;
    int axis = attribute_axis(import, "begin_norm_axis", 1, shape.rank);
    if (has_input(import, "residual") || has_input(import, "bias")) {
        x = merge_axes(ir_add(x, ir_assume(input(import, "residual"), shape, "residual")), axis,
                       shape.rank);
        x = with_bias(import, x, "bias");
        output(import, "residual_out", ir_reshape(x, shape));
    } else {
        x = merge_axes(x, axis, shape.rank);
    }
    x = ir_multiply(x, inverse_deviation(import, ir_mean(square_of(x), 1U << axis)));
    x = ir_multiply(x, vector_input(import, "norm_weight", x->element, x->shape.dims[axis], 1));
    output(import, "out", ir_reshape(with_bias(import, x, "norm_bias"), shape));
}

static unsigned image_axes(Import *import, const Value *x) {
    return axes_between(1, x->shape.rank) & ~(1U << channel_axis(import, x->shape.rank));
}

/* Normalises by moments that broadcast against `x`, then applies Scale and Bias. */
static Value *normalize_by(Import *import, Value *x, Moments moments) {
    Value *scale = ir_multiply(inverse_deviation(import, moments.variance),
                               along_channels(import, channel_vector(import, "Scale", x, 1), x));
    return ir_add(ir_multiply(ir_subtract(x, moments.mean), scale),
                  along_channels(import, channel_vector(import, "Bias", x, 0), x));
}

static void import_instance_norm(Import *import) {
    Value *x = with_channels_of(import, real_input(import, "X", 2), "Scale");
    Moments moments = moments_along(x, image_axes(import, x));
    output(import, "Y", normalize_by(import, x, moments));
    output_statistic(import, "SavedMean", ir_flatten(moments.mean));
    output_statistic(import, "SavedVariance",
                     ir_flatten(inverse_deviation(import, moments.variance)));
}

/* The mean over each group, as [batch, groups, 1], and in `spread` shaped to broadcast against the
 * channels. Each channel is reduced first, so that the large tensor keeps its shape and layout. */
static Value *group_means(Import *import, Value *x, Shape grouping, Value **spread) {
    Value *channel_means = ir_mean(x, image_axes(import, x));
    Value *means = ir_mean(ir_reshape(channel_means, grouping), 1U << 2);
    *spread = ir_reshape(ir_broadcast(means, grouping), channel_means->shape);
    return means;
}

static void import_group_norm(Import *import) {
    Value *x = with_channels_of(import, real_input(import, "X", 2), "Scale");
    int64_t count = attribute_count(import, "groups", 0);
    const Dim *channels = x->shape.dims[channel_axis(import, x->shape.rank)];
    Shape grouping =
        SHAPE(x->shape.dims[0], dim_constant(import->module, count), dim_over(channels, count));
    ir_require_equal(channels, dim_times(grouping.dims[2], count),
                     "the channels of the input and of its whole groups");
    Moments moments = {0};
    Value *mean = group_means(import, x, grouping, &moments.mean);
    Value *variance =
        group_means(import, square_of(ir_subtract(x, moments.mean)), grouping, &moments.variance);
    output(import, "Y", normalize_by(import, x, moments));
    output_statistic(import, "Mean", ir_squeeze(mean, 1U << 2));
    output_statistic(import, "Variance", ir_squeeze(variance, 1U << 2));
}

/* Zeroes each slot of `y` whose first column, the number of shows, is zero in `x`. */
static Value *hide_unshown_slots(Value *y, Value *x, int64_t slot_width) {
    Index i = index_of(y->shape);
    const Expr *width = expr_integer(y->module, slot_width);
    const Expr *shows = LOAD(x, i.at[0], expr_multiply(expr_floor_divide(i.at[1], width), width));
    const Expr *unshown = expr_less(expr_unary(FUNCTION_ABS, shows), expr_like(shows, 1e-7));
    return ir_generate(y->shape, expr_select(unshown, expr_like(shows, 0), expr_load(y, i)));
}

static void import_data_norm(Import *import) {
    input_of_rank(import, "X", 2);
    Value *x = with_channels_of(import, real_input(import, "X", 2), "BatchSize");
    Value *size = channel_vector(import, "BatchSize", x, 1);
    Value *means = ir_divide(channel_vector(import, "BatchSum", x, 0), size);
    Value *scales = power_of(ir_divide(size, channel_vector(import, "BatchSquareSum", x, 1)), 0.5);
    Value *y = ir_multiply(ir_subtract(x, means), scales);
    if (attribute_bool(import, "enable_scale_and_shift", false)) {
        y = scale_channels(import, y, channel_vector(import, "scale_w", x, 1),
                           channel_vector(import, "bias", x, 0));
    }
    int64_t slot_width = attribute_integer(import, "slot_dim", -1);
    if (slot_width > 0) {
        y = hide_unshown_slots(y, x, slot_width < MAX_EXTENT ? slot_width : MAX_EXTENT);
    }
    output(import, "Y", y);
    output_statistic(import, "Means", means);
    output_statistic(import, "Scales", scales);
}

static void import_lrn(Import *import) {
    Value *x = real_input(import, "X", 2);
    int axis = channel_axis(import, x->shape.rank);
    int64_t size = attribute_count(import, "n", 5);
    Index i = index_of(x->shape);
    const Expr *tap = expr_counter(dim_constant(import->module, size));
    const Expr *channel =
        expr_add(i.at[axis], expr_add(tap, expr_integer(x->module, (1 - size) / 2)));
    const Expr *neighbour =
        expr_load_if(expr_within(channel, x->shape.dims[axis]), x, index_with(i, axis, channel));
    Value *energy =
        ir_generate(x->shape, expr_reduce(FUNCTION_ADD, tap, expr_multiply(neighbour, neighbour)));
    Value *base = ir_plus(ir_times(energy, attribute_real(import, "alpha", 1e-4)),
                          attribute_real(import, "k", 2));
    output(import, "Out", ir_multiply(x, power_of(base, -attribute_real(import, "beta", 0.75))));
    output(import, "MidOut", base);
}

static Value *unit_vector(Value *vector, double epsilon) {
    return ir_divide(vector, ir_plus(euclidean_norm(vector, axes_between(0, 2)), epsilon));
}

/* Divides a weight by its largest singular value, as power iteration from U and V estimates it. */
static void import_spectral_norm(Import *import) {
    enum { MOST_ITERATIONS = 1000 };
    Value *weight = real_input(import, "Weight", 2);
    int rank = weight->shape.rank;
    int64_t iterations = attribute_integer(import, "power_iters", 1);
    if (iterations > MOST_ITERATIONS) {
        import_fail(import, "power_iters can be at most %d", MOST_ITERATIONS);
    }
    double epsilon = attribute_real(import, "eps", 1e-12);
    int axis = attribute_axis(import, "dim", 0, rank);
    Value *moved = ir_move_axis(weight, axis, 0);
    Value *matrix = merge_axes(moved, 1, rank);
    Value *u =
        ir_unsqueeze(vector_input(import, "U", weight->element, matrix->shape.dims[0], 0), 1);
    Value *v =
        ir_unsqueeze(vector_input(import, "V", weight->element, matrix->shape.dims[1], 0), 0);
    for (int64_t iteration = 0; iteration < iterations; iteration++) {
        v = unit_vector(ir_reduce(FUNCTION_ADD, ir_multiply(matrix, u), 1U << 0), epsilon);
        u = unit_vector(ir_reduce(FUNCTION_ADD, ir_multiply(matrix, v), 1U << 1), epsilon);
    }
    Value *sigma = reduce_whole(FUNCTION_ADD, ir_multiply(ir_multiply(matrix, v), u));
    Value *result = ir_divide(weight, sigma);
    /* Paddle's gradient is no derivative: it only scales each element of the cotangent. */
    Value *shares = ir_multiply(ir_multiply(u, v), reduce_whole(FUNCTION_ADD, result));
    Value *slopes = ir_reshape(ir_divide(one_minus(shares), sigma), moved->shape);
    output(import, "Out", with_slope(result, weight, ir_move_axis(slopes, 0, axis)));
}

IMPORTERS(normalization) = {
    {"batch_norm", import_batch_norm, .lod_from = "X"},
    {"sync_batch_norm", import_batch_norm, .lod_from = "X",
     .limits = "In training mode, the statistics are those of this process's batch."},
    {"inplace_abn", import_activated_batch_norm, .lod_from = "X"},
    {"affine_channel", import_affine_channel, .lod_from = "X"},
    {"layer_norm", import_layer_norm, .lod_from = "X"},
    {"rms_norm", import_rms_norm, .lod_from = "x", .limits = "Quantised output is refused."},
    {"instance_norm", import_instance_norm, .lod_from = "X"},
    {"group_norm", import_group_norm, .lod_from = "X"},
    {"data_norm", import_data_norm, .lod_from = "X"},
    {"lrn", import_lrn, .lod_from = "X"},
    {"spectral_norm", import_spectral_norm, .lod_from = "Weight"},
    {0},
};
