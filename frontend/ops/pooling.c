/* Pooling and unpooling. The variant is the number of spatial axes. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/window.h"

#include <math.h>

/* The part of the image that each output position pools. */
typedef struct Cells {
    Shape shape; /* of the result, channels last */
    Index begin; /* for each axis of the image */
    Index end;
    Index source; /* a position in the input, with a counter for each axis of the image */
} Cells;

static Cells cells_create(const Value *x, Shape output) {
    Cells cells = {.shape = with_image(x, output)};
    cells.source = index_of(cells.shape);
    for (int axis = 0; axis < output.rank; axis++) {
        cells.source.at[axis + 1] = expr_open_counter(x->module);
    }
    return cells;
}

static Cells adaptive_cells(const Value *x, Shape output) {
    Cells cells = cells_create(x, output);
    for (int axis = 0; axis < output.rank; axis++) {
        const Dim *extent = x->shape.dims[axis + 1];
        const Dim *start = dim_multiply(dim_axis(axis + 1, output.dims[axis]), extent);
        cells.begin.at[axis] = expr_dim(dim_floor_divide(start, output.dims[axis]));
        cells.end.at[axis] = expr_dim(dim_ceil_divide(dim_add(start, extent), output.dims[axis]));
    }
    return cells;
}

static Cells window_cells(const Value *x, const Window *window) {
    Cells cells = cells_create(x, window_output(window));
    Index position = index_of(cells.shape);
    const Expr *zero = expr_integer(x->module, 0);
    for (int axis = 0; axis < window->rank; axis++) {
        const Expr *start = window_source(window, axis, position.at[axis + 1], zero);
        cells.begin.at[axis] = expr_max(start, zero);
        cells.end.at[axis] = expr_min(expr_add(start, expr_dim(window->kernel[axis])),
                                      expr_dim(x->shape.dims[axis + 1]));
    }
    return cells;
}

static const Expr *reduce_cell(Function function, const Cells *cells, const Expr *body) {
    for (int axis = cells->shape.rank - 3; axis >= 0; axis--) {
        body = expr_reduce_between(function, cells->source.at[axis + 1], cells->begin.at[axis],
                                   cells->end.at[axis], body);
    }
    return body;
}

static Value *pool_cells(Value *x, const Cells *cells, bool averages) {
    const Expr *pooled =
        reduce_cell(averages ? FUNCTION_ADD : FUNCTION_MAX, cells, expr_load(x, cells->source));
    if (averages) {
        const Expr *count = expr_integer(x->module, 1);
        for (int axis = 0; axis < cells->shape.rank - 2; axis++) {
            count = expr_multiply(count, expr_subtract(cells->end.at[axis], cells->begin.at[axis]));
        }
        pooled = expr_divide(pooled, expr_cast(count, x->element));
    }
    return ir_generate(cells->shape, pooled);
}

static Value *average_within_image(Value *x, const Window *window) {
    const Dim *margins[2 * MAX_WINDOW_RANK];
    for (size_t index = 0; index < COUNT_OF(margins); index++) {
        margins[index] = dim_constant(x->module, 0);
    }
    return ir_average_pool(x, window, margins);
}

/* Paddle 1 divides by the whole window. Later ones count the padding, but take the padding after
 * the image to be as wide as that before it. */
static Value *average_with_padding(Import *import, Value *x, const PaddedWindow *padded) {
    const Window *window = &padded->window;
    const Dim *margins[2 * MAX_WINDOW_RANK];
    for (int axis = 0; axis < window->rank; axis++) {
        const Dim *unlimited = dim_add(padded->padding_after[axis],
                                       dim_add(window->kernel[axis], window->stride[axis]));
        margins[axis] = window->padding[axis];
        margins[window->rank + axis] = saved_before(import, 2, 0) ? unlimited : margins[axis];
    }
    return ir_average_pool(x, window, margins);
}

static Value *pool_adaptively(Value *x, Shape output, bool averages) {
    Shape kernel = image_of(x);
    for (int axis = 0; axis < output.rank; axis++) {
        const Dim *extent = kernel.dims[axis];
        kernel.dims[axis] = dim_floor_divide(extent, output.dims[axis]);
        if (!dim_is_constant(kernel.dims[axis]) || dim_is(extent, 0) ||
            dim_multiply(kernel.dims[axis], output.dims[axis]) != extent) {
            Cells cells = adaptive_cells(x, output);
            return pool_cells(x, &cells, averages);
        }
    }
    Window window = window_tiling(x->module, output, kernel);
    return averages ? average_within_image(x, &window) : ir_max_pool(x, &window);
}

