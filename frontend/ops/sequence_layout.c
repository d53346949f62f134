/* Ops that change how rows are grouped into sequences, or move between LoD and padding. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"

static void import_lod_reset(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    const Dim *rows = x->shape.dims[0];
    Value *y = optional_input(import, "Y");
    if (y && input_lod(import, "Y", 0).levels > 0) {
        ir_require_equal(rows, y->shape.dims[0], "the rows of X and of Y");
        output_with_lod(import, "Out", 0, x, input_lod(import, "Y", 0));
        return;
    }
    if (y && element_is_float(y->element)) {
        input_sequences(import, "Y", 0);
    }
    const Integers target = attribute_integers(import, "target_lod");
    Value *offsets = offsets_checked(
        y ? y : ir_integers(import->module, ELEMENT_I64, target.count, target.items), rows);
    Lod lod = attribute_bool(import, "append", false) ? input_lod(import, "X", 0) : (Lod){0};
    if (lod.levels == MAX_LOD_LEVELS) {
        import_fail(import, "a LoD can have at most %d levels", MAX_LOD_LEVELS);
    }
    if (lod.levels > 0) {
        ir_require_equal(offsets_count(offsets), rows, "the appended sequences and the rows of X");
    }
    lod.offsets[lod.levels++] = offsets;
    output_with_lod(import, "Out", 0, x, lod);
}

static void import_sequence_reshape(Import *import) {
    Value *x = input_of_rank(import, "X", 2);
    const Dim *width = dim_constant(import->module, attribute_count(import, "new_dim", 0));
    Value *new_width = ir_dim(ELEMENT_I64, width);
    Value *elements =
        ir_multiply(input_offsets(import, "X"), ir_dim(ELEMENT_I64, x->shape.dims[1]));
    ir_check(ir_equal(ir_binary(FUNCTION_MODULO, elements, new_width), ir_like(elements, 0)),
             "the elements of each sequence must fill whole rows of new_dim");
    output_with_lod(import, "Out", 0,
                    ir_reshape(x, SHAPE(dim_floor_divide(value_count(x), width), width)),
                    lod_of(ir_divide(elements, new_width)));
}

static void import_sequence_pad(Import *import) {
    Module *module = import->module;
    Value *x = input_of_least_rank(import, "X", 1);
    Value *offsets = input_offsets(import, "X");
    Value *lengths = offsets_lengths(offsets);
    const Dim *steps = lengths_longest(lengths, x->shape.dims[0]);
    const int64_t wanted = attribute_at_least(import, "padded_length", -1, -1);
    if (wanted >= 0) {
        ir_require_at_most(steps, dim_constant(module, wanted),
                           "a sequence has {} rows, but padded_length is {}");
        steps = dim_constant(module, wanted);
    }
    const Shape row = shape_remove(x->shape, 0);
    Value *filler = ir_cast(ir_flatten(input(import, "PadValue")), x->element);
    filler = ir_reshape(expand_to(import, filler, SHAPE(shape_count(module, row))), row);
    output(import, "Out", pad_sequences(x, offsets, steps, filler));
    output(import, "Length",
           declared_output_rank(import, "Length") == 2 ? ir_unsqueeze(lengths, 1) : lengths);
}

static void import_sequence_unpad(Import *import) {
    Value *x = input_of_least_rank(import, "X", 2);
    const Spans spans =
        spans_batch_major(input(import, "Length"), x->shape.dims[0], x->shape.dims[1]);
    x = merge_axes(x->shape.rank == 2 ? ir_unsqueeze(x, 2) : x, 0, 2);
    const Pieces pieces = take_pieces(x, spans.starts, spans.lengths, x->shape.dims[0]);
    output_with_lod(import, "Out", 0, pieces.rows, lod_of(pieces.offsets));
}

static void import_sequence_mask(Import *import) {
    Value *lengths = input(import, "X");
    const Dim *steps = attribute_dim(import, "maxlen", "MaxLenTensor", -1);
    if (steps->most < 0 || extent_may_be_marker(steps)) {
        Value *longest = ir_cast(reduce_whole(FUNCTION_MAX, lengths), ELEMENT_I64);
        Value *given = ir_dim(ELEMENT_I64, steps);
        Value *zero = ir_like(given, 0);
        Value *chosen = ir_select(ir_less(given, zero), ir_max(longest, zero), given);
        ir_check_range(chosen, dim_constant(import->module, 0),
                       dim_constant(import->module, MAX_EXTENT + 1), "the longest length");
        steps = ir_bind(chosen, 0, MAX_EXTENT);
    }
    Value *mask = ir_less(positions_below(steps), ir_unsqueeze(lengths, lengths->shape.rank));
    output(import, "Y", ir_cast(mask, attribute_element(import, "out_dtype", ELEMENT_I64)));
}

IMPORTERS(sequence_layout) = {
    {"lod_reset", .import = import_lod_reset},
    {"sequence_mask", .import = import_sequence_mask},
    {"sequence_pad", .import = import_sequence_pad},
    {"sequence_reshape", .import = import_sequence_reshape},
    {"sequence_unpad", .import = import_sequence_unpad},
    {0},
};
