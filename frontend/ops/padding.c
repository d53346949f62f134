/* Ops that surround a tensor with a constant or with its own borders. */
#include "frontend/extents.h"
#include "frontend/maths.h"

typedef enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_CIRCULAR } PadMode;

typedef struct Margins {
    const Dim *before[MAX_RANK];
    const Dim *after[MAX_RANK];
} Margins;

static Margins no_margins(Module *module) {
    Margins margins;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        margins.before[axis] = margins.after[axis] = dim_constant(module, 0);
    }
    return margins;
}

static Dims read_paddings(Import *import, int axis_count) {
    Dims paddings = attribute_dims(import, "paddings", "Paddings");
    if (paddings.count != 2 * axis_count) {
        import_fail(import, "paddings must have %d entries, but it has %d", 2 * axis_count,
                    paddings.count);
    }
    return paddings;
}

/* The position that `position`, which may lie outside the axis, reads. */
static const Expr *border_source(PadMode mode, const Expr *position, const Dim *extent) {
    if (mode == PAD_EDGE) {
        return expr_clamp_index(position, extent);
    }
    if (mode == PAD_CIRCULAR) {
        return expr_modulo(position, expr_dim(extent));
    }
    const Expr *distance = expr_max(position, expr_times(position, -1));
    const Expr *period = expr_dim(dim_times(dim_plus(extent, -1), 2));
    return expr_min(distance, expr_subtract(period, distance));
}

static Value *pad_with_borders(Value *x, const Margins *margins, PadMode mode) {
    Shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] =
            dim_add(shape.dims[axis], dim_add(margins->before[axis], margins->after[axis]));
    }
    Index source = index_of(shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        const Dim *extent = x->shape.dims[axis];
        if (dim_is(margins->before[axis], 0) && dim_is(margins->after[axis], 0)) {
            continue;
        }
        const Dim *needed = mode == PAD_REFLECT
                                ? dim_plus(dim_max(margins->before[axis], margins->after[axis]), 1)
                                : dim_constant(x->module, 1);
        ir_require_at_most(needed, extent,
                           "this padding needs an axis of at least {}, but it is {} long");
        const Expr *position = expr_subtract(source.at[axis], expr_dim(margins->before[axis]));
        source.at[axis] = border_source(mode, position, extent);
    }
    return ir_generate(shape, expr_load(x, source));
}

static Value *pad(Import *import, Value *x, const Margins *margins, PadMode mode,
                  const char *filler) {
    if (mode != PAD_CONSTANT) {
        return pad_with_borders(x, margins, mode);
    }
    return ir_pad(x, margins->before, margins->after,
                  attribute_scalar(import, filler, NULL, x->element, 0));
}

static void set_margins(Margins *margins, int axis, Dims paddings, int pair) {
    const Dim **entries = paddings.items + (ptrdiff_t)2 * pair;
    margins->before[axis] = entries[0];
    margins->after[axis] = entries[1];
}

static void import_pad(Import *import) {
    Value *x = input(import, "X");
    Dims paddings = read_paddings(import, x->shape.rank);
    Margins margins = no_margins(import->module);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        set_margins(&margins, axis, paddings, axis);
    }
    output_keeping_rows(import, "Out", 0, pad(import, x, &margins, PAD_CONSTANT, "pad_value"), "X");
}

static void import_pad2d(Import *import) {
    static const char *const modes[] = {"constant", "reflect", "edge", NULL};
    Value *x = input_of_rank(import, "X", 4);
    int first = channels_are_last(import) ? 1 : 2;
    Dims paddings = read_paddings(import, 2);
    Margins margins = no_margins(import->module);
    for (int pair = 0; pair < 2; pair++) {
        set_margins(&margins, first + pair, paddings, pair);
    }
    PadMode mode = (PadMode)attribute_choice(import, "mode", modes);
    output(import, "Out", pad(import, x, &margins, mode, "pad_value"));
}

/* Unlike pad2d, it lists the last axis first. */
static void import_pad3d(Import *import) {
    static const char *const modes[] = {"constant", "reflect", "replicate", "circular", NULL};
    Value *x = input_of_rank(import, "X", 5);
    int last = channels_are_last(import) ? 3 : 4;
    Dims paddings = read_paddings(import, 3);
    Margins margins = no_margins(import->module);
    for (int pair = 0; pair < 3; pair++) {
        set_margins(&margins, last - pair, paddings, pair);
    }
    PadMode mode = (PadMode)attribute_choice(import, "mode", modes);
    output(import, "Out", pad(import, x, &margins, mode, "value"));
}

static void import_pad_like(Import *import) {
    Shape target = input(import, "X")->shape;
    Value *y = input_of_rank(import, "Y", target.rank);
    Margins margins = no_margins(import->module);
    for (int axis = 0; axis < target.rank; axis++) {
        ir_require_at_most(y->shape.dims[axis], target.dims[axis],
                           "an axis of Y is {} long, but that of X only {}");
        margins.after[axis] = dim_subtract(target.dims[axis], y->shape.dims[axis]);
    }
    output(import, "Out", pad(import, y, &margins, PAD_CONSTANT, "pad_value"));
}

IMPORTERS(padding) = {
    {"pad", .import = import_pad},
    {"pad2d", import_pad2d, .lod_from = "X"},
    {"pad3d", import_pad3d, .lod_from = "X"},
    {"pad_constant_like", import_pad_like, .lod_from = "X"},
    {0},
};
