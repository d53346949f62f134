/* Convolutions and their transposes. The variant is the number of spatial axes. */
#include "frontend/layers.h"
#include "frontend/window.h"

static Value *channels_last_input(Import *import) {
    input_of_rank(import, "Input", import->variant + 2);
    return to_channels_last(import, real_input(import, "Input", 0));
}

static Shape kernel_of(const Value *filter) {
    return shape_part(filter->shape, 2, filter->shape.rank);
}

/* Programs that oneDNN's passes have rewritten hold work in these attributes. */
static void refuse_fusions(Import *import) {
    static const char *const flags[] = {"fuse_relu", "fuse_brelu", "fuse_residual_connection"};
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        if (attribute_bool(import, flags[index], false)) {
            import_fail(import, "%s is not implemented", flags[index]);
        }
    }
    if (*attribute_string(import, "fuse_activation", "")) {
        import_fail(import, "fuse_activation is not implemented");
    }
}

/* The ops that cuDNN's passes make have an activation, and may add a residual before it. */
static void output_convolved(Import *import, Value *result) {
    refuse_fusions(import);
    result = with_bias(import, result, "Bias");
    if (has_attribute(import, "activation")) {
        if (attribute_integers(import, "split_channels").count > 0) {
            import_fail(import, "split_channels is not implemented");
        }
        if (has_input(import, "ResidualData")) {
            Value *residual = input_of_rank(import, "ResidualData", result->shape.rank);
            result = ir_add(result, to_channels_last(import, residual));
        }
        result = with_activation(import, result, "activation");
    }
    output(import, "Output", from_channels_last(import, result));
}

/* A volume is convolved as a batch of planes, each of which has the taps of the depth axis among
 * its channels. That keeps the work in the kernels of two axes. */
static Value *convolve(Value *x, Value *filter, const Window *window, int64_t groups) {
    if (window->rank < 3) {
        return ir_conv(x, filter, window, groups);
    }
    Shape shape = shape_append(shape_with(x->shape, 1, window->output[0]), window->kernel[0]);
    Index i = index_of(shape);
    const Expr *depth = window_source(window, 0, i.at[1], i.at[5]);
    Value *planes = ir_generate(
        shape, expr_load_if(expr_within(depth, x->shape.dims[1]), x, index_with(i, 1, depth)));
    Window plane = {.rank = 2};
    for (int axis = 0; axis < plane.rank; axis++) {
        plane.output[axis] = window->output[axis + 1];
        plane.kernel[axis] = window->kernel[axis + 1];
        plane.stride[axis] = window->stride[axis + 1];
        plane.dilation[axis] = window->dilation[axis + 1];
        plane.padding[axis] = window->padding[axis + 1];
    }
    Value *y = ir_conv(merge_axes(merge_axes(planes, 4, 6), 0, 2), merge_axes(filter, 1, 3), &plane,
                       groups);
    return ir_reshape(y, shape_join(shape_part(shape, 0, 2), shape_part(y->shape, 1, 4)));
}

static void import_convolution(Import *import) {
    Value *x = channels_last_input(import);
    Value *filter = ir_cast(input_of_rank(import, "Filter", x->shape.rank), x->element);
    int64_t groups = attribute_count(import, "groups", 1);
    x = ir_assume_dim(x, x->shape.rank - 1, dim_times(filter->shape.dims[1], groups),
                      "the input's channels");
    PaddedWindow padded = window_read(import, image_of(x), kernel_of(filter));
    window_slide(&padded, image_of(x), false);
    output_convolved(import, convolve(x, filter, &padded.window, groups));
}

/* A transposed convolution, gathered: each output pixel sums what the input pixels send it. */
typedef struct Spread {
    Window window; /* over the output, with one place per input pixel */
    Shape kernel;
    const Dim *group_filters;
    Index position; /* in the output */
    /* With `taps`, [kernel..., filters], the source is an input with one channel per group.
     * Without, it is [batch, image..., groups * kernel... * group_filters]: the contributions. */
    Value *source;
    Value *taps;
} Spread;

