/* Works out the constants of integer ops. */
#include "passes/integer_layers.h"

#include "support/text.h"

#include <math.h>

#define MOST_BIAS 1073741824.0

static Value *named_weight(Module *module, const char *name, const char *part, Element element,
                           Shape shape, const void *data) {
    return ir_weight(module, string_printf(module->context, "%s.%s", name ? name : "tensor", part),
                     element, shape, data);
}

static Value *integer_weights(Module *module, const char *name, const char *part, int count,
                              const int32_t *integers) {
    return named_weight(module, name, part, ELEMENT_I32, SHAPE(dim_constant(module, count)),
                        COPY_ARRAY(module->context, int32_t, integers, count));
}

static bool is_level(int level) {
    return level >= INT8_MIN && level <= INT8_MAX;
}

static bool read_bounds(IntGrid grid, Levels *levels) {
    const int32_t *bounds = value_data(grid.levels);
    if (!bounds) {
        return false;
    }
    *levels = (Levels){1, bounds[GRID_ZERO], bounds[GRID_LOW], bounds[GRID_HIGH]};
    return is_level(levels->zero) && is_level(levels->low) && is_level(levels->high) &&
           levels->low <= levels->high;
}

bool grid_read(IntGrid grid, Levels *levels) {
    if (!value_data(grid.scale) || !read_bounds(grid, levels)) {
        return false;
    }
    levels->scale = element_read(ELEMENT_F32, value_data(grid.scale), 0).real;
    return isfinite(levels->scale) && levels->scale > 0;
}

IntGrid grid_create(Module *module, const char *name, Levels levels) {
    float *scale = NEW(module->context, float);
    *scale = (float)levels.scale;
    return (IntGrid){named_weight(module, name, "scale", ELEMENT_F32, (Shape){0}, scale),
                     integer_weights(module, name, "levels", GRID_LEVELS,
                                     (int32_t[]){levels.zero, levels.low, levels.high})};
}

/* The levels that `reals` were dequantized from, or NULL. */
static Value *source_levels(const Value *reals, Levels *levels) {
    const Op *op = value_defined_by(reals, &op_dequantize);
    return op && grid_read(op_grid(op), levels) ? op->operands.items[0] : NULL;
}

typedef struct Multiplier {
    int32_t multiplier;
    int shift;
} Multiplier;

/* Requantisation multiplies by less than a quarter. Returns false for any more. */
static bool split_ratio(double ratio, Multiplier *split) {
    if (!(ratio < 0.25)) {
        return false;
    }
    int exponent = 0;
    frexp(ratio, &exponent);
    split->shift = ratio > 0 && -exponent - 1 < MOST_SHIFT ? -exponent - 1 : MOST_SHIFT;
    split->multiplier = (int32_t)fmin(rint(ldexp(ratio, 32 + split->shift)), INT32_MAX);
    return true;
}

/* A layer's weights, as a matrix with a row for each filter and the channels running fastest. */
typedef struct Filters {
    const float *data;
    int64_t count;
    int64_t channels;
    int64_t taps;
    bool is_dense;
} Filters;

static Filters filters_of(const Op *layer) {
    const Value *weights = layer->operands.items[1];
    const int64_t rows = weights->shape.dims[0]->constant;
    const int64_t columns = weights->shape.dims[1]->constant;
    return layer->definition == &op_matmul
               ? (Filters){value_data(weights), columns, rows, 1, true}
               : (Filters){value_data(weights), rows, columns,
                           value_count(weights)->constant / rows / columns, false};
}

static void read_filter(const Filters *filters, int64_t filter, float *row) {
    for (int64_t tap = 0; tap < filters->taps; tap++) {
        for (int64_t channel = 0; channel < filters->channels; channel++) {
            *row++ =
                filters->data[filters->is_dense
                                  ? channel * filters->count + filter
                                  : (filter * filters->channels + channel) * filters->taps + tap];
        }
    }
}

static bool are_multiples(const float *row, int64_t depth, double step) {
    for (int64_t k = 0; k < depth; k++) {
        if (fabs(row[k] / step - rint(row[k] / step)) > 1e-3) {
            return false;
        }
    }
    return true;
}

double filter_step(const float *row, int64_t depth) {
    double peak = 0;
    for (int64_t k = 0; k < depth; k++) {
        if (!isfinite(row[k])) {
            return NAN;
        }
        peak = fmax(peak, fabsf(row[k]));
    }
    for (int top = INT8_MAX; top > INT8_MAX / 2 && peak > 0; top--) {
        if (are_multiples(row, depth, peak / top)) {
            return peak / top;
        }
    }
    return peak / INT8_MAX;
}

