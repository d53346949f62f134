/* The boxes that detectors start from: the same few around every cell of a feature map. */
#include <math.h>

#include "frontend/boxes.h"
#include "frontend/maths.h"

enum { MOST_PRIORS = 4096 };

typedef struct Grid {
    Import *import;
    Element element;
    const Dim *const *map; /* [batch, channels, height, width] */
    Reals sizes;           /* the width and height of each prior of a cell */
} Grid;

static Grid grid_of(Import *import) {
    const Value *map = input_of_rank(import, "Input", 4);
    return (Grid){import, map->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32, map->shape.dims,
                  (Reals){0}};
}

static void push_pair(Import *import, Reals *pairs, double x, double y) {
    if (pairs->count == 2 * MOST_PRIORS) {
        import_fail(import, "a cell would have more than %d boxes", MOST_PRIORS);
    }
    PUSH(import->context, pairs, x);
    PUSH(import->context, pairs, y);
}

static void add_prior(Grid *grid, double size, double aspect_ratio) {
    push_pair(grid->import, &grid->sizes, size * sqrt(aspect_ratio), size / sqrt(aspect_ratio));
}

/* Over [height, width, priors]. */
static Corners grid_corners(const Grid *grid) {
    Module *module = grid->import->module;
    return corners_of(
        module, SHAPE(grid->map[2], grid->map[3], dim_constant(module, grid->sizes.count / 2)));
}

static const Expr *by_axis(Corners corners, const Expr *x, const Expr *y) {
    return expr_select(expr_equal(corners.axis, expr_like(corners.axis, 0)), x, y);
}

/* From a list with an x and a y for each prior. */
static const Expr *pair_entry(const Grid *grid, Corners corners, Reals pairs) {
    Value *table = ir_reals(grid->import->module, grid->element, pairs.count, pairs.items);
    return LOAD(table, expr_add(expr_times(corners.box.at[2], 2), corners.axis));
}

static const Expr *cell_position(const Grid *grid, Corners corners) {
    return expr_cast(by_axis(corners, corners.box.at[1], corners.box.at[0]), grid->element);
}

static void output_priors(const Grid *grid, const char *slot, Value *boxes) {
    Import *import = grid->import;
    const Reals variances = attribute_reals(import, "variances");
    if (variances.count != 4) {
        import_fail(import, "variances must have 4 entries, but has %d", variances.count);
    }
    boxes = attribute_bool(import, "flatten_to_2d", false) ? merge_axes(boxes, 0, 3) : boxes;
    Value *row = ir_reals(import->module, grid->element, 4, variances.items);
    output(import, slot, boxes);
    output(import, "Variances", ir_broadcast(row, boxes->shape));
}

/* The image's extent, and the distance between cells, along axis 2 or 3. */
static const Expr *image_extent(const Grid *grid, int axis) {
    const Value *image = input_of_rank(grid->import, "Image", 4);
    return expr_cast(expr_dim(image->shape.dims[axis]), grid->element);
}

static const Expr *cell_step(const Grid *grid, int axis) {
    const double across = attribute_real(grid->import, "step_w", 0);
    const double down = attribute_real(grid->import, "step_h", 0);
    const Expr *extent = image_extent(grid, axis);
    return across == 0 || down == 0
               ? expr_divide(extent, expr_cast(expr_dim(grid->map[axis]), grid->element))
               : expr_like(extent, axis == 3 ? across : down);
}

/* A corner as a share of the image, for a prior that lies `shift` from its cell's centre. */
static const Expr *relative_corner(const Grid *grid, Corners corners, const Expr *shift) {
    const double offset = attribute_real(grid->import, "offset", 0.5);
    const Expr *centre = expr_multiply(expr_plus(cell_position(grid, corners), offset),
                                       by_axis(corners, cell_step(grid, 3), cell_step(grid, 2)));
    const Side side = {shift ? expr_add(centre, shift) : centre,
                       pair_entry(grid, corners, grid->sizes)};
    const Expr *corner =
        expr_divide(corner_at(corners, side, 0),
                    by_axis(corners, image_extent(grid, 3), image_extent(grid, 2)));
    return attribute_bool(grid->import, "clip", true)
               ? clip_to_image(corner, expr_like(corner, 1), 0)
               : corner;
}

/* 1, then each new ratio and perhaps its reciprocal. */
static Reals distinct_ratios(Import *import) {
    const Reals given = attribute_reals(import, "aspect_ratios");
    Reals ratios = {0};
    PUSH(import->context, &ratios, 1);
    for (int i = 0; i < given.count && ratios.count <= MOST_PRIORS; i++) {
        bool is_new = true;
        EACH(j, ratios) {
            is_new = is_new && fabs(given.items[i] - ratios.items[j]) >= 1e-6;
        }
        if (is_new) {
            PUSH(import->context, &ratios, given.items[i]);
        }
        if (is_new && attribute_bool(import, "flip", true)) {
            PUSH(import->context, &ratios, 1 / given.items[i]);
        }
    }
    return ratios;
}