/* One way for an input pixel to reach the output pixel, as far as the axes so far decide. */
typedef struct Route {
    Index pixel;
    Index tap;
    const Expr *exists;
} Route;

static const Expr *contribution(const Spread *spread, Route route) {
    int rank = spread->kernel.rank;
    Module *module = spread->source->module;
    const Expr *filter = spread->position.at[rank + 1];
    const Expr *width = expr_dim(spread->group_filters);
    const Expr *group = expr_floor_divide(filter, width);
    if (spread->taps) {
        const Expr *weight =
            expr_load_if(route.exists, spread->taps, index_with(route.tap, rank, filter));
        Index pixel = index_with(route.pixel, rank + 1, group);
        return expr_multiply(expr_load_if(route.exists, spread->source, pixel), weight);
    }
    const Expr *row = expr_add(expr_multiply(group, expr_dim(shape_count(module, spread->kernel))),
                               index_flatten(module, route.tap, spread->kernel));
    const Expr *channel = expr_add(expr_multiply(row, width), expr_modulo(filter, width));
    return expr_load_if(route.exists, spread->source, index_with(route.pixel, rank + 1, channel));
}

/* Without dilation, only every stride-th tap can reach a given output position. */
static const Dim *candidate_count(const Window *window, int axis) {
    return dim_is(window->dilation[axis], 1)
               ? dim_ceil_divide(window->kernel[axis], window->stride[axis])
               : window->kernel[axis];
}

static Route extend_route(const Spread *spread, Route route, int axis, const Expr *candidate) {
    const Window *window = &spread->window;
    const Expr *stride = expr_dim(window->stride[axis]);
    const Expr *target = expr_add(spread->position.at[axis + 1], expr_dim(window->padding[axis]));
    const Expr *tap = candidate;
    const Expr *pixel = NULL;
    const Expr *lands = NULL;
    if (dim_is(window->dilation[axis], 1)) {
        tap = expr_add(expr_modulo(target, stride), expr_multiply(candidate, stride));
        pixel = expr_subtract(expr_floor_divide(target, stride), candidate);
        lands = expr_less(tap, expr_dim(window->kernel[axis]));
    } else {
        const Expr *start =
            expr_subtract(target, expr_multiply(tap, expr_dim(window->dilation[axis])));
        pixel = expr_floor_divide(start, stride);
        lands = expr_equal(expr_modulo(start, stride), expr_like(start, 0));
    }
    route.tap.at[axis] = tap;
    route.pixel.at[axis + 1] = pixel;
    route.exists = expr_and(
        route.exists, expr_and(lands, expr_within(pixel, spread->source->shape.dims[axis + 1])));
    return route;
}

/* Short sums are written out, which leaves the channels as the innermost loop. */
static const Expr *sum_routes(const Spread *spread, Route route, int axis) {
    enum { MOST_WRITTEN_OUT = 3 };
    if (axis == spread->kernel.rank) {
        return contribution(spread, route);
    }
    const Dim *count = candidate_count(&spread->window, axis);
    if (!dim_is_constant(count) || count->constant > MOST_WRITTEN_OUT) {
        const Expr *counter = expr_counter(count);
        return expr_reduce(
            FUNCTION_ADD, counter,
            sum_routes(spread, extend_route(spread, route, axis, counter), axis + 1));
    }
    const Expr *total = NULL;
    for (int64_t candidate = 0; candidate < count->constant; candidate++) {
        Route next = extend_route(spread, route, axis, expr_integer(count->module, candidate));
        const Expr *term = sum_routes(spread, next, axis + 1);
        total = total ? expr_add(total, term) : term;
    }
    return total;
}

