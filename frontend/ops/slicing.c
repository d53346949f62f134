/* Ops that read or write a box of a tensor: slices, crops and slice assignment. */
#include "frontend/extents.h"
#include "frontend/indices.h"

/* What Python programs before Paddle 2.3 write for a slice without an end. */
enum { OLD_OPEN_END = 10000000 };

/* Position k along each axis of a box is position start + k * step of the tensor. */
typedef struct Box {
    Shape shape;
    const Dim *starts[MAX_RANK];
    const Dim *steps[MAX_RANK];
    unsigned dropped; /* the axes of extent 1 that a subscript without a colon removes */
} Box;

/* The attributes that describe a box, each with an entry per sliced axis. */
typedef struct Subscripts {
    Integers axes;
    Dims starts;
    Dims ends;
    Dims steps; /* empty where all are 1 */
    Integers dropped_axes;
} Subscripts;

/* 1 if `dim` is negative, or else 0. */
static const Dim *is_negative(const Dim *dim) {
    Module *module = dim->module;
    return dim_min(dim_max(dim_times(dim, -1), dim_constant(module, 0)), dim_constant(module, 1));
}

static const Dim *from_end(const Dim *position, const Dim *extent) {
    if (dim_at_most(dim_plus(extent, -1), position)) {
        return position; /* negative only where the extent is 0 */
    }
    return dim_add(position, dim_multiply(is_negative(position), extent));
}

static const Dim *forward_end(const Dim *end, const Dim *extent) {
    if (dim_is(end, OLD_OPEN_END) && !dim_is_constant(extent)) {
        ir_require_at_most(extent, end, "the sliced axis is {} long, but may be at most {}");
        return extent;
    }
    return end->least >= MAX_EXTENT ? extent : dim_min(from_end(end, extent), extent);
}

/* Before Paddle 3, a start below the axis stands for position 0. */
static const Dim *backward_start(const Import *import, const Dim *start, const Dim *extent) {
    const Dim *last = dim_plus(extent, -1);
    if (start->least >= MAX_EXTENT || dim_is(start, -1)) {
        return last;
    }
    start = from_end(start, extent);
    if (saved_before(import, 3, 0)) {
        start = dim_max(start, dim_constant(import->module, 0));
    }
    return dim_min(start, last);
}

/* The position below the last one taken. Before Paddle 3 an end of -1 is an open one, and in
 * Paddle 2 it is the only one that lets strided_slice reach position 0. */
static const Dim *backward_end(const Import *import, const Dim *end, const Dim *extent) {
    bool is_old = saved_before(import, 3, 0);
    const Dim *wraps = is_negative(is_old ? dim_plus(end, 1) : end);
    const Dim *lowest = dim_constant(import->module, -1);
    if (is_old && !saved_before(import, 2, 0) && has_attribute(import, "strides")) {
        lowest = dim_add(lowest, wraps);
    }
    if (end->most <= -OLD_OPEN_END) {
        return lowest;
    }
    return dim_max(dim_add(end, dim_multiply(wraps, extent)), lowest);
}

static void narrow(const Import *import, Box *box, int axis, const Dim *start, const Dim *end) {
    const Dim *zero = dim_constant(import->module, 0);
    const Dim *extent = box->shape.dims[axis];
    const Dim *step = box->steps[axis];
    const Dim *size = dim_max(step, dim_times(step, -1));
    ir_require_at_most(dim_constant(import->module, 1), size,
                       "the size of a slice's step must be at least {}, but it is {}");
    const Dim *first = dim_max(from_end(start, extent), zero);
    const Dim *span = step->most < 0 ? zero : dim_subtract(forward_end(end, extent), first);
    if (start->most < 0 && span == dim_subtract(extent, first)) {
        span = dim_min(extent, dim_times(start, -1)); /* the same, with a range that shows */
    }
    if (step->least < 0) {
        const Dim *last = backward_start(import, start, extent);
        const Dim *backward_span = dim_subtract(last, backward_end(import, end, extent));
        const Dim *is_backward = is_negative(step);
        first = dim_add(first, dim_multiply(is_backward, dim_subtract(last, first)));
        span = dim_add(span, dim_multiply(is_backward, dim_subtract(backward_span, span)));
    }
    box->starts[axis] = first;
    box->shape.dims[axis] = dim_max(dim_ceil_divide(span, size), zero);
}

