/* Ops that repeat or reorder positions along axes: expansion, tiling, flips and rolls. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/maths.h"

static Value *tile(Value *x, Shape times) {
    const Dim *one = dim_constant(x->module, 1);
    while (x->shape.rank < times.rank) {
        x = ir_unsqueeze(x, 0);
    }
    while (times.rank < x->shape.rank) {
        times = shape_insert(times, 0, one);
    }
    for (int axis = 0; axis < times.rank; axis++) {
        const Dim *count = times.dims[axis];
        if (count == one) {
            continue;
        }
        Shape tiled = shape_with(x->shape, axis, dim_multiply(count, x->shape.dims[axis]));
        if (x->shape.dims[axis] == one) {
            x = ir_broadcast(x, tiled);
        } else {
            Shape copies = shape_insert(x->shape, axis, count);
            x = ir_reshape(ir_broadcast(ir_unsqueeze(x, axis), copies), tiled);
        }
    }
    return x;
}

static void import_expand(Import *import) {
    Shape times = attribute_shape(import, "expand_times", "ExpandTimes expand_times_tensor");
    output_keeping_rows(import, "Out", 0, tile(input_of_rank(import, "X", times.rank), times), "X");
}

static void import_tile(Import *import) {
    Shape times = attribute_shape(import, "repeat_times", "RepeatTimes repeat_times_tensor");
    output_keeping_rows(import, "Out", 0, tile(input(import, "X"), times), "X");
}

static void import_expand_as(Import *import) {
    Shape target = input(import, "target_tensor")->shape;
    Value *x = input_of_rank(import, "X", target.rank);
    Shape times = target;
    for (int axis = 0; axis < target.rank; axis++) {
        times.dims[axis] = dim_floor_divide(target.dims[axis], x->shape.dims[axis]);
    }
    output(import, "Out", ir_assume(tile(x, times), target, "the tiled input"));
}

/* In the requested shape, -1 keeps the input's extent. */
static void expand_as_requested(Import *import, Shape shape) {
    Value *x = input(import, "X");
    int added = shape.rank - x->shape.rank;
    for (int axis = 0; added >= 0 && axis < x->shape.rank; axis++) {
        const Dim **extent = &shape.dims[added + axis];
        if (dim_is(*extent, -1)) {
            *extent = x->shape.dims[axis];
        } else if (extent_may_be_marker(*extent)) {
            const Expr *entry = expr_dim(*extent);
            *extent = extent_computed(expr_select(expr_less(entry, expr_like(entry, 0)),
                                                  expr_dim(x->shape.dims[axis]), entry));
        }
    }
    output_keeping_rows(import, "Out", 0, expand_to(import, x, shape), "X");
}

static void import_expand_v2(Import *import) {
    expand_as_requested(import, attribute_shape(import, "shape", "Shape expand_shapes_tensor"));
}

static void import_expand_as_v2(Import *import) {
    Value *target = optional_input(import, has_input(import, "Y") ? "Y" : "target_tensor");
    expand_as_requested(import,
                        target ? target->shape : attribute_shape(import, "target_shape", NULL));
}

static void import_broadcast_tensors(Import *import) {
    Values tensors = inputs(import, "X");
    Value *all = ir_number(import->module, ELEMENT_BOOL, 0);
    EACH(k, tensors) {
        all = ir_select(all, all, ir_cast(tensors.items[k], ELEMENT_BOOL));
    }
    EACH(k, tensors) {
        output_with_lod(import, "Out", k, ir_broadcast(tensors.items[k], all->shape), (Lod){0});
    }
}

/* The sum that undoes a broadcast from the shape of the target. */
static void import_reduce_as(Import *import) {
    Shape target = input(import, "target")->shape;
    Value *x = input_of_least_rank(import, "x", target.rank);
    int added = x->shape.rank - target.rank;
    unsigned axes = axes_between(0, added);
    for (int axis = 0; axis < target.rank; axis++) {
        axes |= (unsigned)dim_is(target.dims[axis], 1) << (added + axis);
    }
    Value *sum = ir_squeeze(ir_reduce(FUNCTION_ADD, x, axes), axes_between(0, added));
    output(import, "out", ir_assume(sum, target, "the sum"));
}

/* The shape to which two shapes broadcast. */
static void import_shape_broadcast(Import *import) {
    Value *shapes[] = {input_of_rank(import, "x", 1), input_of_rank(import, "y", 1)};
    const Dim *rank = dim_max(value_count(shapes[0]), value_count(shapes[1]));
    const Dim *none = dim_constant(import->module, 0);
    for (int k = 0; k < 2; k++) {
        const Dim *added = dim_subtract(rank, value_count(shapes[k]));
        shapes[k] = ir_pad(shapes[k], &added, &none, ir_like(shapes[k], 1));
    }
    output(import, "out",
           ir_select(ir_equal(shapes[0], ir_like(shapes[0], 1)), shapes[1], shapes[0]));
}

