/* Ops that describe how values are distributed: medians and counts by bin. */
#include "frontend/indices.h"
#include "frontend/maths.h"

enum { NAN_SPREADS, NAN_IS_SKIPPED };

/* Moves the axes whose bits are set to the end, and makes them one. */
static Value *gather_axes_last(Value *x, unsigned axes) {
    int rank = x->shape.rank;
    int moved = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (axes >> axis & 1) {
            x = ir_move_axis(x, axis - moved++, rank - 1);
        }
    }
    return merge_axes(x, rank - moved, rank);
}

/* The axes that the attribute lists, or else all. */
static unsigned median_axes(Import *import, int rank) {
    Integers listed = attribute_integers(import, "axis");
    unsigned axes = listed.count == 0 ? axes_between(0, rank) : 0;
    EACH(k, listed) {
        axes |= 1U << import_axis(import, listed.items[k], rank);
    }
    return axes & axes_between(0, rank);
}

static Shape reduced_shape(Import *import, Shape shape, unsigned axes) {
    bool keeps_axes = attribute_bool(import, "keepdim", true);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (axes >> axis & 1) {
            shape = keeps_axes ? shape_with(shape, axis, dim_constant(import->module, 1))
                               : shape_remove(shape, axis);
        }
    }
    return shape;
}

/* NaNs sort last, so the number of other elements is also the rank of the first NaN. */
static void import_median(Import *import) {
    enum { AVERAGE, LOWER };
    static const char *const modes[] = {"avg", "min", NULL};
    Value *x = input(import, "X");
    unsigned axes = median_axes(import, x->shape.rank);
    Shape shape = reduced_shape(import, x->shape, axes);
    Value *rows = gather_axes_last(x, axes);
    int last = rows->shape.rank - 1;
    const Dim *length = rows->shape.dims[last];
    ir_require_at_most(dim_constant(import->module, 1), length,
                       "a median needs at least {} element, but there are {}");
    Value *count = ir_reduce(FUNCTION_ADD, ir_cast(ir_equal(rows, rows), ELEMENT_I64), 1U << last);
    Value *two = ir_like(count, 2);
    Value *middles[] = {ir_divide(ir_plus(count, -1), two), ir_divide(count, two)};
    bool averages = attribute_choice(import, "mode", modes) == AVERAGE;
    Value *ranks = ir_concat(middles, averages ? 2 : 1, last);
    if (import->variant == NAN_SPREADS) {
        ranks = ir_select(ir_less(count, ir_dim(ELEMENT_I64, length)), count, ranks);
    }
    Value *positions = take_along(rank_along(rows, last, length, false), last, ranks);
    Value *sum = ir_reduce(FUNCTION_ADD, take_along(rows, last, positions), 1U << last);
    output_reduced(import, "Out",
                   ir_reshape(ir_divide(sum, ir_like(sum, averages ? 2 : 1)), shape));
    if (import->variant == NAN_IS_SKIPPED) {
        positions = ir_select(ir_equal(count, ir_like(count, 0)), ir_like(count, -1), positions);
    }
    output(import, "MedianIndex",
           ir_reshape(positions, averages ? shape_append(shape, ranks->shape.dims[last]) : shape));
}

/* The sum of the weights that fall in each of `count` bins. */
static Value *sum_by_bin(Value *bins, Value *weights, const Dim *count) {
    return scatter_slices(ir_broadcast(ir_like(weights, 0), SHAPE(count)), 0, bins, weights,
                          COMBINE_ADD, OLD_COUNTS);
}

static void import_bincount(Import *import) {
    Value *bins = ir_flatten(input_indices(import, "X"));
    Value *given = optional_input(import, "Weights");
    Element element = !given                          ? ELEMENT_I64
                      : given->element == ELEMENT_F32 ? ELEMENT_F32
                                                      : ELEMENT_F64;
    const Dim *count =
        dim_max(extent_covering(bins, "a bin"), attribute_dim(import, "minlength", NULL, 0));
    output(
        import, "Out",
        sum_by_bin(bins, vector_input(import, "Weights", element, bins->shape.dims[0], 1), count));
}

typedef struct Interval {
    Value *low;
    Value *high;
} Interval;

/* Equal bounds ask for those of the data. If these are equal too, they move apart by 1 each. */
static Interval histogram_interval(Import *import, Value *x) {
    Value *low = attribute_scalar(import, "min", NULL, x->element, 0);
    Value *high = attribute_scalar(import, "max", NULL, x->element, 0);
    if (attribute_real(import, "min", 0) == attribute_real(import, "max", 0)) {
        low = reduce_whole(FUNCTION_MIN, x);
        high = reduce_whole(FUNCTION_MAX, x);
    }
    Value *margin = ir_cast(ir_equal(low, high), x->element);
    return (Interval){ir_subtract(low, margin), ir_add(high, margin)};
}

static void import_histogram(Import *import) {
    Value *x = ir_flatten(input(import, "X"));
    int64_t count = attribute_count(import, "bins", 100);
    Interval interval = histogram_interval(import, x);
    Value *width = ir_subtract(interval.high, interval.low);
    Value *bins = ir_divide(ir_times(ir_subtract(x, interval.low), (double)count), width);
    bins = ir_clamp(ir_cast(bins, ELEMENT_I64), 0, (double)(count - 1));
    bool is_density = attribute_bool(import, "density", false);
    Element element = is_density || has_input(import, "Weight") ? ELEMENT_F32 : ELEMENT_I64;
    Value *weights = vector_input(import, "Weight", element, x->shape.dims[0], 1);
    Value *is_inside = ir_binary(FUNCTION_AND, ir_binary(FUNCTION_LESS_EQUAL, interval.low, x),
                                 ir_binary(FUNCTION_LESS_EQUAL, x, interval.high));
    Value *sums = sum_by_bin(bins, ir_select(is_inside, weights, ir_like(weights, 0)),
                             dim_constant(import->module, count));
    if (is_density) {
        Value *area = ir_multiply(reduce_whole(FUNCTION_ADD, sums), ir_cast(width, element));
        sums = ir_divide(ir_times(sums, (double)count), area);
    }
    output(import, "Out", sums);
}

IMPORTERS(statistics) = {
    {"bincount", .import = import_bincount},
    {"histogram", .import = import_histogram},
    {"median", import_median, .variant = NAN_SPREADS},
    {"nanmedian", import_median, .variant = NAN_IS_SKIPPED},
    {0},
};