static void pick(Box *box, int axis, const Dim *subscript) {
    const Dim *extent = box->shape.dims[axis];
    ir_require_at_most(dim_plus(subscript, 1), extent,
                       "the subscript needs an axis of at least {}, but it is {} long");
    ir_require_at_most(dim_times(subscript, -1), extent,
                       "the subscript needs an axis of at least {}, but it is {} long");
    box->starts[axis] = from_end(subscript, extent);
    box->shape.dims[axis] = dim_constant(extent->module, 1);
}

static Box whole_box(Module *module, Shape shape) {
    Box box = {.shape = shape};
    for (int axis = 0; axis < MAX_RANK; axis++) {
        box.starts[axis] = dim_constant(module, 0);
        box.steps[axis] = dim_constant(module, 1);
    }
    return box;
}

static Box resolve_box(Import *import, Shape shape, const Subscripts *subscripts) {
    int count = subscripts->axes.count;
    if (subscripts->starts.count != count || subscripts->ends.count != count ||
        (subscripts->steps.count != count && subscripts->steps.count != 0)) {
        import_fail(import, "the starts, ends and steps must each have an entry for the %d axes",
                    count);
    }
    if (shape.rank == 0 && count + subscripts->dropped_axes.count > 0) {
        import_fail(import, "a tensor of rank 0 has no axis to slice");
    }
    Box box = whole_box(import->module, shape);
    EACH(k, subscripts->dropped_axes) {
        box.dropped |= 1U << import_axis(import, subscripts->dropped_axes.items[k], shape.rank);
    }
    EACH(k, subscripts->axes) {
        int axis = import_axis(import, subscripts->axes.items[k], shape.rank);
        box.shape.dims[axis] = shape.dims[axis];
        if (box.dropped >> axis & 1) {
            pick(&box, axis, subscripts->starts.items[k]);
            continue;
        }
        if (subscripts->steps.count > 0) {
            box.steps[axis] = subscripts->steps.items[k];
        }
        narrow(import, &box, axis, subscripts->starts.items[k], subscripts->ends.items[k]);
    }
    return box;
}

static const Expr *box_position(const Box *box, int axis, const Expr *position) {
    return expr_add(expr_dim(box->starts[axis]),
                    expr_multiply(position, expr_dim(box->steps[axis])));
}

static Value *read_box(Value *x, const Box *box) {
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const Dim *count = box->shape.dims[axis];
        const Dim *step = box->steps[axis];
        if (!dim_is_constant(step)) {
            Shape shape = shape_with(x->shape, axis, count);
            Index i = index_of(shape);
            Index source = index_with(i, axis, box_position(box, axis, i.at[axis]));
            x = ir_generate(shape, expr_load(x, source));
        } else if (count != x->shape.dims[axis] || !dim_is(box->starts[axis], 0)) {
            x = ir_slice(x, axis, box->starts[axis], count, step->constant);
        }
    }
    return ir_squeeze(x, box->dropped);
}

static Subscripts read_subscripts(Import *import, const char *dropped_axes) {
    return (Subscripts){
        .axes = attribute_integers(import, "axes"),
        .dropped_axes = attribute_integers(import, dropped_axes),
    };
}

static void import_slice(Import *import) {
    Value *x = input(import, "Input");
    Subscripts subscripts = read_subscripts(import, "decrease_axis");
    subscripts.starts = attribute_dims(import, "starts", "StartsTensor StartsTensorList");
    subscripts.ends = attribute_dims(import, "ends", "EndsTensor EndsTensorList");
    subscripts.steps = attribute_dims(import, "strides", "StridesTensor StridesTensorList");
    Box box = resolve_box(import, x->shape, &subscripts);
    Value *out = scalar_as_declared(import, "Out", read_box(x, &box));
    output_keeping_rows(import, "Out", 0, out, "Input");
}

