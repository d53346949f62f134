/* Sampling of images at the points of a grid, and the grids of affine maps. A point lists its
 * coordinates from the last axis to the first, and each spans the image as it goes from -1 to 1. */
#include "frontend/maths.h"

typedef enum Border { BORDER_ZEROS, BORDER_REPEATED, BORDER_REFLECTED } Border;

static const Expr *real_extent(const Dim *extent, Element element) {
    return expr_cast(expr_dim(extent), element);
}

/* Folds a position into [0, span]. */
static const Expr *reflect(const Expr *position, const Expr *span) {
    const Expr *period = expr_times(span, 2);
    const Expr *distance = expr_unary(FUNCTION_ABS, position);
    const Expr *laps = expr_unary(FUNCTION_FLOOR, expr_divide(distance, period));
    const Expr *rest = expr_subtract(distance, expr_multiply(laps, period));
    const Expr *zero = expr_like(span, 0);
    return expr_select(expr_less(zero, span), expr_min(rest, expr_subtract(period, rest)), zero);
}

/* A coordinate in pixels. */
static const Expr *pixel_position(const Expr *coordinate, const Dim *extent, bool aligns_corners,
                                  Border border) {
    const Expr *last = real_extent(dim_plus(extent, -1), coordinate->element);
    const Expr *span = aligns_corners ? last : real_extent(extent, coordinate->element);
    const Expr *position = expr_multiply(expr_plus(coordinate, 1), expr_times(span, 0.5));
    position = border == BORDER_REFLECTED ? reflect(position, span) : position;
    position = aligns_corners ? position : expr_plus(position, -0.5);
    return border == BORDER_ZEROS ? position
                                  : expr_min(expr_max(position, expr_like(position, 0)), last);
}

typedef struct Sampler {
    Shape image;
    Shape points;  /* the batch, then the axes of the grid */
    Value *pixels; /* [batch, pixel, channel] */
    Index result;  /* a point and a channel */
    bool is_nearest;
    Function rounding;
    const Expr *positions[MAX_WINDOW_RANK]; /* of each point */
} Sampler;

/* One of the pixels around each point, as far as its axes have been chosen. */
typedef struct Corner {
    const Expr *pixel;
    const Expr *is_inside;
    const Expr *weight;
} Corner;

/* What is the same for every channel is worked out once. Pixels outside the image are zero. */
static const Expr *weighted_pixel(const Sampler *sampler, Corner corner) {
    const Expr *outside = expr_like(corner.pixel, -1);
    Value *places =
        ir_generate(sampler->points, expr_select(corner.is_inside, corner.pixel, outside));
    Value *weights = ir_generate(sampler->points, corner.weight);
    const Index i = sampler->result;
    const Expr *place = expr_load(places, i);
    const Expr *pixel = LOAD(sampler->pixels, i.at[0], expr_max(place, expr_like(place, 0)),
                             i.at[sampler->points.rank]);
    return expr_multiply(expr_select(expr_less(outside, place), pixel, expr_like(pixel, 0)),
                         expr_load(weights, i));
}

static Corner corner_at(Corner corner, const Dim *extent, const Expr *whole, const Expr *weight) {
    const Expr *position = expr_cast(whole, ELEMENT_I64);
    return (Corner){
        expr_add(expr_multiply(corner.pixel, expr_dim(extent)), expr_clamp_index(position, extent)),
        expr_and(corner.is_inside, expr_within(position, extent)),
        weight ? expr_multiply(corner.weight, weight) : corner.weight,
    };
}

/* Interpolates along `axis` and those after it. */
static const Expr *sample(const Sampler *sampler, int axis, Corner corner) {
    if (axis == sampler->image.rank) {
        return weighted_pixel(sampler, corner);
    }
    const Dim *extent = sampler->image.dims[axis];
    const Expr *position = sampler->positions[axis];
    if (sampler->is_nearest) {
        return sample(sampler, axis + 1,
                      corner_at(corner, extent, expr_unary(sampler->rounding, position), NULL));
    }
    const Expr *below = expr_unary(FUNCTION_FLOOR, position);
    const Expr *above = expr_plus(below, 1);
    const Expr *lower =
        sample(sampler, axis + 1, corner_at(corner, extent, below, expr_subtract(above, position)));
    const Expr *upper =
        sample(sampler, axis + 1, corner_at(corner, extent, above, expr_subtract(position, below)));
    return expr_add(lower, upper);
}