static void import_meshgrid(Import *import) {
    Values vectors = inputs(import, "X");
    Shape grid = {0};
    EACH(axis, vectors) {
        grid = shape_append(grid, value_count(vectors.items[axis]));
    }
    EACH(axis, vectors) {
        Value *vector = vector_along(vectors.items[axis], axis, grid.rank);
        output_with_lod(import, "Out", axis, ir_broadcast(vector, grid), (Lod){0});
    }
}

static void import_repeat_interleave(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_axis(import, "dim", 0, x->shape.rank);
    const Dim *extent = x->shape.dims[axis];
    if (has_input(import, "RepeatsTensor")) {
        Value *repeats = ir_flatten(input_indices(import, "RepeatsTensor"));
        repeats = ir_assume_dim(repeats, 0, extent, "the repeats");
        output(import, "Out", ir_gather(x, axis, positions_repeated(repeats), "a position"));
        return;
    }
    const Dim *count = attribute_dim(import, "Repeats", NULL, 0);
    Value *copies =
        ir_broadcast(ir_unsqueeze(x, axis + 1), shape_insert(x->shape, axis + 1, count));
    output(import, "Out",
           ir_reshape(copies, shape_with(x->shape, axis, dim_multiply(extent, count))));
}

/* Paddle 1.8 calls the axes of flip and roll `dims`. */
static Integers listed_axes(Import *import) {
    return attribute_fixed_integers(import, has_attribute(import, "dims") ? "dims" : "axis", NULL);
}

static void import_flip(Import *import) {
    Value *x = input(import, "X");
    Integers axes = listed_axes(import);
    unsigned flipped = 0;
    EACH(k, axes) {
        flipped |= 1U << import_axis(import, axes.items[k], x->shape.rank);
    }
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (flipped >> axis & 1) {
            x = ir_slice(x, axis, dim_plus(x->shape.dims[axis], -1), x->shape.dims[axis], -1);
        }
    }
    output(import, "Out", x);
}

static Value *roll(Value *x, int axis, const Dim *shift) {
    const Dim *extent = x->shape.dims[axis];
    const Dim *zero = dim_constant(x->module, 0);
    /* The clamp matters only to an empty axis, where the remainder is the shift itself. */
    const Dim *moved = dim_max(dim_min(dim_modulo(shift, extent), extent), zero);
    const Dim *kept = dim_subtract(extent, moved);
    Value *parts[] = {ir_slice(x, axis, kept, moved, 1), ir_slice(x, axis, zero, kept, 1)};
    return ir_concat(parts, 2, axis);
}

static void import_roll(Import *import) {
    Value *x = input(import, "X");
    Integers axes = listed_axes(import);
    Dims shifts = attribute_dims(import, "shifts", "ShiftsTensor");
    if (shifts.count != (axes.count > 0 ? axes.count : 1)) {
        import_fail(import, "there are %d shifts for %d axes", shifts.count, axes.count);
    }
    Value *out = axes.count > 0 && x->shape.rank > 0 ? x : ir_flatten(x);
    EACH(k, shifts) {
        int axis = axes.count > 0 ? import_axis(import, axes.items[k], x->shape.rank) : 0;
        if (dim_is(shifts.items[k], MAX_EXTENT) || dim_is(shifts.items[k], -MAX_EXTENT)) {
            import_fail(import, "a shift must fit in 32 bits");
        }
        out = roll(out, axis, shifts.items[k]);
    }
    output(import, "Out", ir_reshape(out, x->shape));
}

IMPORTERS(repeating) = {
    {"broadcast_tensors", .import = import_broadcast_tensors},
    {"expand", .import = import_expand},
    {"expand_as", .import = import_expand_as},
    {"expand_as_v2", .import = import_expand_as_v2},
    {"expand_v2", .import = import_expand_v2},
    {"flip", import_flip, .lod_from = "X"},
    {"meshgrid", .import = import_meshgrid},
    {"reduce_as", .import = import_reduce_as},
    {"repeat_interleave", .import = import_repeat_interleave},
    {"reverse", .import = import_flip},
    {"roll", import_roll, .lod_from = "X"},
    {"shape_broadcast", .import = import_shape_broadcast},
    {"tile", .import = import_tile},
    {0},
};
