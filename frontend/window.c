/* The geometry of sliding windows, as the attributes of convolutions and poolings state it. */
#include "frontend/window.h"

#include <inttypes.h>

static const Dim *checked_entry(Import *import, const char *name, int64_t entry, int64_t least) {
    if (entry < least || entry > MAX_EXTENT) {
        import_fail(import, "%s holds %" PRId64 ", which is outside [%" PRId64 ", %" PRId64 "]",
                    name, entry, least, MAX_EXTENT);
    }
    return dim_constant(import->module, entry);
}

Shape attribute_per_axis(Import *import, const char *name, int rank, int64_t least) {
    Integers entries = attribute_integers(import, name);
    if (entries.count > 1 && entries.count != rank) {
        import_fail(import, "%s must have %d entries, but has %d", name, rank, entries.count);
    }
    Shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        int64_t entry = entries.count == 0 ? least : entries.items[axis % entries.count];
        shape.dims[axis] = checked_entry(import, name, entry, least);
    }
    return shape;
}

static void read_paddings(Import *import, PaddedWindow *padded) {
    int rank = padded->window.rank;
    bool has_pairs = attribute_integers(import, "paddings").count == 2 * rank;
    int step = has_pairs ? 2 : 1;
    Shape paddings = attribute_per_axis(import, "paddings", step * rank, 0);
    for (int axis = 0, entry = 0; axis < rank; axis++, entry += step) {
        padded->window.padding[axis] = paddings.dims[entry];
        padded->padding_after[axis] = paddings.dims[entry + step - 1];
    }
}

/* The padding that gives ceil(extent / stride) outputs. */
static const Dim *same_padding(const Dim *extent, const Dim *kernel, const Dim *stride) {
    const Dim *last_start = dim_multiply(dim_plus(dim_ceil_divide(extent, stride), -1), stride);
    const Dim *overhang = dim_subtract(dim_add(last_start, kernel), extent);
    return dim_at_most(stride, kernel) ? overhang
                                       : dim_max(overhang, dim_constant(extent->module, 0));
}

PaddedWindow window_read(Import *import, Shape image, Shape kernel) {
    enum { EXPLICIT, SAME, VALID };
    static const char *const algorithms[] = {"EXPLICIT", "SAME", "VALID", NULL};
    int algorithm = attribute_choice(import, "padding_algorithm", algorithms);
    Shape strides = attribute_per_axis(import, "strides", image.rank, 1);
    Shape dilations = attribute_per_axis(import, "dilations", image.rank, 1);
    const Dim *one = dim_constant(import->module, 1);
    PaddedWindow padded = {.window.rank = image.rank};
    Window *window = &padded.window;
    for (int axis = 0; axis < image.rank; axis++) {
        ir_require_at_most(one, kernel.dims[axis], "a window needs at least {} tap, but has {}");
        window->kernel[axis] = kernel.dims[axis];
        window->stride[axis] = strides.dims[axis];
        window->dilation[axis] = algorithm == SAME ? one : dilations.dims[axis];
        const Dim *total = algorithm == SAME ? same_padding(image.dims[axis], kernel.dims[axis],
                                                            strides.dims[axis])
                                             : dim_constant(import->module, 0);
        window->padding[axis] = dim_over(total, 2);
        padded.padding_after[axis] = dim_subtract(total, window->padding[axis]);
    }
    if (algorithm == EXPLICIT) {
        read_paddings(import, &padded);
    }
    return padded;
}

const Dim *window_reach(const Window *window, int axis) {
    return dim_plus(dim_multiply(dim_plus(window->kernel[axis], -1), window->dilation[axis]), 1);
}

void window_slide(PaddedWindow *padded, Shape image, bool round_up) {
    Window *window = &padded->window;
    for (int axis = 0; axis < window->rank; axis++) {
        const Dim *extent = image.dims[axis];
        const Dim *stride = window->stride[axis];
        const Dim *one = dim_constant(extent->module, 1);
        const Dim *slack = dim_plus(stride, -1);
        const Dim *padding = dim_add(window->padding[axis], padded->padding_after[axis]);
        const Dim *needed = dim_subtract(window_reach(window, axis), padding);
        needed = round_up ? dim_subtract(needed, slack) : needed;
        const Dim *places = dim_plus(dim_floor_divide(dim_subtract(extent, needed), stride), 1);
        if (dim_is_constant(needed) && needed->constant > 1) {
            /* Paddle's division rounds towards zero, so an image that falls short of the window
             * by less than a stride still has one output. */
            ir_require_at_most(dim_subtract(needed, slack), extent,
                               "the window needs an input extent of at least {}, but it is {}");
            places = dim_is(stride, 1) ? places : dim_max(places, one);
        }
        window->output[axis] = places;
    }
}

Shape window_footprint(const PaddedWindow *padded, Shape places) {
    const Window *window = &padded->window;
    Shape image = places;
    for (int axis = 0; axis < places.rank; axis++) {
        const Dim *last_start = dim_multiply(dim_plus(places.dims[axis], -1), window->stride[axis]);
        image.dims[axis] =
            dim_subtract(dim_add(last_start, window_reach(window, axis)),
                         dim_add(window->padding[axis], padded->padding_after[axis]));
    }
    return image;
}

Window window_tiling(Module *module, Shape output, Shape kernel) {
    Window window = {.rank = output.rank};
    for (int axis = 0; axis < output.rank; axis++) {
        window.output[axis] = output.dims[axis];
        window.kernel[axis] = kernel.dims[axis];
        window.stride[axis] = kernel.dims[axis];
        window.dilation[axis] = dim_constant(module, 1);
        window.padding[axis] = dim_constant(module, 0);
    }
    return window;
}

Shape window_output(const Window *window) {
    Shape shape = {.rank = window->rank};
    for (int axis = 0; axis < window->rank; axis++) {
        shape.dims[axis] = window->output[axis];
    }
    return shape;
}

const Expr *window_source(const Window *window, int axis, const Expr *position, const Expr *tap) {
    const Expr *start = expr_subtract(expr_multiply(position, expr_dim(window->stride[axis])),
                                      expr_dim(window->padding[axis]));
    return expr_add(start, expr_multiply(tap, expr_dim(window->dilation[axis])));
}

Shape with_image(const Value *value, Shape image) {
    Shape shape = shape_insert(image, 0, value->shape.dims[0]);
    return shape_append(shape, value->shape.dims[value->shape.rank - 1]);
}