static void import_crop(Import *import) {
    Module *module = import->module;
    Value *x = input(import, "X");
    Shape shape = has_input(import, "Y") ? input(import, "Y")->shape
                                         : attribute_shape(import, "shape", "ShapeTensor Shape");
    Dims offsets = attribute_dims(import, "offsets", "OffsetsTensor Offsets");
    if (shape.rank != x->shape.rank || (offsets.count != 0 && offsets.count != shape.rank)) {
        import_fail(import, "the shape and the offsets must have an entry for each axis of %s",
                    value_type_string(x));
    }
    Box box = whole_box(module, shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        const Dim *start = offsets.count > 0 ? offsets.items[axis] : box.starts[axis];
        const Dim *rest = dim_subtract(x->shape.dims[axis], start);
        const Dim *count = dim_is(shape.dims[axis], -1) ? rest : shape.dims[axis];
        if (extent_may_be_marker(shape.dims[axis])) {
            count = dim_add(count, dim_multiply(is_negative(count), dim_subtract(rest, count)));
        }
        ir_require_at_most(dim_constant(module, 0), start,
                           "an offset must be at least {}, but one is {}");
        ir_require_at_most(count, rest, "the crop takes {} positions, but only {} are left");
        box.starts[axis] = start;
        box.shape.dims[axis] = count;
    }
    output(import, "Out", read_box(x, &box));
}

/* What set_value assigns, broadcast to the box. */
static Value *assigned_value(Import *import, Element element, const Box *box) {
    Value *value = optional_input(import, "ValueTensor");
    value = value ? ir_cast(value, element) : attribute_tensor(import, element);
    /* The value is aligned with the subscripted tensor, which has an axis for each None. */
    Shape seen = {0};
    for (int axis = 0; axis < box->shape.rank; axis++) {
        if (!(box->dropped >> axis & 1)) {
            seen = shape_append(seen, box->shape.dims[axis]);
        }
    }
    Integers new_axes = attribute_integers(import, "none_axes");
    EACH(k, new_axes) {
        /* A None's position counts the dropped axes before it. */
        int position = import_axis(import, new_axes.items[k], box->shape.rank + k + 1);
        unsigned before = (1U << (position > k ? position - k : 0)) - 1;
        position -= __builtin_popcount(box->dropped & before);
        seen = shape_insert(seen, position, dim_constant(import->module, 1));
    }
    while (value->shape.rank > seen.rank) {
        value = ir_squeeze(value, 1);
    }
    return ir_reshape(expand_to(import, value, seen), box->shape);
}

static void import_set_value(Import *import) {
    Value *x = input(import, "Input");
    Subscripts subscripts = read_subscripts(import, "decrease_axes");
    subscripts.starts = attribute_dims(import, "starts", "StartsTensorList");
    subscripts.ends = attribute_dims(import, "ends", "EndsTensorList");
    subscripts.steps = attribute_dims(import, "steps", "StepsTensorList");
    Box box = resolve_box(import, x->shape, &subscripts);
    Index i = index_of(box.shape);
    Nest write = {.extents = box.shape, .rank = x->shape.rank};
    write.value = expr_load(assigned_value(import, x->element, &box), i);
    for (int axis = 0; axis < write.rank; axis++) {
        write.index.at[axis] = box_position(&box, axis, i.at[axis]);
    }
    output(import, "Out", overwrite(x, write));
}

IMPORTERS(slicing) = {
    {"crop", .import = import_crop},
    {"crop_tensor", .import = import_crop},
    {"set_value", import_set_value, .lod_from = "Input"},
    {"slice", .import = import_slice},
    {"strided_slice", import_slice,
     .limits =
         "A step below -1 counts from the start, as in Python; Paddle 1 counted from the end."},
    {0},
};
