/* Ops that cut each region of interest into bins, and pool the feature map over each bin. */
#include "frontend/boxes.h"
#include "frontend/maths.h"
#include "frontend/operands.h"

enum { MOST_SAMPLES = 1024 };

typedef struct Regions {
    Value *x;      /* channels last */
    Value *boxes;  /* [regions, 4] */
    Value *owners; /* the image of each region */
    double scale;  /* from the units of the boxes to pixels */
    Shape shape;   /* of the result, channels last */
} Regions;

/* Paddle 1.8 passes offsets in RoisLod, where later releases pass counts. */
static Regions read_regions(Import *import) {
    Module *module = import->module;
    const char *slot = has_input(import, "X") ? "X" : "Input";
    input_of_rank(import, slot, 4);
    Value *x = ir_move_axis(real_input(import, slot, 4), 1, 3);
    Value *boxes = ir_cast(boxes_input(import, "ROIs", 2), x->element);
    const Dim *count = boxes->shape.dims[0];
    const char *counts = has_input(import, "BatchRoINums") ? "BatchRoINums" : "RoisNum";
    Value *offsets = has_input(import, "RoisLod") ? offsets_checked(input(import, "RoisLod"), count)
                                                  : image_offsets(import, "ROIs", counts, 0);
    ir_require_at_most(offsets_count(offsets), x->shape.dims[0],
                       "the regions belong to {} images, but there are only {}");
    return (Regions){
        .x = x,
        .boxes = boxes,
        .owners = offsets_owners(offsets, count),
        .scale = attribute_real(import, "spatial_scale", 1),
        .shape = SHAPE(count, dim_constant(module, attribute_count(import, "pooled_height", 1)),
                       dim_constant(module, attribute_count(import, "pooled_width", 1)),
                       x->shape.dims[3]),
    };
}

static void output_pooled(Import *import, const char *slot, Value *pooled) {
    output(import, slot, ir_move_axis(pooled, 3, 1));
}

static int64_t sample_count(Import *import, const char *name, int64_t otherwise) {
    const int64_t count = attribute_integer(import, name, otherwise);
    if (count > MOST_SAMPLES) {
        import_fail(import, "%s must be at most %d", name, MOST_SAMPLES);
    }
    return count > 0 ? count : 0;
}

static void import_roi_align(Import *import) {
    const Regions regions = read_regions(import);
    Op *call = CALL("roi_align", ir_cast(regions.x, ELEMENT_F32),
                    ir_cast(regions.boxes, ELEMENT_F32), regions.owners);
    op_add_result(call, ELEMENT_F32, regions.shape);
    op_set_dim(call, "regions", regions.shape.dims[0]);
    op_set_dim(call, "channels", regions.shape.dims[3]);
    op_set_dims(call, "image", 2, regions.x->shape.dims + 1);
    op_set_dims(call, "bins", 2, regions.shape.dims + 1);
    op_set_integer(call, "samples", sample_count(import, "sampling_ratio", -1));
    op_set_integer(call, "aligned", attribute_bool(import, "aligned", false));
    op_set_real(call, "scale", regions.scale);
    output_pooled(import, "Out", ir_cast(op_finish(call), regions.x->element));
}

/* An interval along axis 1 or 2 of the feature map. */
typedef struct Interval {
    const Expr *start;
    const Expr *end;
} Interval;

static Interval region_interval(const Regions *regions, int axis) {
    const Expr *entry = expr_integer(regions->x->module, 2 - axis);
    const Index region = index_of(regions->shape);
    return (Interval){box_entry(regions->boxes, region, 0, entry),
                      box_entry(regions->boxes, region, 2, entry)};
}

/* The current bin's part of a region. */
static Interval bin_interval(const Regions *regions, int axis, const Expr *start, const Expr *size) {
    const Expr *bins = expr_cast(expr_dim(regions->shape.dims[axis]), size->element);
    const Expr *bin = expr_cast(index_of(regions->shape).at[axis], size->element);
    const Expr *step = expr_divide(size, bins);
    return (Interval){expr_add(expr_multiply(bin, step), start),
                      expr_add(expr_multiply(expr_plus(bin, 1), step), start)};
}

