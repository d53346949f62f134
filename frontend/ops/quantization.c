/* Paddle's simulated quantisation. Quantised values stay floats that hold whole numbers.
 *
 * A scale is the magnitude that maps to the highest level: 127 for 8 bits. Under --int8, an
 * activation with one scale passes through `quantize` and `dequantize` instead, with a scale of 1
 * on the way back for as long as Paddle has whole numbers. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/state.h"

#include <inttypes.h>
#include <math.h>

typedef enum Rounding {
    ROUND_TO_EVEN,        /* then clamp, to a range with one more level below zero than above */
    ROUND_AFTER_CLAMPING, /* halves go away from zero */
    ROUND_TO_EVEN_AFTER_CLAMPING /* what the vector code of Paddle 1 makes of that */
} Rounding;

enum { QUANTIZE_ONLY, QUANTIZE_AND_DEQUANTIZE };

static bool is_one_float(const Value *scale) {
    return scale->element == ELEMENT_F32 && dim_is(value_count(scale), 1);
}

static Value *quantize_to_integers(Value *x, Value *scale, double highest, Rounding rounding) {
    const int64_t high = (int64_t)highest;
    const int64_t bounds[GRID_LEVELS] = {0, -high - (rounding == ROUND_TO_EVEN), high};
    const IntGrid grid = {ir_reshape(ir_divide(scale, ir_like(scale, highest)), (Shape){0}),
                          ir_integers(x->module, ELEMENT_I32, GRID_LEVELS, bounds)};
    return ir_dequantize(ir_quantize(x, grid), (IntGrid){ir_like(x, 1), grid.levels});
}

static Value *quantize(const Import *import, Value *x, Value *scale, double highest,
                       Rounding rounding) {
    Value *is_tiny = ir_binary(FUNCTION_LESS_EQUAL, scale, ir_like(scale, 1e-30));
    Value *usable = ir_select(is_tiny, ir_plus(scale, 1e-6), scale);
    if (import->state->uses_int8 && !value_data(x) && x->element == ELEMENT_F32 &&
        is_one_float(scale) && highest >= 1 && highest <= INT8_MAX && highest == floor(highest)) {
        return quantize_to_integers(x, usable, highest, rounding);
    }
    Value *inverse = ir_divide(ir_like(scale, 1), usable);
    Value *factor = ir_times(inverse, highest);
    if (rounding == ROUND_TO_EVEN) {
        return ir_clamp(ir_unary(FUNCTION_RINT, ir_multiply(x, factor)), -highest - 1, highest);
    }
    Value *clamped = ir_min(ir_max(x, ir_unary(FUNCTION_NEGATE, scale)), scale);
    return ir_unary(rounding == ROUND_AFTER_CLAMPING ? FUNCTION_ROUND : FUNCTION_RINT,
                    ir_multiply(clamped, factor));
}

static Value *dequantize(Value *levels, Value *scale, double highest) {
    const Op *pair = value_defined_by(levels, &op_dequantize);
    if (pair && is_one_float(scale)) {
        IntGrid grid = op_grid(pair);
        Value *step = ir_reshape(ir_divide(scale, ir_like(scale, highest)), (Shape){0});
        grid.scale = ir_multiply(grid.scale, step);
        return ir_dequantize(pair->operands.items[0], grid);
    }
    return ir_divide(ir_multiply(levels, scale), ir_like(scale, highest));
}

static double highest_of_bits(const Import *import, int64_t bits) {
    if (bits < 1 || bits > 32) {
        import_fail(import, "the number of bits must be from 1 to 32, but it is %" PRId64, bits);
    }
    return (double)((INT64_C(1) << (bits - 1)) - 1);
}

static double highest_level(Import *import) {
    return attribute_real(import, "qmax",
                          highest_of_bits(import, attribute_integer(import, "bit_length", 8)));
}

static Rounding read_rounding(Import *import, Rounding otherwise) {
    if (saved_before(import, 2, 0) && !has_attribute(import, "round_type") &&
        otherwise == ROUND_AFTER_CLAMPING) {
        return ROUND_TO_EVEN_AFTER_CLAMPING;
    }
    int64_t rounding = attribute_integer(import, "round_type", otherwise);
    if (rounding != ROUND_TO_EVEN && rounding != ROUND_AFTER_CLAMPING) {
        import_fail(import, "round_type must be 0 or 1, but it is %" PRId64, rounding);
    }
    return (Rounding)rounding;
}

/* Quantised weights may be stored as integers. */
static Value *input_reals(Import *import, const char *slot) {
    Value *value = input(import, slot);
    return element_is_float(value->element) ? value : ir_cast(value, ELEMENT_F32);
}

static Value *as_scalar(Value *value) {
    return ir_reshape(value, (Shape){0});
}

