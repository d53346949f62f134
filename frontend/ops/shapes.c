/* Ops that change or report a tensor's shape: reshapes, squeezes and transpositions. */
#include "frontend/extents.h"
#include "frontend/maths.h"

#include <inttypes.h>

/* One entry of a requested shape, with 1 in place of -1. A 0 copies the input's extent, except that
 * Paddle 3 takes it at its word if the input is empty. */
static const Dim *stated_extent(Import *import, Shape from, int axis, const Dim *requested) {
    Module *module = import->module;
    bool copies =
        axis < from.rank && (saved_before(import, 3, 0) || !dim_is(shape_count(module, from), 0));
    const Dim *copied = copies ? from.dims[axis] : dim_constant(module, 0);
    if (extent_may_be_marker(requested)) {
        ir_require_at_most(dim_constant(module, -1), requested,
                           "an entry of the shape must be at least {}, but it is {}");
        const Expr *entry = expr_dim(requested);
        return extent_computed(expr_select(expr_equal(entry, expr_like(entry, 0)), expr_dim(copied),
                                           expr_max(entry, expr_like(entry, 1))));
    }
    if (requested->most < -1) {
        import_fail(import, "the shape holds %s, but only -1 may be negative",
                    dim_string(requested));
    }
    if (dim_is(requested, -1)) {
        return dim_constant(module, 1);
    }
    return dim_is(requested, 0) ? copied : requested;
}

/* The elements of `from` for each of `to`. Equal extents cancel first, as they may be 0. */
static const Dim *count_ratio(Module *module, Shape from, Shape to) {
    for (int axis = to.rank - 1; axis >= 0; axis--) {
        int match = 0;
        while (match < from.rank && from.dims[match] != to.dims[axis]) {
            match++;
        }
        if (match < from.rank) {
            from = shape_remove(from, match);
            to = shape_remove(to, axis);
        }
    }
    return dim_floor_divide(shape_count(module, from), shape_count(module, to));
}

static Shape resolve_shape(Import *import, const Value *x, Shape requested) {
    Shape shape = requested;
    int inferred_axis = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = stated_extent(import, x->shape, axis, requested.dims[axis]);
        if (dim_is(requested.dims[axis], -1)) {
            if (inferred_axis >= 0) {
                import_fail(import, "the shape %s has more than one -1",
                            shape_string(import->module, requested));
            }
            inferred_axis = axis;
        }
    }
    const Dim *rest = count_ratio(import->module, x->shape, shape);
    if (inferred_axis >= 0) {
        return shape_with(shape, inferred_axis, rest);
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        if (extent_may_be_marker(requested.dims[axis])) {
            const Expr *entry = expr_dim(requested.dims[axis]);
            shape.dims[axis] = extent_computed(expr_select(
                expr_less(entry, expr_like(entry, 0)), expr_dim(rest), expr_dim(shape.dims[axis])));
        }
    }
    return shape;
}

static void import_reshape(Import *import) {
    Value *x = input(import, "X");
    Shape requested = attribute_shape(import, "shape", "ShapeTensor Shape");
    output_keeping_rows(import, "Out", 0, ir_reshape(x, resolve_shape(import, x, requested)), "X");
}

static void import_flatten(Import *import) {
    Value *x = input(import, "X");
    int rank = x->shape.rank;
    int64_t axis = attribute_integer(import, "axis", 1);
    int split = axis == rank ? rank : import_axis(import, axis, rank);
    Shape matrix = SHAPE(shape_count(import->module, shape_part(x->shape, 0, split)),
                         shape_count(import->module, shape_part(x->shape, split, rank)));
    output_keeping_rows(import, "Out", 0, rank == 0 ? ir_flatten(x) : ir_reshape(x, matrix), "X");
}