typedef struct Rounded {
    int8_t *weights;
    int32_t *bias;
    double *units; /* what 1 in each filter's sum stands for */
} Rounded;

/* `bias` may be NULL. A weight that is not finite gives a unit that is not. */
static Rounded round_filters(const Op *layer, const Value *bias, double input_scale) {
    Context *context = layer->module->context;
    const Filters filters = filters_of(layer);
    const int64_t depth = filters.taps * filters.channels;
    const Rounded rounded = {NEW_ARRAY(context, int8_t, filters.count * depth),
                             NEW_ARRAY(context, int32_t, filters.count),
                             NEW_ARRAY(context, double, filters.count)};
    float *row = NEW_ARRAY(context, float, depth);
    for (int64_t filter = 0; filter < filters.count; filter++) {
        read_filter(&filters, filter, row);
        const double addend =
            bias ? element_read(ELEMENT_F32, value_data(bias), filter % value_count(bias)->constant)
                       .real
                 : 0;
        double step = filter_step(row, depth);
        if (!isfinite(step) || !isfinite(addend)) {
            rounded.units[filter] = NAN;
            continue;
        }
        step = fmax(step, fabs(addend) / input_scale / MOST_BIAS);
        rounded.units[filter] = step * input_scale;
        rounded.bias[filter] = step > 0 ? (int32_t)rint(addend / rounded.units[filter]) : 0;
        for (int64_t k = 0; k < depth && step > 0; k++) {
            rounded.weights[filter * depth + k] = (int8_t)rint(row[k] / step);
        }
    }
    return rounded;
}

static bool set_multipliers(IntConvOperands *conv, const double *units, double output_scale) {
    Module *module = conv->input->module;
    const Shape shape = conv->bias->shape;
    int32_t *multipliers = NEW_ARRAY(module->context, int32_t, shape.dims[0]->constant);
    int8_t *shifts = NEW_ARRAY(module->context, int8_t, shape.dims[0]->constant);
    for (int64_t filter = 0; filter < shape.dims[0]->constant; filter++) {
        Multiplier split;
        if (!split_ratio(units[filter] / output_scale, &split)) {
            return false;
        }
        multipliers[filter] = split.multiplier;
        shifts[filter] = (int8_t)split.shift;
    }
    const char *name = conv->filter->name;
    conv->multipliers = named_weight(module, name, "multipliers", ELEMENT_I32, shape, multipliers);
    conv->shifts = named_weight(module, name, "shifts", ELEMENT_I8, shape, shifts);
    return true;
}

static void set_scales(IntConvOperands *conv, const double *units) {
    Module *module = conv->input->module;
    const Shape shape = conv->bias->shape;
    float *scales = NEW_ARRAY(module->context, float, shape.dims[0]->constant);
    for (int64_t filter = 0; filter < shape.dims[0]->constant; filter++) {
        scales[filter] = (float)units[filter];
    }
    conv->scales = named_weight(module, conv->filter->name, "scales", ELEMENT_F32, shape, scales);
}

/* One position, which sees `height` by `width` of the input. */
static Window single_window(const Dim *height, const Dim *width) {
    const Dim *one = dim_constant(height->module, 1);
    const Dim *none = dim_constant(height->module, 0);
    return (Window){2, {one, one}, {height, width}, {one, one}, {one, one}, {none, none}};
}

static Value *convolve(const Op *layer, const Value *bias, Value *input, Levels from,
                       const Levels *to) {
    Module *module = layer->module;
    const Filters filters = filters_of(layer);
    const Dim *one = dim_constant(module, 1);
    const Window window = filters.is_dense ? single_window(one, one) : op_window(layer);
    const Dim *channels = dim_constant(module, filters.channels);
    const Shape each = SHAPE(dim_constant(module, filters.count));
    Shape shape = each;
    for (int axis = 0; axis < window.rank; axis++) {
        shape = shape_append(shape, window.kernel[axis]);
    }
    const Rounded rounded = round_filters(layer, bias, from.scale);
    const char *name = layer->operands.items[1]->name;
    const Levels output = to ? *to : (Levels){1, 0, INT8_MIN, INT8_MAX};
    IntConvOperands conv = {
        .input = input,
        .filter =
            ir_weight(module, name, ELEMENT_I8, shape_append(shape, channels), rounded.weights),
        .bias = named_weight(module, name, "bias", ELEMENT_I32, each, rounded.bias),
        .levels = integer_weights(module, name, "levels", CONV_LEVELS,
                                  (int32_t[]){from.zero, output.zero, output.low, output.high})};
    if (!to) {
        set_scales(&conv, rounded.units);
    } else if (!set_multipliers(&conv, rounded.units, to->scale)) {
        return NULL;
    }
    if (filters.is_dense) {
        const Dim *rows = shape_count(module, shape_part(input->shape, 0, input->shape.rank - 1));
        conv.input = ir_reshape(input, SHAPE(rows, one, one, channels));
    }
    module_add_origin(module, layer);
    Value *result = ir_int_conv(&conv, &window, filters.is_dense ? 1 : op_integer(layer, "groups"));
    return ir_reshape(result, op_result(layer)->shape);
}