/* The window's extents, or under `adaptive` the output's. */
static Shape read_sizes(Import *import, Shape image, bool *is_adaptive) {
    int rank = image.rank;
    *is_adaptive = attribute_bool(import, "adaptive", false);
    if (attribute_bool(import, "global_pooling", false)) {
        /* This replaces ksize by the image's extents. As a window, that makes one cell. */
        Shape sizes =
            *is_adaptive ? image : shape_fixed(import->module, rank, (const int64_t[]){1, 1, 1});
        *is_adaptive = true;
        return sizes;
    }
    Dims entries = attribute_dims(import, "ksize", NULL);
    if (entries.count != rank) {
        import_fail(import, "ksize must have %d entries, but has %d", rank, entries.count);
    }
    Shape sizes = {.rank = rank};
    EACH(axis, entries) {
        sizes.dims[axis] = entries.items[axis];
        ir_require_at_most(dim_constant(import->module, 1), sizes.dims[axis],
                           "ksize must be at least {}, but is {}");
    }
    return sizes;
}

static PaddedWindow read_window(Import *import, const Value *x, Shape kernel) {
    PaddedWindow padded = window_read(import, image_of(x), kernel);
    window_slide(&padded, image_of(x), attribute_bool(import, "ceil_mode", false));
    return padded;
}

static bool takes_averages(Import *import) {
    enum { MAXIMUM, AVERAGE };
    static const char *const types[] = {"max", "avg", NULL};
    return attribute_choice(import, "pooling_type", types) == AVERAGE;
}

static void import_pool(Import *import) {
    bool averages = takes_averages(import);
    Value *x = input_of_rank(import, "X", import->variant + 2);
    int rank = x->shape.rank;
    bool is_adaptive = false;
    Shape image = shape_part(shape_remove(x->shape, channel_axis(import, rank)), 1, rank - 1);
    Shape sizes = read_sizes(import, image, &is_adaptive);
    if (is_adaptive && dim_is(shape_count(import->module, sizes), 1)) {
        unsigned axes = axes_between(1, rank) & ~(1U << channel_axis(import, rank));
        output(import, "Out", averages ? ir_mean(x, axes) : ir_reduce(FUNCTION_MAX, x, axes));
        return;
    }
    x = to_channels_last(import, x);
    if (is_adaptive) {
        output(import, "Out", from_channels_last(import, pool_adaptively(x, sizes, averages)));
        return;
    }
    PaddedWindow padded = read_window(import, x, sizes);
    Value *result = NULL;
    if (!averages) {
        result = ir_max_pool(x, &padded.window);
    } else if (attribute_bool(import, "exclusive", true)) {
        result = average_within_image(x, &padded.window);
    } else {
        result = average_with_padding(import, x, &padded);
    }
    output(import, "Out", from_channels_last(import, result));
}

/* Level k covers the image with 2^k by 2^k equal windows, which overhang it on both sides. */
static void import_pyramid(Import *import) {
    enum { MOST_LEVELS = 16 };
    Value *x = to_channels_last(import, input_of_rank(import, "X", 4));
    int64_t height = attribute_count(import, "pyramid_height", 1);
    if (height > MOST_LEVELS) {
        import_fail(import, "pyramid_height must be at most %d", MOST_LEVELS);
    }
    Value *levels[MOST_LEVELS];
    for (int level = 0; level < height; level++) {
        const Dim *bins = dim_constant(import->module, INT64_C(1) << level);
        Shape image = image_of(x);
        Shape kernel =
            SHAPE(dim_ceil_divide(image.dims[0], bins), dim_ceil_divide(image.dims[1], bins));
        Window window = window_tiling(import->module, SHAPE(bins, bins), kernel);
        for (int axis = 0; axis < 2; axis++) {
            const Dim *excess =
                dim_subtract(dim_multiply(kernel.dims[axis], bins), image.dims[axis]);
            window.padding[axis] = dim_over(dim_plus(excess, 1), 2);
        }
        Cells cells = window_cells(x, &window);
        Value *pooled = pool_cells(x, &cells, takes_averages(import));
        levels[level] = merge_axes(from_channels_last(import, pooled), 1, 4);
    }
    output(import, "Out", ir_concat(levels, (int)height, 1));
}

