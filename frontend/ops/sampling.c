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
    Value *x; /* channels last */
    bool is_nearest;
    Function rounding;
    const Expr *positions[MAX_WINDOW_RANK];
} Sampler;

static const Expr *sample(const Sampler *sampler, int axis, Index source, const Expr *inside);

static const Expr *sample_at(const Sampler *sampler, int axis, Index source, const Expr *inside,
                             const Expr *whole) {
    source.at[axis + 1] = expr_cast(whole, ELEMENT_I64);
    const Expr *within = expr_within(source.at[axis + 1], sampler->x->shape.dims[axis + 1]);
    return sample(sampler, axis + 1, source, expr_and(inside, within));
}

/* Interpolates along `axis` and those after it. Pixels outside the image are zero. */
static const Expr *sample(const Sampler *sampler, int axis, Index source, const Expr *inside) {
    if (axis == sampler->x->shape.rank - 2) {
        return expr_load_if(inside, sampler->x, source);
    }
    const Expr *position = sampler->positions[axis];
    if (sampler->is_nearest) {
        return sample_at(sampler, axis, source, inside, expr_unary(sampler->rounding, position));
    }
    const Expr *below = expr_unary(FUNCTION_FLOOR, position);
    const Expr *above = expr_plus(below, 1);
    return expr_add(expr_multiply(sample_at(sampler, axis, source, inside, below),
                                  expr_subtract(above, position)),
                    expr_multiply(sample_at(sampler, axis, source, inside, above),
                                  expr_subtract(position, below)));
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
    Index point = index_of(shape);
    Sampler sampler = {.x = to_channels_last(import, x),
                       .is_nearest = attribute_choice(import, "mode", modes) == NEAREST,
                       .rounding = saved_before(import, 3, 0) ? FUNCTION_ROUND : FUNCTION_RINT};
    for (int axis = 0; axis < rank; axis++) {
        Index entry = index_with(point, rank + 1, expr_integer(import->module, rank - 1 - axis));
        sampler.positions[axis] =
            pixel_position(expr_load(grid, entry), x->shape.dims[axis + 2],
                           attribute_bool(import, "align_corners", true),
                           (Border)attribute_choice(import, "padding_mode", borders));
    }
    const Expr *value = sample(&sampler, 0, point, expr_number(import->module, ELEMENT_BOOL, 1));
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