Value *integer_layer(const Op *op, const Levels *output) {
    const bool has_bias = op_role(op) == ROLE_BIAS;
    const Op *layer = has_bias ? role_sources(op).items[0]->op : op;
    const Op *source = value_defined_by(layer->operands.items[0], &op_dequantize);
    Levels from;
    if (!source) {
        return NULL;
    }
    const IntGrid grid = op_grid(source);
    if (grid_read(grid, &from)) {
        return convolve(layer, has_bias ? role_constant(op) : NULL, source->operands.items[0], from,
                        output);
    }
    /* A scale that is measured at run time is applied afterwards. */
    return output || has_bias || !read_bounds(grid, &from)
               ? NULL
               : ir_multiply(convolve(layer, NULL, source->operands.items[0], from, NULL),
                             grid.scale);
}

Value *integer_sum(const Op *op, const Levels *output) {
    enum { FACTOR_BITS = 15 };
    Levels from[2];
    Value *left = source_levels(op->operands.items[0], &from[0]);
    Value *right = source_levels(op->operands.items[1], &from[1]);
    if (!left || !right) {
        return NULL;
    }
    int exponent = 0;
    frexp(fmax(from[0].scale, from[1].scale) / output->scale, &exponent);
    const int shift = FACTOR_BITS - exponent < MOST_SHIFT ? FACTOR_BITS - exponent : MOST_SHIFT;
    if (shift < 0) {
        return NULL;
    }
    int32_t terms[ADD_TERMS] = {[ADD_OFFSET] = output->zero * (1 << shift) + (1 << shift) / 2,
                                [ADD_SHIFT] = shift,
                                [ADD_LOW] = output->low,
                                [ADD_HIGH] = output->high};
    for (int side = ADD_LEFT; side <= ADD_RIGHT; side++) {
        terms[side] =
            (int32_t)fmin(rint(ldexp(from[side].scale / output->scale, shift)), INT16_MAX);
        terms[ADD_OFFSET] -= terms[side] * from[side].zero;
    }
    return ir_int_add(left, right,
                      integer_weights(op->module, op_result(op)->name, "terms", ADD_TERMS, terms));
}

static Value *average_axes(Value *input, Value *terms, unsigned axes) {
    Module *module = input->module;
    const Shape shape = input->shape;
    const int first = __builtin_ctz(axes);
    const int end = first + __builtin_popcount(axes);
    const Dim *height = shape_count(module, shape_part(shape, first, end - 1));
    const Dim *none = dim_constant(module, 0);
    const Window window = single_window(height, shape.dims[end - 1]);
    input = ir_reshape(input, SHAPE(shape_count(module, shape_part(shape, 0, first)), height,
                                    shape.dims[end - 1],
                                    shape_count(module, shape_part(shape, end, shape.rank))));
    return ir_int_average(input, terms, &window, (const Dim *[]){none, none, none, none});
}

Value *integer_average(const Op *op, const Levels *output) {
    Levels from;
    Multiplier split;
    Value *input = source_levels(role_sources(op).items[0], &from);
    if (!input || !split_ratio(from.scale / output->scale / AVERAGE_GAIN, &split)) {
        return NULL;
    }
    Value *terms = integer_weights(op->module, op_result(op)->name, "terms", AVERAGE_TERMS,
                                   (int32_t[]){from.zero, output->zero, output->low, output->high,
                                               split.multiplier, split.shift});
    if (op->definition != &op_pool) {
        return ir_reshape(average_axes(input, terms, op_reduced_axes(op->operands.items[0]->op)),
                          op_result(op)->shape);
    }
    const Window window = op_window(op);
    return ir_int_average(input, terms, &window,
                          op_dim_list(op, "counted_margins", 2 * window.rank));
}
