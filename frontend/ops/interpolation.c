/* Resizing of images. Each axis's source positions and weights are worked out once, as vectors,
 * and channels-last loops read the image through them. Positions are computed in f32, as
 * Paddle computes them. */
#include "frontend/maths.h"
#include "frontend/window.h"
#include "ir/estimate.h"

#include <assert.h>
#include <math.h>

/* A variant is a method, plus SECOND_VERSION for the _v2 ops. */
typedef enum Method { NEAREST, LINEAR, CUBIC } Method;
enum { SECOND_VERSION = 4, MOST_TAPS = 4 };

typedef struct Resize {
    Value *x; /* channels last */
    Method method;
    bool aligns_corners;
    bool samples_centres;
    Shape from;
    Shape to;
    Value *scales[MAX_WINDOW_RANK]; /* f32 scalars that set the steps; or NULL */
} Resize;

/* What one axis reads for an output position. The weights of a single tap are unset. */
typedef struct Taps {
    int count;
    const Expr *positions[MOST_TAPS];
    const Expr *weights[MOST_TAPS];
} Taps;

/* The scale of one axis, or NULL if the op has none. */
static Value *read_scale(Import *import, int axis, int rank) {
    Module *module = import->module;
    if (has_input(import, "Scale")) {
        Value *scales = ir_flatten(ir_cast(input(import, "Scale"), ELEMENT_F32));
        if (!dim_is(scales->shape.dims[0], 1)) {
            scales = ir_assume(scales, SHAPE(dim_constant(module, rank)), "Scale");
            scales = ir_slice(scales, 0, dim_constant(module, axis), dim_constant(module, 1), 1);
        }
        Value *scale = ir_reshape(scales, (Shape){0});
        ir_check(ir_less(ir_like(scale, 0), scale), "the scale must be positive");
        return scale;
    }
    Reals scales = attribute_reals(import, "scale");
    if (scales.count > 1 && scales.count < rank) {
        import_fail(import, "scale must have %d entries, but has %d", rank, scales.count);
    }
    double scale = scales.count == 0 ? 0 : scales.items[axis % scales.count];
    return scale > 0 ? ir_number(module, ELEMENT_F32, scale) : NULL;
}

static const Dim *scaled_extent(const Dim *extent, Value *scale) {
    double factor = 0;
    if (stated_number(scale, &factor) && factor > 0 && factor <= 1024) {
        /* A short binary fraction multiplies exactly, so the extent can stay a formula. */
        for (int64_t denominator = 1; denominator <= 64; denominator *= 2) {
            double numerator = factor * (double)denominator;
            if (numerator == floor(numerator)) {
                return dim_over(dim_times(extent, (int64_t)numerator), denominator);
            }
        }
    }
    return ir_bind(ir_multiply(ir_dim(ELEMENT_F32, extent), scale), 0, MAX_EXTENT);
}

static void read_sizes(Import *import, Resize *resize) {
    static const char *const names[] = {"out_d", "out_h", "out_w"};
    int rank = resize->from.rank;
    bool has_sizes = has_input(import, "SizeTensor") || has_input(import, "OutSize");
    Dims sizes = has_sizes ? attribute_dims(import, "out_size", "SizeTensor OutSize") : (Dims){0};
    if (has_sizes && sizes.count != rank) {
        import_fail(import, "the output size must have %d entries, but has %d", rank, sizes.count);
    }
    const Dim *one = dim_constant(import->module, 1);
    resize->to = resize->from;
    for (int axis = 0; axis < rank; axis++) {
        Value *scale = has_input(import, "SizeTensor") ? NULL : read_scale(import, axis, rank);
        const Dim *size = NULL;
        if (has_sizes) {
            size = sizes.items[axis];
        } else if (scale) {
            size = scaled_extent(resize->from.dims[axis], scale);
        } else {
            const char *name = names[MAX_WINDOW_RANK - rank + axis];
            int64_t stated = attribute_count(import, name, 0);
            size = dim_constant(import->module, stated);
        }
        ir_require_at_most(one, resize->from.dims[axis],
                           "the image's extents must be at least {}, but one is {}");
        ir_require_at_most(one, size, "the output size must be at least {}, but is {}");
        resize->to.dims[axis] = size;
        resize->scales[axis] = import->variant & SECOND_VERSION ? scale : NULL;
    }
}

static const Expr *real_extent(const Dim *extent) {
    return expr_cast(expr_dim(extent), ELEMENT_F32);
}