/* The pixels of the image that an interval touches. A NaN becomes 0. */
static Interval covered_pixels(const Regions *regions, int axis, Interval interval) {
    const Expr *extent = expr_dim(regions->x->shape.dims[axis]);
    const Expr *zero = expr_like(extent, 0);
    const Expr *start = expr_cast(expr_unary(FUNCTION_FLOOR, interval.start), ELEMENT_I64);
    const Expr *end = expr_cast(expr_unary(FUNCTION_CEIL, interval.end), ELEMENT_I64);
    return (Interval){expr_min(expr_max(start, zero), extent), expr_min(expr_max(end, zero), extent)};
}

/* The pixels of the current bin, and counters that run over them. */
typedef struct Patch {
    Interval rows;
    Interval columns;
    const Expr *y;
    const Expr *x;
} Patch;

static Patch patch_of(const Regions *regions, const Interval bin[2]) {
    Module *module = regions->x->module;
    Patch patch = {covered_pixels(regions, 1, bin[0]), covered_pixels(regions, 2, bin[1]),
                   expr_open_counter(module), NULL};
    patch.x = expr_open_counter(module);
    return patch;
}

static const Expr *patch_value(const Regions *regions, Patch patch, const Expr *channel) {
    const Expr *image = expr_load(regions->owners, index_of(regions->shape));
    return LOAD(regions->x, image, patch.y, patch.x, channel);
}

static const Expr *patch_reduce(Function function, Patch patch, const Expr *value) {
    value = expr_reduce_between(function, patch.x, patch.columns.start, patch.columns.end, value);
    return expr_reduce_between(function, patch.y, patch.rows.start, patch.rows.end, value);
}

/* The number of pixels. */
static const Expr *patch_area(Patch patch) {
    const Expr *zero = expr_like(patch.y, 0);
    return expr_multiply(expr_max(expr_subtract(patch.rows.end, patch.rows.start), zero),
                         expr_max(expr_subtract(patch.columns.end, patch.columns.start), zero));
}

/* The quotient, or 0 unless the divisor is positive. */
static const Expr *mean_or_zero(const Expr *sum, const Expr *divisor) {
    const Expr *zero = expr_like(sum, 0);
    return expr_select(expr_less(zero, divisor), expr_divide(sum, divisor), zero);
}

static const Expr *rounded(const Expr *number) {
    return expr_unary(FUNCTION_ROUND, number);
}

static void import_roi_pool(Import *import) {
    const Regions regions = read_regions(import);
    Interval bin[2];
    for (int axis = 1; axis <= 2; axis++) {
        const Interval box = region_interval(&regions, axis);
        const Expr *start = rounded(expr_times(box.start, regions.scale));
        const Expr *size = expr_subtract(rounded(expr_times(box.end, regions.scale)), start);
        size = expr_max(expr_plus(size, 1), expr_like(size, 1));
        const Interval part = bin_interval(&regions, axis, expr_like(size, 0), size);
        bin[axis - 1] = (Interval){expr_add(expr_unary(FUNCTION_FLOOR, part.start), start),
                                   expr_add(expr_unary(FUNCTION_CEIL, part.end), start)};
    }
    const Index i = index_of(regions.shape);
    Patch patch = patch_of(&regions, bin);
    const Expr *has_pixels = expr_less(expr_like(patch.y, 0), patch_area(patch));
    const Expr *largest = patch_reduce(FUNCTION_MAX, patch, patch_value(&regions, patch, i.at[3]));
    Value *pooled =
        ir_generate(regions.shape, expr_select(has_pixels, largest, expr_like(largest, 0)));
    output_pooled(import, "Out", pooled);

    patch = patch_of(&regions, bin);
    const Shape image = shape_part(regions.x->shape, 1, 3);
    const Expr *none = expr_dim(shape_count(import->module, image));
    const Expr *wins = expr_equal(patch_value(&regions, patch, i.at[3]), expr_load(pooled, i));
    const Expr *pixel = index_flatten(import->module, (Index){{patch.y, patch.x}}, image);
    const Expr *first = patch_reduce(FUNCTION_MIN, patch, expr_select(wins, pixel, none));
    first = expr_select(expr_less(first, none), first, expr_like(first, -1));
    output_pooled(import, "Argmax", ir_generate(regions.shape, first));
}