static Value *per_channel(Value *scales, const Value *x, int axis) {
    if (axis >= x->shape.rank) {
        module_fail(x->module, "%s has no axis of channels", value_type_string(x));
    }
    scales = ir_assume_dim(ir_flatten(scales), 0, x->shape.dims[axis], "the scales");
    return vector_along(scales, axis, x->shape.rank);
}

/* The largest magnitude over all axes but those whose bits are set. */
static Value *measure(Value *x, unsigned kept_axes) {
    unsigned axes = axes_between(0, x->shape.rank) & ~kept_axes;
    return ir_max(ir_reduce(FUNCTION_MAX, ir_unary(FUNCTION_ABS, x), axes), ir_like(x, 0));
}

static Value *output_scale(Import *import, Value *scale) {
    output(import, "OutScale", ir_flatten(scale));
    return scale;
}

static Value *measure_channels(Import *import, Value *x) {
    int axis = attribute_axis(import, "quant_axis", 0, x->shape.rank);
    return output_scale(import, measure(x, 1U << axis));
}

static Value *measure_moving_average(Import *import, Value *x) {
    double rate = attribute_real(import, "moving_rate", 0.9);
    Value *weight = ir_plus(ir_times(input_reals(import, "InState"), rate), 1);
    Value *sum = ir_add(ir_times(input_reals(import, "InAccum"), rate), as_scalar(measure(x, 0)));
    output(import, "OutState", weight);
    output(import, "OutAccum", sum);
    return output_scale(import, as_scalar(ir_divide(sum, weight)));
}

static void output_fake(Import *import, Value *x, Value *scale) {
    double highest = highest_level(import);
    Value *out = quantize(import, x, scale, highest, read_rounding(import, ROUND_AFTER_CLAMPING));
    output_with_lod(import, "Out", 0,
                    import->variant == QUANTIZE_ONLY ? out : dequantize(out, scale, highest),
                    input_lod(import, "X", 0));
}

static void import_abs_max(Import *import) {
    Value *x = input_reals(import, "X");
    output_fake(import, x, output_scale(import, measure(x, 0)));
}

static void import_channel_abs_max(Import *import) {
    Value *x = input_reals(import, "X");
    output_fake(import, x, measure_channels(import, x));
}

static void import_moving_average(Import *import) {
    Value *x = input_reals(import, "X");
    output_fake(import, x,
                attribute_bool(import, "is_test", false) ? as_scalar(input_reals(import, "InScale"))
                                                         : measure_moving_average(import, x));
}

/* The op updates the recent magnitudes in place, though it lists them as an output alone. */
static Value *recent_magnitudes(Import *import, const Value *scale) {
    Shape shape =
        SHAPE(dim_constant(import->module, attribute_count(import, "window_size", 10000)));
    Strings names = source_slot(&import->op->outputs, "OutScales");
    Value *saved = names.count > 0
                       ? variable_content(import, import_variable(import, names.items[0])).value
                       : NULL;
    return saved ? ir_reshape(saved, shape) : ir_broadcast(ir_like(scale, 0), shape);
}

/* The scale rises at once, and falls when the magnitude that set it leaves the window. */
static Value *measure_window(Import *import, Value *x, Value *scale) {
    Value *recent = recent_magnitudes(import, scale);
    Value *current = as_scalar(measure(x, 0));
    Value *step = as_scalar(input_indices(import, "Iter"));
    Value *slots = positions_below(recent->shape.dims[0]);
    Value *slot = ir_binary(FUNCTION_MODULO, step, ir_dim(ELEMENT_I64, recent->shape.dims[0]));
    Value *gap = ir_unary(FUNCTION_ABS, ir_subtract(ir_gather(recent, 0, slot, "a step"), scale));
    recent = ir_select(ir_equal(slots, slot), current, recent);
    output(import, "OutScales", recent);
    Value *peak = as_scalar(measure(ir_select(ir_less(slots, step), recent, ir_like(x, 0)), 0));
    Value *lowered = ir_select(ir_less(gap, ir_like(gap, 1e-6)), peak, scale);
    return output_scale(import, ir_select(ir_less(scale, current), current, lowered));
}

static void import_range_abs_max(Import *import) {
    Value *x = input_reals(import, "X");
    Value *scale = as_scalar(input_reals(import, "InScale"));
    bool is_test = attribute_bool(import, "is_test", false);
    output_fake(import, x, is_test ? scale : measure_window(import, x, scale));
}

static void import_observer(Import *import) {
    Value *x = input(import, "X");
    if (!attribute_bool(import, "is_test", false) && has_input(import, "InState")) {
        measure_moving_average(import, x);
    }
    output_with_lod(import, "Out", 0, x, input_lod(import, "X", 0));
}

static void import_dequantize(Import *import) {
    output(import, "Out",
           dequantize(input_reals(import, "X"), as_scalar(input_reals(import, "Scale")),
                      attribute_real(import, "max_range", 127)));
}