/* The distance in the input between neighbours in the output. */
static const Expr *source_step(const Resize *resize, int axis) {
    const Dim *from = resize->from.dims[axis];
    const Dim *to = resize->to.dims[axis];
    const Expr *step = expr_divide(real_extent(from), real_extent(to));
    if (resize->aligns_corners) {
        step = expr_divide(real_extent(dim_plus(from, -1)), real_extent(dim_plus(to, -1)));
    } else if (resize->scales[axis]) {
        /* An image that keeps its size is copied, whatever the scale. */
        const Expr *keeps_size = expr_number(from->module, ELEMENT_BOOL, 1);
        for (int each = 0; each < resize->from.rank; each++) {
            keeps_size = expr_and(keeps_size, expr_equal(expr_dim(resize->from.dims[each]),
                                                         expr_dim(resize->to.dims[each])));
        }
        const Expr *scale = expr_load(resize->scales[axis], (Index){0});
        step = expr_select(keeps_size, step, expr_divide(expr_like(scale, 1), scale));
    }
    return expr_select(expr_less(expr_integer(to->module, 1), expr_dim(to)), step,
                       expr_like(step, 0));
}

/* The factor by which an axis grows, if dividing by it picks the same pixels as Paddle; or 0. */
static int64_t whole_factor(const Resize *resize, int axis) {
    enum { LARGEST_FACTOR = 64 };
    for (int64_t factor = 1; factor <= LARGEST_FACTOR; factor++) {
        if (dim_times(resize->from.dims[axis], factor) != resize->to.dims[axis]) {
            continue;
        }
        double scale = (double)factor;
        if (resize->scales[axis] && !stated_number(resize->scales[axis], &scale)) {
            return 0;
        }
        bool step_falls_short = (float)(1 / scale) < 1 / scale;
        bool is_exact = scale == (double)factor && !step_falls_short &&
                        (factor == 1 || !resize->aligns_corners);
        return is_exact ? factor : 0;
    }
    return 0;
}

/* The weight of a pixel at that distance, in Keys' cubic convolution with a = -0.75. */
static const Expr *cubic_weight(const Expr *distance, bool is_near) {
    const double a = -0.75;
    const Expr *sum = is_near ? expr_plus(expr_times(distance, a + 2), -(a + 3))
                              : expr_plus(expr_times(distance, a), -5 * a);
    sum = expr_plus(expr_multiply(sum, distance), is_near ? 0 : 8 * a);
    return expr_plus(expr_multiply(sum, distance), is_near ? 1 : -4 * a);
}

/* The taps as functions of axis 0 of a vector as long as the output. */
static Taps compute_taps(const Resize *resize, int axis) {
    const Dim *from = resize->from.dims[axis];
    double offset = resize->samples_centres ? 0.5 : 0;
    const Expr *position = real_extent(dim_axis(0, resize->to.dims[axis]));
    const Expr *source =
        expr_plus(expr_multiply(source_step(resize, axis), expr_plus(position, offset)), -offset);
    if (resize->method == NEAREST) {
        source = resize->aligns_corners ? expr_unary(FUNCTION_ROUND, source) : source;
        return (Taps){.count = 1,
                      .positions = {expr_clamp_index(expr_cast(source, ELEMENT_I64), from)}};
    }
    source = resize->method == LINEAR ? expr_max(source, expr_like(source, 0)) : source;
    const Expr *below = expr_unary(FUNCTION_FLOOR, source);
    const Expr *fraction = expr_subtract(source, below);
    const Expr *rest = expr_subtract(expr_like(fraction, 1), fraction);
    Taps taps = {.count = 2, .weights = {rest, fraction}};
    if (resize->method == CUBIC) {
        taps = (Taps){.count = 4,
                      .weights = {cubic_weight(expr_plus(fraction, 1), false),
                                  cubic_weight(fraction, true), cubic_weight(rest, true),
                                  cubic_weight(expr_plus(rest, 1), false)}};
    }
    int first = 1 - taps.count / 2;
    EACH(tap, taps) {
        taps.positions[tap] =
            expr_clamp_index(expr_plus(expr_cast(below, ELEMENT_I64), first + tap), from);
    }
    return taps;
}

/* The taps for an output position, read from vectors. */
static Taps tabulate_taps(const Resize *resize, int axis, const Expr *position) {
    int64_t factor = whole_factor(resize, axis);
    if (factor == 1 || (factor > 1 && resize->method == NEAREST)) {
        const Expr *source = expr_floor_divide(position, expr_integer(position->module, factor));
        return (Taps){.count = 1, .positions = {source}};
    }
    Shape length = SHAPE(resize->to.dims[axis]);
    Taps taps = compute_taps(resize, axis);
    EACH(tap, taps) {
        taps.positions[tap] = LOAD(ir_generate(length, taps.positions[tap]), position);
        if (taps.count > 1) {
            taps.weights[tap] = LOAD(ir_generate(length, taps.weights[tap]), position);
        }
    }
    return taps;
}

