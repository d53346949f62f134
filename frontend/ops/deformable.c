/* Deformable convolution: each tap reads the image at an offset of its own, between pixels. The
 * samples are gathered side by side, and a 1x1 convolution then applies the filter. */
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/window.h"

enum { CORNERS = 4 };

/* The four pixels around each sample, as [images, output..., offset groups, kernel..., 4]. A pixel
 * outside the image is replaced by the first, with no weight. */
typedef struct Stencil {
    Value *pixels;
    Value *weights;
} Stencil;

/* An input with `count` channels for each sample, as [samples..., count]. */
static Value *sample_input(Import *import, const char *slot, Element element, Shape samples,
                           int count) {
    const Shape shape = shape_append(samples, dim_constant(import->module, count));
    const Dim *channels = shape_count(import->module, shape_part(shape, 3, shape.rank));
    Value *given = ir_assume(ir_cast(input_of_rank(import, slot, 4), element),
                             shape_insert(shape_part(shape, 0, 3), 1, channels),
                             string_printf(import->context, "the input %s", slot));
    return ir_reshape(ir_move_axis(given, 1, 3), shape);
}

static Stencil stencil_of(Import *import, const Value *x, const Window *window, Shape samples) {
    Module *module = import->module;
    Value *offsets = sample_input(import, "Offset", x->element, samples, 2);
    const Shape shape = shape_append(samples, dim_constant(module, CORNERS));
    const Index i = index_of(shape);
    const int last = samples.rank;
    const Expr *zero = expr_integer(module, 0);
    const Expr *two = expr_integer(module, 2);
    const Expr *weight = expr_number(module, x->element, 1);
    if (has_input(import, "Mask")) {
        weight = expr_load_broadcast(sample_input(import, "Mask", x->element, samples, 1), i);
    }
    const Expr *inside = expr_number(module, ELEMENT_BOOL, 1);
    Index pixel = {0};
    for (int axis = 0; axis < 2; axis++) {
        const Expr *regular = window_source(window, axis, i.at[1 + axis], i.at[4 + axis]);
        const Expr *position =
            expr_add(expr_cast(regular, x->element),
                     expr_load(offsets, index_with(i, last, expr_integer(module, axis))));
        const Expr *below = expr_unary(FUNCTION_FLOOR, position);
        const Expr *rest = expr_subtract(position, below);
        const Expr *step = (axis == 0 ? expr_floor_divide : expr_modulo)(i.at[last], two);
        const Expr *whole = expr_add(below, expr_cast(step, x->element));
        const Expr *extent = expr_cast(expr_dim(x->shape.dims[1 + axis]), x->element);
        const Expr *within =
            expr_and(expr_less_equal(expr_like(whole, 0), whole), expr_less(whole, extent));
        inside = expr_and(inside, within);
        pixel.at[axis] = expr_cast(expr_select(within, whole, expr_like(whole, 0)), ELEMENT_I64);
        weight = expr_multiply(weight, expr_select(expr_equal(step, zero),
                                                   expr_subtract(expr_like(rest, 1), rest), rest));
    }
    return (Stencil){ir_generate(shape, index_flatten(module, pixel, image_of(x))),
                     ir_generate(shape, expr_select(inside, weight, expr_like(weight, 0)))};
}

static int64_t least_common_multiple(int64_t left, int64_t right) {
    int64_t divisor = left;
    for (int64_t rest = right; rest > 0;) {
        const int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return left / divisor * right;
}

/* [images, output..., groups * kernel... * channels of a group]. The channels are taken in runs
 * that lie within one group and one offset group, so that each run has one stencil. */
static Value *gather_samples(Value *x, Stencil stencil, int64_t groups) {
    Module *module = x->module;
    const Dim *const *dims = stencil.pixels->shape.dims;
    const int64_t runs = least_common_multiple(groups, dims[3]->constant);
    const Dim *length = dim_over(x->shape.dims[3], runs);
    Value *table = ir_reshape(x, SHAPE(dims[0], dim_multiply(x->shape.dims[1], x->shape.dims[2]),
                                       dim_constant(module, runs), length));
    const Shape shape = SHAPE(dims[0], dims[1], dims[2], dim_constant(module, groups), dims[4],
                              dims[5], dim_constant(module, runs / groups), length);
    const Index i = index_of(shape);
    const Expr *run = expr_add(expr_multiply(i.at[3], expr_dim(shape.dims[6])), i.at[6]);
    const Index sample =
        index_with(i, 3, expr_floor_divide(run, expr_integer(module, runs / dims[3]->constant)));
    const Expr *sum = NULL;
    for (int corner = 0; corner < CORNERS; corner++) {
        const Index at = index_with(sample, 6, expr_integer(module, corner));
        const Expr *value = LOAD(table, i.at[0], expr_load(stencil.pixels, at), run, i.at[7]);
        const Expr *term = expr_multiply(expr_load(stencil.weights, at), value);
        sum = sum ? expr_add(sum, term) : term;
    }
    return merge_axes(ir_generate(shape, sum), 3, shape.rank);
}

static void import_deformable_convolution(Import *import) {
    Module *module = import->module;
    input_of_rank(import, "Input", 4);
    Value *x = ir_move_axis(real_input(import, "Input", 4), 1, 3);
    Value *filter = ir_cast(input_of_rank(import, "Filter", 4), x->element);
    const int64_t groups = attribute_count(import, "groups", 1);
    const Dim *offset_groups =
        dim_constant(module, attribute_count(import, "deformable_groups", 1));
    const Dim *one = dim_constant(module, 1);
    x = ir_assume_dim(x, 3, dim_times(filter->shape.dims[1], groups), "the input's channels");
    ir_require_at_most(one, shape_count(module, image_of(x)),
                       "an image needs at least {} pixel, but has {}");
    const Shape kernel = shape_part(filter->shape, 2, 4);
    PaddedWindow padded = window_read(import, image_of(x), kernel);
    window_slide(&padded, image_of(x), false);
    const Shape places = window_output(&padded.window);
    const Shape samples =
        shape_join(SHAPE(x->shape.dims[0], places.dims[0], places.dims[1], offset_groups), kernel);

    Value *columns = gather_samples(x, stencil_of(import, x, &padded.window, samples), groups);
    Value *taps = merge_axes(ir_move_axis(filter, 1, 3), 1, 4);
    taps = ir_reshape(taps, shape_join(taps->shape, SHAPE(one, one)));
    columns = ir_assume_dim(columns, 3, dim_times(taps->shape.dims[1], groups), "the samples");
    const Window pointwise = window_tiling(module, places, SHAPE(one, one));
    output(import, "Output", ir_move_axis(ir_conv(columns, taps, &pointwise, groups), 3, 1));
}

IMPORTERS(deformable) = {
    {"deformable_conv", .import = import_deformable_convolution},
    {"deformable_conv_v1", .import = import_deformable_convolution},
    {0},
};