/* The table holds the magnitudes, and the top bit of a code is its sign. */
static void import_dequantize_log(Import *import) {
    enum { LEVELS = 128 };
    Value *codes = input_indices(import, "X");
    Value *levels = ir_binary(FUNCTION_MODULO, codes, ir_like(codes, LEVELS));
    Value *sizes = ir_gather(ir_flatten(input_reals(import, "Dict")), 0, levels, "a level");
    output(import, "Out",
           ir_select(ir_less(codes, ir_like(codes, 0)), ir_unary(FUNCTION_NEGATE, sizes), sizes));
}

/* With two scales, X is the product of a weight quantised by channel and a quantised activation. */
static void import_channel_dequantize(Import *import) {
    Value *x = input_reals(import, "X");
    Values scales = inputs(import, "Scales");
    Integers bits = attribute_integers(import, "quant_bits");
    if (scales.count < 1 || scales.count > 2 || (bits.count != 0 && bits.count < scales.count)) {
        import_fail(import, "there must be one or two scales, each with its quant_bits");
    }
    int axis = scales.count == 1 ? attribute_axis(import, "quant_axis", 0, x->shape.rank)
                                 : attribute_axis(import, "x_num_col_dims", 1, x->shape.rank);
    Value *scale = per_channel(scales.items[0], x, axis);
    double highest = highest_of_bits(import, bits.count > 0 ? bits.items[0] : 8);
    if (scales.count == 2) {
        scale = ir_multiply(scale, as_scalar(scales.items[1]));
        highest *= highest_of_bits(import, bits.count > 0 ? bits.items[1] : 8);
    }
    output(import, "Out", dequantize(x, scale, highest));
}

static bool is_by_channel(Import *import) {
    return attribute_integer(import, "quant_axis", 0) >= 0;
}

static Value *saved_scale(Import *import, const Value *x) {
    Value *scale = input_reals(import, "Scale");
    return is_by_channel(import)
               ? per_channel(scale, x, attribute_axis(import, "quant_axis", 0, x->shape.rank))
               : as_scalar(scale);
}

static void output_linear(Import *import, Value *x, Value *converted) {
    bool only_observes = attribute_bool(import, "only_observer", false);
    output_with_lod(import, "Y", 0, only_observes ? x : converted, input_lod(import, "X", 0));
}

/* Paddle's kernels never read ZeroPoint or qmin. */
static void import_quantize_linear(Import *import) {
    enum { FLOAT8_E4M3_LIMIT = 448, FLOAT8_E5M2_LIMIT = 57344 };
    double highest = highest_level(import);
    if (highest == FLOAT8_E4M3_LIMIT || highest == FLOAT8_E5M2_LIMIT) {
        import_fail(import, "qmax = %g asks for 8-bit floats, which are not supported", highest);
    }
    Value *x = input_reals(import, "X");
    Value *scale = attribute_bool(import, "is_test", true) ? saved_scale(import, x)
                   : is_by_channel(import)                 ? measure_channels(import, x)
                                                           : measure_moving_average(import, x);
    output_linear(import, x,
                  quantize(import, x, scale, highest, read_rounding(import, ROUND_TO_EVEN)));
}

static void import_dequantize_linear(Import *import) {
    Value *x = input_reals(import, "X");
    output_linear(import, x, dequantize(x, saved_scale(import, x), highest_level(import)));
}

IMPORTERS(quantization) = {
    {"dequantize_abs_max", import_dequantize, .lod_from = "X"},
    {"dequantize_linear", .import = import_dequantize_linear},
    {"dequantize_log", import_dequantize_log, .lod_from = "X"},
    {"fake_channel_wise_dequantize_max_abs", import_channel_dequantize, .lod_from = "X"},
    {"fake_channel_wise_quantize_abs_max", import_channel_abs_max, .variant = QUANTIZE_ONLY},
    {"fake_channel_wise_quantize_dequantize_abs_max", import_channel_abs_max,
     .variant = QUANTIZE_AND_DEQUANTIZE},
    {"fake_dequantize_max_abs", import_dequantize, .lod_from = "X"},
    {"fake_quantize_abs_max", import_abs_max, .variant = QUANTIZE_ONLY},
    {"fake_quantize_dequantize_abs_max", import_abs_max, .variant = QUANTIZE_AND_DEQUANTIZE},
    {"fake_quantize_dequantize_moving_average_abs_max", import_moving_average,
     .variant = QUANTIZE_AND_DEQUANTIZE},
    {"fake_quantize_moving_average_abs_max", import_moving_average, .variant = QUANTIZE_ONLY},
    {"fake_quantize_range_abs_max", import_range_abs_max, .variant = QUANTIZE_ONLY},
    {"moving_average_abs_max_scale", .import = import_observer},
    {"quantize_linear", import_quantize_linear, .limits = "8-bit floats are refused."},
    {0},
};