/* The region between the outer edges of its rounded corner pixels, as its start and its size. */
static Side snapped_side(const Regions *regions, int axis, const Expr **start) {
    const Interval box = region_interval(regions, axis);
    *start = expr_times(rounded(box.start), regions->scale);
    const Expr *end = expr_times(expr_plus(rounded(box.end), 1), regions->scale);
    return (Side){NULL, expr_max(expr_subtract(end, *start), expr_like(end, 0.1))};
}

/* Position-sensitive: each bin is the mean over channels of its own. */
static void import_psroi_pool(Import *import) {
    Regions regions = read_regions(import);
    regions.shape.dims[3] =
        dim_constant(import->module, attribute_count(import, "output_channels", 1));
    const Shape channels = shape_permute(shape_remove(regions.shape, 0), (const int[]){2, 0, 1});
    regions.x = ir_assume_dim(regions.x, 3, shape_count(import->module, channels),
                              "the input's channels");
    Interval bin[2];
    for (int axis = 1; axis <= 2; axis++) {
        const Expr *start = NULL;
        const Expr *size = snapped_side(&regions, axis, &start).size;
        bin[axis - 1] = bin_interval(&regions, axis, start, size);
    }
    const Index i = index_of(regions.shape);
    const Expr *channel =
        index_flatten(import->module, (Index){{i.at[3], i.at[1], i.at[2]}}, channels);
    const Patch patch = patch_of(&regions, bin);
    const Expr *sum = patch_reduce(FUNCTION_ADD, patch, patch_value(&regions, patch, channel));
    const Expr *mean = mean_or_zero(sum, expr_cast(patch_area(patch), sum->element));
    output_pooled(import, "Out", ir_generate(regions.shape, mean));
}

/* The integral up to `bound` of a pixel's triangle of influence, less a half. */
static const Expr *influence_below(const Expr *bound, const Expr *pixel) {
    const Expr *distance = expr_subtract(bound, expr_cast(pixel, bound->element));
    distance = expr_min(expr_max(distance, expr_like(bound, -1)), expr_like(bound, 1));
    return expr_multiply(distance, expr_plus(expr_times(expr_unary(FUNCTION_ABS, distance), -0.5), 1));
}

/* Precise pooling: the exact mean of the bilinear interpolation over each bin. */
static void import_prroi_pool(Import *import) {
    const Regions regions = read_regions(import);
    Interval bin[2];
    Interval reach[2];
    for (int axis = 1; axis <= 2; axis++) {
        const Interval box = region_interval(&regions, axis);
        const Expr *start = expr_times(box.start, regions.scale);
        const Expr *size = expr_subtract(expr_times(box.end, regions.scale), start);
        bin[axis - 1] = bin_interval(&regions, axis, start, expr_max(size, expr_like(size, 0)));
        reach[axis - 1] = (Interval){bin[axis - 1].start, expr_plus(bin[axis - 1].end, 1)};
    }
    const Patch patch = patch_of(&regions, reach);
    const Expr *term = patch_value(&regions, patch, index_of(regions.shape).at[3]);
    const Expr *area = expr_like(term, 1);
    for (int axis = 0; axis < 2; axis++) {
        const Expr *pixel = axis == 0 ? patch.y : patch.x;
        term = expr_multiply(term, expr_subtract(influence_below(bin[axis].end, pixel),
                                                 influence_below(bin[axis].start, pixel)));
        area = expr_multiply(area, expr_subtract(bin[axis].end, bin[axis].start));
    }
    const Expr *mean = mean_or_zero(patch_reduce(FUNCTION_ADD, patch, term), area);
    output_pooled(import, "Out", ir_generate(regions.shape, mean));
}

IMPORTERS(roi_pooling) = {
    {"prroi_pool", .import = import_prroi_pool},
    {"psroi_pool", .import = import_psroi_pool},
    {"roi_align", import_roi_align, .limits = IN_FLOAT32 " sampling_ratio is at most 1024."},
    {"roi_pool", .import = import_roi_pool},
    {0},
};