static void import_prior_box(Import *import) {
    const Reals smallest = attribute_reals(import, "min_sizes");
    const Reals largest = attribute_reals(import, "max_sizes");
    if (largest.count > 0 && largest.count != smallest.count) {
        import_fail(import, "max_sizes has %d entries, but min_sizes has %d", largest.count,
                    smallest.count);
    }
    const Reals ratios = distinct_ratios(import);
    const int large_after =
        attribute_bool(import, "min_max_aspect_ratios_order", false) ? 0 : ratios.count - 1;
    Grid grid = grid_of(import);
    EACH(i, smallest) {
        EACH(j, ratios) {
            add_prior(&grid, smallest.items[i], ratios.items[j]);
            if (largest.count > 0 && j == large_after) {
                add_prior(&grid, sqrt(smallest.items[i] * largest.items[i]), 1);
            }
        }
    }
    const Corners corners = grid_corners(&grid);
    output_priors(&grid, "Boxes", generate_boxes(corners, relative_corner(&grid, corners, NULL)));
}

/* Each size and ratio is repeated on a square lattice within the cell, of that size's density. */
static void import_density_prior_box(Import *import) {
    const Reals sizes = attribute_reals(import, "fixed_sizes");
    const Reals ratios = attribute_reals(import, "fixed_ratios");
    const Integers densities = attribute_integers(import, "densities");
    if (densities.count != sizes.count) {
        import_fail(import, "densities has %d entries, but fixed_sizes has %d", densities.count,
                    sizes.count);
    }
    Grid grid = grid_of(import);
    Reals places = {0};
    Reals lattices = {0};
    EACH(i, sizes) {
        const int64_t density = densities.items[i];
        EACH(j, ratios) {
            for (int64_t y = 0; y < density; y++) {
                for (int64_t x = 0; x < density; x++) {
                    add_prior(&grid, sizes.items[i], ratios.items[j]);
                    push_pair(import, &places, (double)x + 0.5, (double)y + 0.5);
                    push_pair(import, &lattices, (double)density, (double)density);
                }
            }
        }
    }
    const Corners corners = grid_corners(&grid);
    const Expr *span = expr_unary(
        FUNCTION_TRUNC, expr_times(expr_add(cell_step(&grid, 2), cell_step(&grid, 3)), 0.5));
    const Expr *gap =
        expr_unary(FUNCTION_TRUNC, expr_divide(span, pair_entry(&grid, corners, lattices)));
    const Expr *shift = expr_subtract(expr_multiply(pair_entry(&grid, corners, places), gap),
                                      expr_times(span, 0.5));
    const Expr *corner = relative_corner(&grid, corners, shift);
    /* Even without `clip`, a box starts no earlier and ends no later than the image. */
    corner =
        expr_select(expr_equal(corners.end, expr_like(corners.end, 0)),
                    expr_max(corner, expr_like(corner, 0)), expr_min(corner, expr_like(corner, 1)));
    output_priors(&grid, "Boxes", generate_boxes(corners, corner));
}

static void import_anchor_generator(Import *import) {
    const Reals sizes = attribute_reals(import, "anchor_sizes");
    const Reals ratios = attribute_reals(import, "aspect_ratios");
    const Reals stride = attribute_reals(import, "stride");
    if (stride.count != 0 && stride.count != 2) {
        import_fail(import, "stride must have 2 entries, but has %d", stride.count);
    }
    const double across = stride.count ? stride.items[0] : 16;
    const double down = stride.count ? stride.items[1] : 16;
    Grid grid = grid_of(import);
    EACH(i, ratios) {
        const double width = round(sqrt(across * down / ratios.items[i]));
        const double height = roundf((float)(width * ratios.items[i]));
        EACH(j, sizes) {
            push_pair(import, &grid.sizes, sizes.items[j] / across * width - 1,
                      sizes.items[j] / down * height - 1);
        }
    }
    const Corners corners = grid_corners(&grid);
    const Expr *cell = cell_position(&grid, corners);
    const Expr *step = by_axis(corners, expr_like(cell, across), expr_like(cell, down));
    const Expr *inset = expr_times(expr_plus(step, -1), attribute_real(import, "offset", 0.5));
    const Side side = {expr_add(expr_multiply(cell, step), inset),
                       pair_entry(&grid, corners, grid.sizes)};
    output_priors(&grid, "Anchors", generate_boxes(corners, corner_at(corners, side, 0)));
}

IMPORTERS(priors) = {
    {"anchor_generator", .import = import_anchor_generator},
    {"density_prior_box", .import = import_density_prior_box},
    {"prior_box", .import = import_prior_box},
    {0},
};