/* The weighted sum over the taps of `axis` and of those after it, up to `end`. */
static const Expr *blend_taps(Value *x, const Taps *taps, int axis, int end, Index source) {
    if (axis == end) {
        return expr_load(x, source);
    }
    const Expr *total = NULL;
    EACH(tap, taps[axis]) {
        source.at[axis + 1] = taps[axis].positions[tap];
        const Expr *term = blend_taps(x, taps, axis + 1, end, source);
        if (taps[axis].count > 1) {
            Element element = element_is_float(x->element) ? x->element : ELEMENT_F32;
            term = expr_multiply(expr_cast(term, element),
                                 expr_cast(taps[axis].weights[tap], element));
        }
        total = total ? expr_add(total, term) : term;
    }
    return total;
}

/* Resizes the image's axes from `begin` up to `end`, in one loop. */
static Value *resize_axes(const Resize *resize, Value *x, int begin, int end) {
    assert(0 <= begin && end <= MAX_WINDOW_RANK);
    Shape shape = x->shape;
    for (int axis = begin; axis < end; axis++) {
        shape.dims[axis + 1] = resize->to.dims[axis];
    }
    Index position = index_of(shape);
    Taps taps[MAX_WINDOW_RANK] = {0};
    for (int axis = begin; axis < end; axis++) {
        taps[axis] = tabulate_taps(resize, axis, position.at[axis + 1]);
    }
    return ir_generate(shape, blend_taps(x, taps, begin, end, position));
}

/* Whether the axes before `axis` read each blend along it often enough for that to be stored. */
static bool pays_to_store(const Resize *resize, int axis) {
    enum { ENOUGH_READS = 7 };
    double reads = 1;
    for (int outer = 0; outer < axis; outer++) {
        reads *= (resize->method == CUBIC ? MOST_TAPS : 2) * dim_estimate(resize->to.dims[outer]) /
                 fmax(dim_estimate(resize->from.dims[outer]), 1);
    }
    return resize->method != NEAREST && reads >= ENOUGH_READS;
}

/* All these ops share one kernel in Paddle, where the attribute picks the method. */
static Method read_method(Import *import) {
    static const char *const names[] = {"nearest",  "bicubic",   "linear",
                                        "bilinear", "trilinear", NULL};
    if (!has_attribute(import, "interp_method")) {
        return (Method)(import->variant & ~SECOND_VERSION);
    }
    static const Method methods[] = {NEAREST, CUBIC, LINEAR, LINEAR, LINEAR};
    return methods[attribute_choice(import, "interp_method", names)];
}

static void import_interpolation(Import *import) {
    Value *x = input(import, "X");
    if (x->shape.rank < 3 || x->shape.rank > 2 + MAX_WINDOW_RANK) {
        import_fail(import, "X must have 3 to 5 axes, but is %s", value_type_string(x));
    }
    Resize resize = {.x = to_channels_last(import, x),
                     .method = read_method(import),
                     .aligns_corners = attribute_bool(import, "align_corners", true)};
    resize.from = image_of(resize.x);
    resize.samples_centres =
        !resize.aligns_corners &&
        (resize.method == CUBIC ||
         (resize.method == LINEAR && attribute_integer(import, "align_mode", 1) == 0));
    read_sizes(import, &resize);
    if (shape_equals(resize.from, resize.to)) {
        output(import, "Out", x);
        return;
    }
    Value *resized = resize.x;
    int end = resize.to.rank;
    for (int axis = end - 1; axis > 0; axis--) {
        if (pays_to_store(&resize, axis)) {
            resized = resize_axes(&resize, resized, axis, end);
            end = axis;
        }
    }
    resized = resize_axes(&resize, resized, 0, end);
    output(import, "Out", from_channels_last(import, ir_cast(resized, x->element)));
}

IMPORTERS(interpolation) = {
    {"nearest_interp", import_interpolation, NEAREST, .lod_from = "X"},
    {"linear_interp", import_interpolation, LINEAR, .lod_from = "X"},
    {"bilinear_interp", import_interpolation, LINEAR, .lod_from = "X"},
    {"trilinear_interp", import_interpolation, LINEAR, .lod_from = "X"},
    {"bicubic_interp", import_interpolation, CUBIC, .lod_from = "X"},
    {"nearest_interp_v2", import_interpolation, NEAREST | SECOND_VERSION, .lod_from = "X"},
    {"linear_interp_v2", import_interpolation, LINEAR | SECOND_VERSION, .lod_from = "X"},
    {"bilinear_interp_v2", import_interpolation, LINEAR | SECOND_VERSION, .lod_from = "X"},
    {"trilinear_interp_v2", import_interpolation, LINEAR | SECOND_VERSION, .lod_from = "X"},
    {"bicubic_interp_v2", import_interpolation, CUBIC | SECOND_VERSION, .lod_from = "X"},
    {0},
};