static void import_grid_sampler(Import *import) {
    enum { BILINEAR, NEAREST };
    static const char *const modes[] = {"bilinear", "nearest", NULL};
    static const char *const borders[] = {"zeros", "border", "reflection", NULL};
    Value *x = real_input(import, "X", 4);
    int rank = x->shape.rank - 2;
    if (rank > MAX_WINDOW_RANK) {
        import_fail(import, "X must have 4 or 5 axes, but is %s", value_type_string(x));
    }
    Value *grid = ir_cast(input_of_rank(import, "Grid", rank + 2), x->element);
    grid = ir_assume_dim(grid, 0, x->shape.dims[0], "the grid");
    grid = ir_assume_dim(grid, rank + 1, dim_constant(import->module, rank), "the grid");
    Shape shape = shape_with(grid->shape, rank + 1, x->shape.dims[1]);
    Sampler sampler = {.image = shape_part(x->shape, 2, rank + 2),
                       .points = shape_part(shape, 0, rank + 1),
                       .pixels = merge_axes(to_channels_last(import, x), 1, rank + 1),
                       .result = index_of(shape),
                       .is_nearest = attribute_choice(import, "mode", modes) == NEAREST,
                       .rounding = saved_before(import, 3, 0) ? FUNCTION_ROUND : FUNCTION_RINT};
    Index point = index_of(sampler.points);
    for (int axis = 0; axis < rank; axis++) {
        ir_require_at_most(dim_constant(import->module, 1), sampler.image.dims[axis],
                           "the image's extents must be at least {}, but one is {}");
        Index entry = index_with(point, rank + 1, expr_integer(import->module, rank - 1 - axis));
        sampler.positions[axis] =
            pixel_position(expr_load(grid, entry), x->shape.dims[axis + 2],
                           attribute_bool(import, "align_corners", true),
                           (Border)attribute_choice(import, "padding_mode", borders));
    }
    const Corner start = {expr_integer(import->module, 0),
                          expr_number(import->module, ELEMENT_BOOL, 1),
                          expr_number(import->module, x->element, 1)};
    const Expr *value = sample(&sampler, 0, start);
    output(import, "Output", from_channels_last(import, ir_generate(shape, value)));
}

/* The coordinate of each pixel along an axis. */
static const Expr *pixel_coordinate(const Expr *position, const Dim *extent, Element element,
                                    bool aligns_corners) {
    const Dim *gaps = dim_max(dim_plus(extent, -1), dim_constant(extent->module, 1));
    const Expr *doubled = expr_plus(expr_times(expr_cast(position, element), 2), !aligns_corners);
    return expr_plus(expr_divide(doubled, real_extent(aligns_corners ? gaps : extent, element)),
                     -1);
}

static void import_affine_grid(Import *import) {
    Module *module = import->module;
    Shape image = attribute_shape(import, "output_shape", "OutputShape");
    if (image.rank != 4 && image.rank != 5) {
        import_fail(import, "output_shape must have 4 or 5 entries, but has %d", image.rank);
    }
    int rank = image.rank - 2;
    Value *theta = real_input(import, "Theta", 3);
    const Dim *batch = theta->shape.dims[0];
    theta = ir_assume(
        theta, SHAPE(batch, dim_constant(module, rank), dim_constant(module, rank + 1)), "Theta");
    Shape shape = shape_append(shape_with(shape_remove(image, 1), 0, batch), theta->shape.dims[1]);
    Index i = index_of(shape);
    const Expr *total = LOAD(theta, i.at[0], i.at[rank + 1], expr_integer(module, rank));
    for (int axis = 1; axis <= rank; axis++) {
        const Expr *factor =
            LOAD(theta, i.at[0], i.at[rank + 1], expr_integer(module, rank - axis));
        const Expr *coordinate = pixel_coordinate(i.at[axis], shape.dims[axis], theta->element,
                                                  attribute_bool(import, "align_corners", true));
        total = expr_add(total, expr_multiply(factor, coordinate));
    }
    output(import, "Output", ir_generate(shape, total));
}

IMPORTERS(sampling) = {
    {"grid_sampler", import_grid_sampler, .lod_from = "X"},
    {"affine_grid", import_affine_grid, .lod_from = "Theta"},
    {0},
};