/* What each tap of each filter makes of each input pixel: a pointwise convolution. */
static Value *contributions(Value *x, Value *filter, int64_t groups) {
    Module *module = x->module;
    const Dim *depth = dim_over(filter->shape.dims[0], groups);
    const Dim *taps = shape_count(module, kernel_of(filter));
    Value *grouped =
        ir_reshape(filter, SHAPE(dim_constant(module, groups), depth, filter->shape.dims[1], taps));
    Value *rows = merge_axes(ir_transpose(grouped, (const int[]){0, 3, 2, 1}), 0, 3);
    Shape point = shape_fixed(module, x->shape.rank - 2, (const int64_t[]){1, 1, 1});
    Window window = window_tiling(module, image_of(x), point);
    return convolve(x, ir_reshape(rows, shape_join(rows->shape, point)), &window, groups);
}

static Shape transposed_image(Import *import, const PaddedWindow *padded, Shape places) {
    const Window *window = &padded->window;
    Shape image = window_footprint(padded, places);
    Dims sizes = attribute_dims(import, "output_size", NULL);
    if (sizes.count != 0 && sizes.count != image.rank) {
        import_fail(import, "output_size must have %d entries, but has %d", image.rank,
                    sizes.count);
    }
    Shape extra = attribute_per_axis(import, "output_padding", image.rank, 0);
    for (int axis = 0; axis < image.rank; axis++) {
        const Dim *least = image.dims[axis];
        if (sizes.count == 0) {
            image.dims[axis] = dim_add(least, extra.dims[axis]);
            continue;
        }
        image.dims[axis] = sizes.items[axis];
        ir_require_at_most(least, sizes.items[axis], "output_size must be at least {}, but is {}");
        ir_require_at_most(sizes.items[axis], dim_plus(dim_add(least, window->stride[axis]), -1),
                           "output_size is {}, but can be at most {}");
    }
    return image;
}

static void import_transposed(Import *import) {
    Value *x = channels_last_input(import);
    int last = x->shape.rank - 1;
    Value *filter = ir_cast(input_of_rank(import, "Filter", x->shape.rank), x->element);
    int64_t groups = attribute_count(import, "groups", 1);
    x = ir_assume_dim(x, last, filter->shape.dims[0], "the input's channels");
    PaddedWindow padded = window_read(import, image_of(x), kernel_of(filter));
    Shape shape = with_image(x, transposed_image(import, &padded, image_of(x)));
    shape.dims[last] = dim_times(filter->shape.dims[1], groups);
    Spread spread = {.window = padded.window,
                     .kernel = kernel_of(filter),
                     .group_filters = filter->shape.dims[1],
                     .position = index_of(shape)};
    if (dim_is(filter->shape.dims[0], groups)) {
        spread.source = x;
        spread.taps = ir_move_axis(merge_axes(filter, 0, 2), 0, last - 1);
    } else {
        spread.source = contributions(x, filter, groups);
    }
    Route start = {.pixel = spread.position, .exists = expr_number(x->module, ELEMENT_BOOL, 1)};
    output_convolved(import, ir_generate(shape, sum_routes(&spread, start, 0)));
}

static const char fusion_limits[] = "The fuse_ attributes that oneDNN's passes set are refused.";

IMPORTERS(convolution) = {
    {"conv2d", import_convolution, 2, "Input", fusion_limits},
    {"conv3d", import_convolution, 3, "Input", fusion_limits},
    {"depthwise_conv2d", import_convolution, 2, "Input", fusion_limits},
    {"conv2d_fusion", import_convolution, 2, "Input", "split_channels is refused."},
    {"fused_conv2d_add_act", import_convolution, 2, "Input", "split_channels is refused."},
    {"conv2d_transpose", import_transposed, 2, .limits = fusion_limits},
    {"conv3d_transpose", import_transposed, 3, .limits = fusion_limits},
    {"depthwise_conv2d_transpose", import_transposed, 2, .limits = fusion_limits},
    {0},
};