static void import_flatten_range(Import *import) {
    Value *x = at_least_vector(input(import, "X"));
    int rank = x->shape.rank;
    int first = attribute_axis(import, "start_axis", 1, rank);
    int last = attribute_axis(import, "stop_axis", 1, rank);
    if (last < first) {
        import_fail(import, "stop_axis %d comes before start_axis %d", last, first);
    }
    output_keeping_rows(import, "Out", 0, merge_axes(x, first, last + 1), "X");
}

static void import_squeeze(Import *import) {
    Value *x = input(import, "X");
    Integers axes = attribute_fixed_integers(import, "axes", NULL);
    unsigned named = 0;
    EACH(k, axes) {
        named |= 1U << import_axis(import, axes.items[k], x->shape.rank);
    }
    unsigned squeezed = 0;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const Dim *extent = x->shape.dims[axis];
        bool may_be_one = extent->least <= 1 && extent->most >= 1;
        if (axes.count == 0 ? dim_is(extent, 1) : (named >> axis & 1) && may_be_one) {
            squeezed |= 1U << axis;
        }
    }
    output_keeping_rows(import, "Out", 0, squeeze_as_declared(import, "Out", x, squeezed), "X");
}

static void import_unsqueeze(Import *import) {
    Value *x = input(import, "X");
    /* Here the attribute outranks the tensors. */
    Integers axes = attribute_fixed_integers(import, "axes", NULL);
    if (axes.count == 0) {
        axes = attribute_fixed_integers(import, "axes", "AxesTensorList AxesTensor");
    }
    Shape shape = x->shape;
    EACH(k, axes) {
        shape = shape_insert(shape, import_axis(import, axes.items[k], shape.rank + 1),
                             dim_constant(import->module, 1));
    }
    output_keeping_rows(import, "Out", 0, ir_reshape(x, shape), "X");
}

static void import_transpose(Import *import) {
    Value *x = input(import, "X");
    Integers axes = attribute_integers(import, "axis");
    if (axes.count != x->shape.rank) {
        import_fail(import, "axis lists %d axes, but X is %s", axes.count, value_type_string(x));
    }
    int permutation[MAX_RANK] = {0};
    unsigned seen = 0;
    EACH(k, axes) {
        permutation[k] = import_axis(import, axes.items[k], x->shape.rank);
        if (seen >> permutation[k] & 1) {
            import_fail(import, "axis lists %" PRId64 " twice", axes.items[k]);
        }
        seen |= 1U << permutation[k];
    }
    output(import, "Out", ir_transpose(x, permutation));
}

static void import_shape(Import *import) {
    Shape shape = input(import, "Input")->shape;
    Shape vector = SHAPE(dim_constant(import->module, shape.rank));
    output(import, "Out", ir_dims(import->module, (Element)import->variant, vector, shape.dims));
}

static void import_size(Import *import) {
    Value *count = ir_dim(ELEMENT_I64, value_count(input(import, "Input")));
    output(import, "Out", scalar_as_declared(import, "Out", count));
}

static const char squeeze_limits[] =
    "The axes must be constants. A free dimension is squeezed only if named, and must then be 1.";
static const char unsqueeze_limits[] = "The axes must be constants.";

IMPORTERS(shapes) = {
    {"flatten", .import = import_flatten},
    {"flatten2", .import = import_flatten},
    {"flatten_contiguous_range", .import = import_flatten_range},
    {"reshape", .import = import_reshape},
    {"reshape2", .import = import_reshape},
    {"shape", import_shape, .variant = ELEMENT_I32},
    {"shape64", import_shape, .variant = ELEMENT_I64},
    {"size", .import = import_size},
    {"squeeze", import_squeeze, .limits = squeeze_limits},
    {"squeeze2", import_squeeze, .limits = squeeze_limits},
    {"transpose", .import = import_transpose},
    {"transpose2", .import = import_transpose},
    {"unsqueeze", import_unsqueeze, .limits = unsqueeze_limits},
    {"unsqueeze2", import_unsqueeze, .limits = unsqueeze_limits},
    {0},
};
