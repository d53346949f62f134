/* Ops that join tensors along an axis, and their inverses. */
#include "frontend/extents.h"

enum { PARTS_JOINED, PARTS_ADDED };

static Values some_inputs(Import *import, const char *slot) {
    Values values = inputs(import, slot);
    if (values.count == 0) {
        import_fail(import, "%s holds no tensor", slot);
    }
    return values;
}

static const Dim *sequence_count(const Value *offsets) {
    return dim_plus(offsets->shape.dims[0], -1);
}

/* The sequences of all parts in turn, if all have as many levels. */
static Lod joined_lod(Import *import, Values parts) {
    Lod joined = input_lod(import, "X", 0);
    const Dim *rows = parts.items[0]->shape.dims[0];
    for (int part = 1; part < parts.count; part++) {
        Lod lod = input_lod(import, "X", part);
        if (lod.levels != joined.levels || parts.items[part]->shape.rank == 0) {
            return (Lod){0};
        }
        for (int level = 0; level < lod.levels; level++) {
            const Dim *shift =
                level + 1 < lod.levels ? sequence_count(joined.offsets[level + 1]) : rows;
            Value *ends = ir_slice(lod.offsets[level], 0, dim_constant(import->module, 1),
                                   sequence_count(lod.offsets[level]), 1);
            Value *both[] = {joined.offsets[level], ir_add(ends, ir_dim(ELEMENT_I64, shift))};
            joined.offsets[level] = ir_concat(both, 2, 0);
        }
        rows = dim_add(rows, parts.items[part]->shape.dims[0]);
    }
    return joined;
}

static void import_concat(Import *import) {
    Values parts = some_inputs(import, "X");
    /* Paddle passes over an empty tensor whatever its other extents. */
    Values filled = {0};
    EACH(k, parts) {
        if (!dim_is(value_count(parts.items[k]), 0)) {
            PUSH(import->context, &filled, parts.items[k]);
        }
    }
    if (filled.count == 0) {
        filled = parts;
    }
    int axis = attribute_tensor_axis(import, "axis", "AxisTensor", 0, filled.items[0]->shape.rank);
    Value *out = ir_concat(filled.items, filled.count, axis);
    if (axis == 0 && filled.count == parts.count) {
        output_with_lod(import, "Out", 0, out, joined_lod(import, parts));
    } else if (axis == 0) {
        output_keeping_rows(import, "Out", 0, out, "X");
    } else {
        output(import, "Out", out);
    }
}

static void import_stack(Import *import) {
    Values parts = some_inputs(import, "X");
    Value *first = parts.items[0];
    int axis = attribute_axis(import, "axis", 0, first->shape.rank + 1);
    Values layers = {0};
    EACH(k, parts) {
        Value *part = ir_assume(parts.items[k], first->shape, "each tensor to stack");
        PUSH(import->context, &layers, ir_unsqueeze(part, axis));
    }
    output(import, "Y", ir_concat(layers.items, layers.count, axis));
}

/* The same run of columns from each matrix. A length of -1 takes the rest of them. */
static void import_partial(Import *import) {
    Shape shape = input_of_rank(import, "X", 2)->shape;
    const Dim *start = attribute_dim(import, "start_index", NULL, 0);
    start = start->most < 0 ? dim_add(start, shape.dims[1]) : start;
    const Dim *rest = dim_subtract(shape.dims[1], start);
    const Dim *length = attribute_dim(import, "length", NULL, -1);
    length = length->most < 0 ? rest : length;
    ir_require_at_most(dim_constant(import->module, 0), start,
                       "the first column must be at least {}, but it is {}");
    ir_require_at_most(length, rest, "the op takes {} columns, but only {} are left");
    Values parts = inputs(import, "X");
    Value *sum = NULL;
    EACH(k, parts) {
        parts.items[k] =
            ir_slice(ir_assume(parts.items[k], shape, "each matrix"), 1, start, length, 1);
        if (import->variant == PARTS_ADDED) {
            sum = sum ? ir_add(sum, parts.items[k]) : parts.items[k];
        }
    }
    output(import, "Out", sum ? sum : ir_concat(parts.items, parts.count, 1));
}

