/* Ops that cut a signal into overlapping frames, and add frames back into a signal.
 *
 * With `axis` 0, frames are [count, length, ...]. With -1 they are [..., length, count]. */
#include "frontend/indices.h"
#include "frontend/maths.h"

static bool frames_come_first(Import *import) {
    int64_t axis = attribute_integer(import, "axis", -1);
    if (axis != 0 && axis != -1) {
        import_fail(import, "axis must be 0 or -1, but it is %lld", (long long)axis);
    }
    return axis == 0;
}

/* The position in the signal of each element of frames of that shape. */
static Index signal_index(Shape frames, bool is_first, int64_t hop) {
    Index i = index_of(frames);
    int axis = is_first ? 0 : frames.rank - 2;
    const Expr *start = expr_times(i.at[axis + !is_first], (double)hop);
    return index_with(index_remove(i, axis), axis, expr_add(start, i.at[axis + is_first]));
}

static void import_frame_signal(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    bool is_first = frames_come_first(import);
    int axis = is_first ? 0 : x->shape.rank - 1;
    const Dim *length = dim_constant(import->module, attribute_count(import, "frame_length", 0));
    int64_t hop = attribute_count(import, "hop_length", 0);
    ir_require_at_most(length, x->shape.dims[axis], "a frame is {} long, but the signal only {}");
    const Dim *count = dim_plus(dim_over(dim_subtract(x->shape.dims[axis], length), hop), 1);
    Shape shape = shape_insert(shape_with(x->shape, axis, length), axis + !is_first, count);
    output(import, "Out", ir_generate(shape, expr_load(x, signal_index(shape, is_first, hop))));
}

static void import_overlap_add(Import *import) {
    Value *frames = input_of_least_rank(import, "X", 2);
    bool is_first = frames_come_first(import);
    int axis = is_first ? 0 : frames->shape.rank - 2;
    int64_t hop = attribute_count(import, "hop_length", 0);
    const Dim *last_start = dim_times(dim_plus(frames->shape.dims[axis + !is_first], -1), hop);
    const Dim *length = dim_add(last_start, frames->shape.dims[axis + is_first]);
    Value *zeros = ir_broadcast(ir_like(frames, 0),
                                shape_with(shape_remove(frames->shape, axis), axis, length));
    output(import, "Out",
           scatter(zeros, signal_index(frames->shape, is_first, hop), frames, COMBINE_ADD,
                   OLD_COUNTS));
}

IMPORTERS(frames) = {
    {"frame", .import = import_frame_signal},
    {"overlap_add", .import = import_overlap_add},
    {0},
};
