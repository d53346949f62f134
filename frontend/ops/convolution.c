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

/* The ops that cuDNN's passes make have an activation, and may add a residual before it. */
static void output_convolved(Import *import, Value *result) {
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

/* A transposed convolution, as an ordinary one. Output pixels whose positions are equal modulo the
 * stride, a phase, see the same taps. So each phase is a convolution of the input with a stride of
 * 1. One convolution computes them all, with the channels [block, phase, filter of the block]. */
typedef struct Phases {
    Window spread; /* the op's own: over the output, with a place for each input pixel */
    Window window; /* of that convolution */
    Shape strides;
    Shape channels;
    int64_t groups;
} Phases;

/* The number of the window's places that lie wholly in the padding of the output, and are left
 * out. */
static const Dim *skipped_places(const Phases *phases, int axis) {
    return dim_subtract(dim_plus(window_reach(&phases->window, axis), -1),
                        phases->window.padding[axis]);
}

static void plan_axis(Phases *phases, int axis, const Dim *extent) {
    const Window *spread = &phases->spread;
    Window *window = &phases->window;
    const Dim *one = dim_constant(extent->module, 1);
    const Dim *stride = spread->stride[axis];
    const Dim *padding = spread->padding[axis];
    bool stays_dilated = dim_is(stride, 1);
    phases->strides = shape_append(phases->strides, stride);
    window->stride[axis] = one;
    window->dilation[axis] = stays_dilated ? spread->dilation[axis] : one;
    window->kernel[axis] =
        stays_dilated ? spread->kernel[axis] : dim_ceil_divide(window_reach(spread, axis), stride);
    window->padding[axis] = dim_max(
        dim_subtract(dim_plus(window_reach(window, axis), -1), dim_floor_divide(padding, stride)),
        dim_constant(extent->module, 0));
    window->output[axis] = dim_subtract(dim_ceil_divide(dim_add(extent, padding), stride),
                                        skipped_places(phases, axis));
}

/* From Paddle's [channels, filters / groups, kernel...]. Taps that a phase lacks are zero. */
static Value *phase_filters(const Phases *phases, Value *filter) {
    const Window *window = &phases->window;
    Shape shape = shape_append(phases->channels, dim_over(filter->shape.dims[0], phases->groups));
    for (int axis = 0; axis < window->rank; axis++) {
        shape = shape_append(shape, window->kernel[axis]);
    }
    Index i = index_of(shape);
    const Expr *own = expr_add(expr_multiply(i.at[0], expr_dim(shape.dims[2])), i.at[2]);
    const Expr *width = expr_dim(filter->shape.dims[1]);
    const Expr *group = expr_floor_divide(own, width);
    Index source = {{expr_add(expr_multiply(group, expr_dim(shape.dims[3])), i.at[3]),
                     expr_modulo(own, width)}};
    Index phase = index_unflatten(i.at[1], phases->strides);
    const Expr *exists = expr_number(filter->module, ELEMENT_BOOL, 1);
    for (int axis = 0; axis < window->rank; axis++) {
        const Expr *back =
            expr_subtract(expr_dim(dim_plus(window->kernel[axis], -1)), i.at[4 + axis]);
        const Dim *step = dim_multiply(phases->strides.dims[axis], window->dilation[axis]);
        const Expr *offset = expr_add(phase.at[axis], expr_multiply(back, expr_dim(step)));
        const Expr *dilation = expr_dim(phases->spread.dilation[axis]);
        const Expr *tap = expr_floor_divide(offset, dilation);
        source.at[2 + axis] = tap;
        exists = expr_and(exists, expr_and(expr_equal(expr_multiply(tap, dilation), offset),
                                           expr_within(tap, phases->spread.kernel[axis])));
    }
    return merge_axes(ir_generate(shape, expr_load_if(exists, filter, source)), 0, 3);
}

/* Gives each pixel of an image of that shape the channels of its phase. */
static Value *interleave(const Phases *phases, Value *convolved, Shape shape) {
    int last = shape.rank - 1;
    Index source = index_of(shape);
    Index phase = {0};
    for (int axis = 0; axis < phases->window.rank; axis++) {
        const Expr *stride = expr_dim(phases->strides.dims[axis]);
        const Expr *target = expr_add(source.at[axis + 1], expr_dim(phases->spread.padding[axis]));
        phase.at[axis] = expr_modulo(target, stride);
        source.at[axis + 1] = expr_subtract(expr_floor_divide(target, stride),
                                            expr_dim(skipped_places(phases, axis)));
    }
    const Expr *width = expr_dim(phases->channels.dims[2]);
    Index channel = {{expr_floor_divide(source.at[last], width),
                      index_flatten(convolved->module, phase, phases->strides),
                      expr_modulo(source.at[last], width)}};
    source.at[last] = index_flatten(convolved->module, channel, phases->channels);
    return ir_generate(shape, expr_load(convolved, source));
}

/* Where a group has one input channel, that is repeated for each of its phases and filters, which
 * leaves a depthwise convolution. */
static Value *convolve_phases(Phases *phases, Value *x, Value *filter) {
    Module *module = x->module;
    const Dim *one = dim_constant(module, 1);
    const Dim *groups = dim_constant(module, phases->groups);
    const Dim *count = shape_count(module, phases->strides);
    const Dim *width = filter->shape.dims[1];
    if (phases->groups == 1 || filter->shape.dims[0] != groups || !dim_is_constant(width)) {
        phases->channels = SHAPE(groups, count, width);
        return convolve(x, phase_filters(phases, filter), &phases->window, phases->groups);
    }
    phases->channels = SHAPE(one, count, dim_multiply(groups, width));
    int last = x->shape.rank - 1;
    Shape pixels = shape_part(x->shape, 0, last);
    x = ir_broadcast(ir_reshape(x, shape_join(pixels, SHAPE(one, groups, one))),
                     shape_join(pixels, SHAPE(count, groups, width)));
    x = merge_axes(x, last, last + 3);
    return convolve(x, phase_filters(phases, filter), &phases->window,
                    dim_fixed(x->shape.dims[last], "the number of channels"));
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
    ir_require_equal(filter->shape.dims[0],
                     dim_times(dim_over(filter->shape.dims[0], groups), groups),
                     "the channels of the filter and of its whole groups");
    PaddedWindow padded = window_read(import, image_of(x), kernel_of(filter));
    Shape shape = with_image(x, transposed_image(import, &padded, image_of(x)));
    shape.dims[last] = dim_times(filter->shape.dims[1], groups);
    Phases phases = {.spread = padded.window, .window.rank = last - 1, .groups = groups};
    for (int axis = 0; axis < phases.window.rank; axis++) {
        plan_axis(&phases, axis, shape.dims[axis + 1]);
    }
    output_convolved(import, interleave(&phases, convolve_phases(&phases, x, filter), shape));
}

IMPORTERS(convolution) = {
    {"conv2d", import_convolution, 2, .lod_from = "Input"},
    {"conv3d", import_convolution, 3, .lod_from = "Input"},
    {"depthwise_conv2d", import_convolution, 2, .lod_from = "Input"},
    {"conv2d_fusion", import_convolution, 2, "Input", "split_channels is refused."},
    {"fused_conv2d_add_act", import_convolution, 2, "Input", "split_channels is refused."},
    {"conv2d_transpose", import_transposed, .variant = 2},
    {"conv3d_transpose", import_transposed, .variant = 3},
    {"depthwise_conv2d_transpose", import_transposed, .variant = 2},
    {0},
};