static Dims equal_sections(Import *import, const Dim *extent, int count) {
    Dims sections = {0};
    while (sections.count < count) {
        PUSH(import->context, &sections, dim_over(extent, count));
    }
    return sections;
}

/* Replaces the one section that is -1 by what the others leave. */
static Dims resolve_sections(Import *import, const Dim *extent, Dims requested) {
    const Dim *zero = dim_constant(import->module, 0);
    const Dim *rest = extent;
    EACH(k, requested) {
        const Dim *section = requested.items[k];
        bool is_open = dim_is(section, -1) || extent_may_be_marker(section);
        rest = dim_subtract(rest, is_open ? dim_max(section, zero) : section);
    }
    Dims sections = {0};
    EACH(k, requested) {
        const Dim *section = dim_is(requested.items[k], -1) ? rest : requested.items[k];
        if (extent_may_be_marker(requested.items[k])) {
            const Expr *entry = expr_dim(section);
            section = extent_computed(
                expr_select(expr_equal(entry, expr_like(entry, -1)), expr_dim(rest), entry));
        }
        ir_require_at_most(zero, section, "a section must be at least {} long, but one is {}");
        PUSH(import->context, &sections, section);
    }
    return sections;
}

static void import_split(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_tensor_axis(import, "axis", "AxisTensor", 0, x->shape.rank);
    const Dim *extent = x->shape.dims[axis];
    int count = output_count(import, "Out");
    Dims sections = attribute_dims(import, "sections", "SectionsTensorList");
    int64_t parts = attribute_integer(import, "num", 0);
    if (count == 0 || count != (parts > 0 ? parts : sections.count)) {
        import_fail(import, "num or sections must describe each of the %d outputs", count);
    }
    sections = parts > 0 ? equal_sections(import, extent, count)
                         : resolve_sections(import, extent, sections);
    const Dim *total = dim_constant(import->module, 0);
    EACH(k, sections) {
        total = dim_add(total, sections.items[k]);
    }
    ir_require_equal(total, extent, "the sum of the sections and the extent to split");
    const Dim *start = dim_constant(import->module, 0);
    EACH(k, sections) {
        output_keeping_rows(import, "Out", k, ir_slice(x, axis, start, sections.items[k], 1), "X");
        start = dim_add(start, sections.items[k]);
    }
}

static void unstack_into(Import *import, const char *slot) {
    Module *module = import->module;
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_axis(import, "axis", 0, x->shape.rank);
    int count = output_count(import, slot);
    ir_require_equal(x->shape.dims[axis], dim_constant(module, count),
                     "the extent to unstack and the number of outputs");
    for (int k = 0; k < count; k++) {
        Value *layer = ir_slice(x, axis, dim_constant(module, k), dim_constant(module, 1), 1);
        output_with_lod(import, slot, k, squeeze_as_declared(import, slot, layer, 1U << axis),
                        (Lod){0});
    }
}

static void import_unstack(Import *import) {
    unstack_into(import, "Y");
}

static void import_unbind(Import *import) {
    unstack_into(import, "Out");
}

static const char axis_limits[] = "The axis must be a constant.";

IMPORTERS(joining) = {
    {"concat", import_concat, .lod_from = "X", .limits = axis_limits},
    {"partial_concat", import_partial, .variant = PARTS_JOINED, .lod_from = "X"},
    {"partial_sum", import_partial, .variant = PARTS_ADDED, .lod_from = "X"},
    {"split", import_split, .limits = axis_limits},
    {"stack", .import = import_stack},
    {"unbind", .import = import_unbind},
    {"unstack", .import = import_unstack},
    {0},
};
