/* Ops that cut each region of interest into bins, and pool the feature map over each bin. */
#include "frontend/boxes.h"
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/window.h"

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
static Interval bin_interval(const Regions *regions, int axis, const Expr *start,
                             const Expr *size) {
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
    return (Interval){expr_min(expr_max(start, zero), extent),
                      expr_min(expr_max(end, zero), extent)};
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

typedef struct Stretch {
    const Expr *start;
    const Expr *size;
} Stretch;

/* The region between the outer edges of its rounded corner pixels, moved by `shift`. */
static Stretch snapped_region(const Regions *regions, int axis, double shift) {
    const Interval box = region_interval(regions, axis);
    const Expr *start = expr_plus(expr_times(rounded(box.start), regions->scale), shift);
    const Expr *end = expr_plus(expr_times(expr_plus(rounded(box.end), 1), regions->scale), shift);
    return (Stretch){start, expr_max(expr_subtract(end, start), expr_like(end, 0.1))};
}

/* Position-sensitive: each bin is the mean over channels of its own. */
static void import_psroi_pool(Import *import) {
    Regions regions = read_regions(import);
    regions.shape.dims[3] =
        dim_constant(import->module, attribute_count(import, "output_channels", 1));
    const Shape channels = shape_permute(shape_remove(regions.shape, 0), (const int[]){2, 0, 1});
    regions.x =
        ir_assume_dim(regions.x, 3, shape_count(import->module, channels), "the input's channels");
    Interval bin[2];
    for (int axis = 1; axis <= 2; axis++) {
        const Stretch region = snapped_region(&regions, axis, 0);
        bin[axis - 1] = bin_interval(&regions, axis, region.start, region.size);
    }
    const Index i = index_of(regions.shape);
    const Expr *channel =
        index_flatten(import->module, (Index){{i.at[3], i.at[1], i.at[2]}}, channels);
    const Patch patch = patch_of(&regions, bin);
    const Expr *sum = patch_reduce(FUNCTION_ADD, patch, patch_value(&regions, patch, channel));
    const Expr *mean = mean_or_zero(sum, expr_cast(patch_area(patch), sum->element));
    output_pooled(import, "Out", ir_generate(regions.shape, mean));
}

/* Which of `parts` equal parts of an axis of the result the current position lies in. */
static const Expr *part_along(const Regions *regions, int axis, const Dim *parts) {
    return expr_floor_divide(expr_multiply(index_of(regions->shape).at[axis], expr_dim(parts)),
                             expr_dim(regions->shape.dims[axis]));
}

/* How far the current bin is moved along an axis, as a share of its region. */
static const Expr *learnt_shift(Import *import, const Regions *regions, int axis) {
    Module *module = import->module;
    if (attribute_bool(import, "no_trans", false)) {
        return expr_number(module, regions->x->element, 0);
    }
    const Shape parts = attribute_per_axis(import, "part_size", 2, 1);
    const Dim *classes = dim_over(input_of_rank(import, "Trans", 4)->shape.dims[1], 2);
    ir_require_at_most(dim_constant(module, 1), classes, "Trans needs {} pair of channels, not {}");
    Value *shifts = input_as(
        import, "Trans", regions->x->element,
        shape_join(SHAPE(regions->shape.dims[0], classes, dim_constant(module, 2)), parts));
    const Expr *shift =
        LOAD(shifts, index_of(regions->shape).at[0], part_along(regions, 3, classes),
             expr_integer(module, 2 - axis), part_along(regions, 1, parts.dims[0]),
             part_along(regions, 2, parts.dims[1]));
    return expr_times(shift, attribute_real(import, "trans_std", 0.1));
}

/* A sample along one axis. Within half a pixel of the image, it is moved to the nearest edge. */
typedef struct Sample {
    const Expr *counter;
    const Expr *inside;
    const Expr *pixels[2];
    const Expr *weights[2];
} Sample;

static Sample shifted_sample(Import *import, const Regions *regions, int axis) {
    const int64_t samples = sample_count(import, "sample_per_part", 1);
    const Stretch region = snapped_region(regions, axis, -0.5);
    const Element element = region.size->element;
    const Expr *bins = expr_cast(expr_dim(regions->shape.dims[axis]), element);
    const Expr *gap = expr_divide(expr_divide(region.size, bins), expr_like(bins, (double)samples));
    const Expr *counter = expr_counter(dim_constant(import->module, samples));
    const Expr *start = expr_add(bin_interval(regions, axis, region.start, region.size).start,
                                 expr_multiply(learnt_shift(import, regions, axis), region.size));
    const Expr *position = expr_add(start, expr_multiply(expr_cast(counter, element), gap));
    const Dim *extent = regions->x->shape.dims[axis];
    const Expr *size = expr_cast(expr_dim(extent), element);
    const Expr *inside = expr_and(expr_less_equal(expr_like(size, -0.5), position),
                                  expr_less_equal(position, expr_plus(size, -0.5)));
    position = clip_to_image(expr_select(inside, position, expr_like(size, 0)), size, 1);
    const Expr *below = expr_clamp_index(expr_cast(position, ELEMENT_I64), extent);
    const Expr *rest = expr_subtract(position, expr_cast(below, element));
    return (Sample){counter,
                    inside,
                    {below, expr_clamp_index(expr_plus(below, 1), extent)},
                    {expr_subtract(expr_like(rest, 1), rest), rest}};
}

static const Expr *sum_samples(Sample down, Sample across, const Expr *value) {
    value = expr_select(expr_and(down.inside, across.inside), value, expr_like(value, 0));
    return expr_reduce(FUNCTION_ADD, down.counter,
                       expr_reduce(FUNCTION_ADD, across.counter, value));
}

/* Position-sensitive pooling of bilinear samples, with bins that a network has moved. */
static void import_deformable_psroi_pooling(Import *import) {
    Module *module = import->module;
    Regions regions = read_regions(import);
    regions.shape.dims[3] = dim_constant(module, attribute_count(import, "output_dim", 1));
    const Shape channels =
        shape_insert(attribute_per_axis(import, "group_size", 2, 1), 0, regions.shape.dims[3]);
    ir_require_at_most(shape_count(module, channels), regions.x->shape.dims[3],
                       "the bins read {} channels, but the input has {}");
    ir_require_at_most(dim_constant(module, 1), shape_count(module, image_of(regions.x)),
                       "an image needs at least {} pixel, but has {}");
    const Index i = index_of(regions.shape);
    const Index group = {{i.at[3], part_along(&regions, 1, channels.dims[1]),
                          part_along(&regions, 2, channels.dims[2])}};
    const Sample down = shifted_sample(import, &regions, 1);
    const Sample across = shifted_sample(import, &regions, 2);
    const Expr *value = expr_number(module, regions.x->element, 0);
    for (int y = 0; y < 2; y++) {
        for (int x = 0; x < 2; x++) {
            const Expr *pixel = LOAD(regions.x, expr_load(regions.owners, i), down.pixels[y],
                                     across.pixels[x], index_flatten(module, group, channels));
            value = expr_add(
                value, expr_multiply(expr_multiply(down.weights[y], across.weights[x]), pixel));
        }
    }
    Value *counts = ir_generate(regions.shape, sum_samples(down, across, expr_like(value, 1)));
    const Expr *mean = mean_or_zero(sum_samples(down, across, value), expr_load(counts, i));
    output_pooled(import, "Output", ir_generate(regions.shape, mean));
    output_pooled(import, "TopCount", counts);
}

/* The integral up to `bound` of a pixel's triangle of influence, less a half. */
static const Expr *influence_below(const Expr *bound, const Expr *pixel) {
    const Expr *distance = expr_subtract(bound, expr_cast(pixel, bound->element));
    distance = expr_min(expr_max(distance, expr_like(bound, -1)), expr_like(bound, 1));
    return expr_multiply(distance,
                         expr_plus(expr_times(expr_unary(FUNCTION_ABS, distance), -0.5), 1));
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
    {"deformable_psroi_pooling", .import = import_deformable_psroi_pooling},
    {"prroi_pool", .import = import_prroi_pool},
    {"psroi_pool", .import = import_psroi_pool},
    {"roi_align", import_roi_align, .limits = IN_FLOAT32 " sampling_ratio is at most 1024."},
    {"roi_pool", .import = import_roi_pool},
    {0},
};