/* The first place in its image where each cell has its maximum, or -1. */
static Value *locate_maxima(Value *x, const Cells *cells, Value *maxima) {
    const Expr *offset = index_flatten(x->module, index_remove(cells->source, 0), image_of(x));
    const Expr *nowhere = expr_dim(shape_count(x->module, image_of(x)));
    const Expr *matches =
        expr_equal(expr_load(x, cells->source), expr_load(maxima, index_of(cells->shape)));
    const Expr *first = reduce_cell(FUNCTION_MIN, cells, expr_select(matches, offset, nowhere));
    const Expr *place = expr_select(expr_less(first, nowhere), first, expr_like(first, -1));
    return ir_generate(cells->shape, expr_cast(place, ELEMENT_I32));
}

static void import_pool_with_index(Import *import) {
    Value *x = to_channels_last(import, input_of_rank(import, "X", import->variant + 2));
    bool is_adaptive = false;
    Shape sizes = read_sizes(import, image_of(x), &is_adaptive);
    Value *maxima = NULL;
    Cells cells;
    if (is_adaptive) {
        maxima = pool_adaptively(x, sizes, false);
        cells = adaptive_cells(x, sizes);
    } else {
        PaddedWindow padded = read_window(import, x, sizes);
        maxima = ir_max_pool(x, &padded.window);
        cells = window_cells(x, &padded.window);
    }
    output(import, "Out", from_channels_last(import, maxima));
    if (needs_output(import, "Mask")) {
        output(import, "Mask", from_channels_last(import, locate_maxima(x, &cells, maxima)));
    }
}

static void import_lp_pool(Import *import) {
    input_of_rank(import, "X", import->variant + 2);
    Value *x = to_channels_last(import, real_input(import, "X", 0));
    bool is_adaptive = false;
    Shape sizes = read_sizes(import, image_of(x), &is_adaptive);
    Cells cells;
    if (is_adaptive) {
        cells = adaptive_cells(x, sizes);
    } else {
        PaddedWindow padded = read_window(import, x, sizes);
        cells = window_cells(x, &padded.window);
    }
    double order = attribute_real(import, "norm_type", 2);
    if (isinf(order)) {
        output(import, "Out", from_channels_last(import, pool_cells(x, &cells, false)));
        return;
    }
    const Expr *sum =
        reduce_cell(FUNCTION_ADD, &cells, expr_load(power_of(x, order), cells.source));
    output(import, "Out",
           from_channels_last(import, power_of(ir_generate(cells.shape, sum), 1 / order)));
}

/* The stated size of the image, or else the least that pools to `pooled`. */
static Shape unpooled_image(Import *import, Shape pooled) {
    if (has_attribute(import, "output_size")) {
        Shape stated = attribute_shape(import, "output_size", NULL);
        if (stated.rank == pooled.rank && !dim_is(stated.dims[0], 0)) {
            return stated;
        }
    }
    PaddedWindow padded =
        window_read(import, pooled, attribute_per_axis(import, "ksize", pooled.rank, 1));
    return window_footprint(&padded, pooled);
}

/* Puts each maximum back at its place in an image of zeros. */
static void import_unpool(Import *import) {
    Value *x = input_of_rank(import, "X", import->variant + 2);
    Shape planes = shape_part(x->shape, 0, 2);
    Shape image = unpooled_image(import, shape_part(x->shape, 2, x->shape.rank));
    const Dim *area = shape_count(import->module, image);
    Value *maxima = merge_axes(x, 2, x->shape.rank);
    Value *places = ir_reshape(input_indices(import, "Indices"), maxima->shape);
    ir_check_range(places, dim_constant(import->module, 0), area, "an index");
    Nest put = {.extents = maxima->shape,
                .rank = 3,
                .index = index_along(places, 2),
                .value = expr_load(maxima, index_of(maxima->shape))};
    Value *result = overwrite(ir_broadcast(ir_like(x, 0), shape_append(planes, area)), put);
    output(import, "Out", ir_reshape(result, shape_join(planes, image)));
}

static const char limits[] =
    "Adaptive maxima are taken over the adaptive cells, which Paddle's CPU kernel does not do.";

IMPORTERS(pooling) = {
    {"pool2d", import_pool, 2, "X", limits},
    {"pool3d", import_pool, 3, "X", limits},
    {"max_pool2d_with_index", import_pool_with_index, .variant = 2},
    {"max_pool3d_with_index", import_pool_with_index, .variant = 3},
    {"lp_pool2d", import_lp_pool, .variant = 2},
    {"spp", .import = import_pyramid},
    {"unpool", import_unpool, .variant = 2},
    {"unpool3d", import_unpool, .variant = 3},
    {0},
};
