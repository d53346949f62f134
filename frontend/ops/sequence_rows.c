/* Ops that repeat, join, reorder and drop the rows of sequences. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"

/* Row s of `x`, once for each of the `total` items that sequence s of `reference` has. */
static Value *repeat_rows(Value *x, Value *reference, const Dim *total) {
    x = ir_assume_dim(x, 0, offsets_count(reference), "the tensor to expand");
    return take_rows(x, total, place_of_rows(reference, total).sequence);
}

static void import_sequence_expand(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    const Lod levels = input_sequences(import, "Y", 0);
    const int level = attribute_axis(import, "ref_level", -1, levels.levels);
    Value *reference = levels.offsets[level];
    const Dim *total = level + 1 < levels.levels ? offsets_count(levels.offsets[level + 1])
                                                 : input(import, "Y")->shape.dims[0];
    const Lod lod = input_lod(import, "X", 0);
    if (lod.levels > 1) {
        import_fail(import, "X may have one LoD level at most, but has %d", lod.levels);
    }
    if (lod.levels == 0) {
        output(import, "Out", repeat_rows(x, reference, total));
        return;
    }
    ir_require_equal(offsets_count(lod.offsets[0]), offsets_count(reference),
                     "the sequences of X and of Y");
    Value *owners = offsets_owners(reference, total);
    const Pieces pieces = take_pieces(x, take_entries(lod.offsets[0], owners),
                                      take_entries(offsets_lengths(lod.offsets[0]), owners), NULL);
    output_with_lod(import, "Out", 0, pieces.rows, lod_of(pieces.offsets));
}

static void import_sequence_expand_as(Import *import) {
    Value *reference = input_offsets(import, "Y");
    output(import, "Out",
           repeat_rows(input_of_least_rank(import, "X", 1), reference,
                       input(import, "Y")->shape.dims[0]));
}

/* Each input after the first is beside every row of the sequence that it has a row for. */
static void import_seqexpand_concat_fc(Import *import) {
    const Dim *rows = input_of_rank(import, "X", 2)->shape.dims[0];
    const Values parts = inputs(import, "X");
    for (int k = 1; k < parts.count; k++) {
        parts.items[k] =
            repeat_rows(at_least_vector(parts.items[k]), input_offsets(import, "X"), rows);
    }
    Value *sum =
        ir_matmul(ir_concat(parts.items, parts.count, 1), input_of_rank(import, "FCWeight", 2));
    sum = ir_add(sum, vector_input(import, "FCBias", sum->element, sum->shape.dims[1], 0));
    output(import, "Out",
           activate(sum, attribute_activation(import, "fc_activation", ACTIVATION_IDENTITY)));
}

static void import_sequence_concat(Import *import) {
    Module *module = import->module;
    if (attribute_integer(import, "axis", 0) != 0 || attribute_integer(import, "level", 0) != 0) {
        import_fail(import, "axis and level are supported only as 0");
    }
    Value *joined = input_offsets(import, "X");
    const Values parts = inputs(import, "X");
    Values levels = {0};
    EACH(k, parts) {
        const Lod lod = input_sequences(import, "X", k);
        ir_require_equal(offsets_count(lod.offsets[lod.levels - 1]), offsets_count(joined),
                         "the sequences of each input");
        PUSH(import->context, &levels, ir_retype(lod.offsets[lod.levels - 1], joined->shape));
        joined = k == 0 ? joined : ir_add(joined, levels.items[k]);
    }
    const Shape shape = ir_concat(parts.items, parts.count, 0)->shape;

    /* Before a row lie whole sequences of the other parts: those before its own, and for the
     * earlier parts its own too. */
    Nest *nests = NEW_ARRAY(import->context, Nest, parts.count);
    EACH(k, parts) {
        const Shape extents = shape_with(shape, 0, parts.items[k]->shape.dims[0]);
        const Index i = index_of(extents);
        const Expr *sequence = place_of_rows(levels.items[k], extents.dims[0]).sequence;
        const Expr *others = expr_integer(module, 0);
        EACH(other, parts) {
            if (other != k) {
                others =
                    expr_add(others, LOAD(levels.items[other], expr_plus(sequence, other < k)));
            }
        }
        Value *part = ir_cast(ir_retype(parts.items[k], extents), parts.items[0]->element);
        nests[k] = (Nest){.extents = extents,
                          .rank = shape.rank,
                          .index = index_with(i, 0, expr_add(i.at[0], others)),
                          .value = expr_load(part, i)};
    }
    output_with_lod(import, "Out", 0, ir_loop(parts.items[0]->element, shape, nests, parts.count),
                    lod_of(joined));
}

static void import_sequence_reverse(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    Value *offsets = input_offsets(import, "X");
    const Place place = place_of_rows(offsets, x->shape.dims[0]);
    const Expr *last = expr_plus(offsets_end(offsets, place.sequence), -1);
    output(import, "Y", take_rows(x, x->shape.dims[0], expr_subtract(last, place.position)));
}

static void import_sequence_slice(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    const Dim *rows = x->shape.dims[0];
    const Spans spans = spans_of_offsets(input_offsets(import, "X"));
    Value *skipped = lengths_checked(input(import, "Offset"), spans.count, rows);
    Value *lengths = lengths_checked(input(import, "Length"), spans.count, rows);
    ir_check(ir_binary(FUNCTION_LESS_EQUAL, ir_add(skipped, lengths), spans.lengths),
             "Offset plus Length must not pass the end of a sequence");
    Value *firsts = ir_subview(spans.starts, dim_constant(import->module, 0), SHAPE(spans.count));
    const Pieces pieces = take_pieces(x, ir_add(firsts, skipped), lengths, rows);
    output_with_lod(import, "Out", 0, pieces.rows, lod_of(pieces.offsets));
}

/* Whether a vector holds `item`. */
static const Expr *is_among(const Expr *item, Value *vector) {
    const Expr *position = expr_counter(vector->shape.dims[0]);
    return expr_reduce(FUNCTION_OR, position, expr_equal(item, LOAD(vector, position)));
}

/* A slot that has one id in each row, as a vector. */
static Value *id_of_each_row(Import *import, const char *slot) {
    const Shape rows = SHAPE(input_of_least_rank(import, slot, 1)->shape.dims[0]);
    return ir_assume(ir_flatten(input_indices(import, slot)), rows, slot);
}

static void import_sequence_erase(Import *import) {
    Value *ids = id_of_each_row(import, "X");
    const Integers tokens = attribute_integers(import, "tokens");
    const Expr *is_erased =
        is_among(expr_load(ids, index_of(ids->shape)),
                 ir_integers(import->module, ELEMENT_I64, tokens.count, tokens.items));
    Lod lod = input_sequences(import, "X", 0);
    const Selection kept = select_rows(ir_generate(ids->shape, expr_unary(FUNCTION_NOT, is_erased)),
                                       lod.offsets[lod.levels - 1]);
    lod.offsets[lod.levels - 1] = kept.offsets;
    Value *out = ir_unsqueeze(kept_rows(kept, ids), 1);
    output_with_lod(import, "Out", 0, ir_cast(out, input(import, "X")->element), lod);
}

static void import_sequence_enumerate(Import *import) {
    Value *ids = id_of_each_row(import, "X");
    Value *offsets = input_offsets(import, "X");
    const Shape shape = shape_append(
        ids->shape, dim_constant(import->module, attribute_count(import, "win_size", 0)));
    const Index i = index_of(shape);
    const Expr *row = expr_add(i.at[0], i.at[1]);
    const Expr *is_real =
        expr_less(row, offsets_end(offsets, place_of_rows(offsets, shape.dims[0]).sequence));
    const Expr *filler = expr_integer(import->module, attribute_integer(import, "pad_value", 0));
    const Expr *id = expr_select(is_real, expr_load_if(is_real, ids, (Index){{row}}), filler);
    output(import, "Out", ir_generate(shape, expr_cast(id, input(import, "X")->element)));
}

static void import_sequence_scatter(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    Value *ids = id_of_each_row(import, "Ids");
    Value *offsets = input_offsets(import, "Ids");
    Value *updates = input_as(import, "Updates", x->element, ids->shape);
    Value *matrix = merge_axes(x, 1, x->shape.rank);
    ir_require_at_most(offsets_count(offsets), x->shape.dims[0],
                       "Ids has {} sequences, but X only {} rows");
    ir_check_range(ids, dim_constant(import->module, 0), matrix->shape.dims[1], "an id");
    const Index i = index_of(ids->shape);
    const Index target = {{place_of_rows(offsets, ids->shape.dims[0]).sequence, expr_load(ids, i)}};
    const Nest add = {
        .extents = ids->shape,
        .rank = 2,
        .index = target,
        .value = expr_add(expr_self(import->module, x->element, 2, target), expr_load(updates, i))};
    output(import, "Out", ir_reshape(overwrite(matrix, add), x->shape));
}

/* The positions of the instances that have one of the wanted tags. */
static Value *tagged_instances(Import *import, const Dim *count) {
    Value *tags = ir_flatten(input_indices(import, "Ins_tag"));
    Value *offsets = input_offsets(import, "Ins_tag");
    ir_require_equal(tags->shape.dims[0], input(import, "Ins_tag")->shape.dims[0],
                     "the tags and the rows of Ins_tag");
    ir_require_equal(offsets_count(offsets), count, "the lists of tags and the instances");
    const Expr *instance = index_of(SHAPE(count)).at[0];
    const Expr *row = expr_open_counter(import->module);
    const Expr *is_wanted =
        is_among(LOAD(tags, row), ir_flatten(input_indices(import, "Filter_tag")));
    return positions_repeated(
        ir_generate(SHAPE(count), expr_reduce_between(FUNCTION_OR, row, LOAD(offsets, instance),
                                                      offsets_end(offsets, instance), is_wanted)));
}

/* `extra` more rows, 0 or 1, that hold a number. */
static Value *append_rows(Value *x, const Dim *extra, double number) {
    Value *parts[] = {x, ir_broadcast(ir_like(x, number), shape_with(x->shape, 0, extra))};
    return ir_concat(parts, 2, 0);
}

static void import_filter_by_instag(Import *import) {
    Module *module = import->module;
    const Dim *one = dim_constant(module, 1);
    Value *x = input_of_rank(import, "Ins", 2);
    const bool has_sequences =
        attribute_bool(import, "is_lod", false) && input_lod(import, "Ins", 0).levels > 0;
    Value *offsets =
        has_sequences ? input_offsets(import, "Ins") : offsets_uniform(x->shape.dims[0], one);
    Value *kept = tagged_instances(import, offsets_count(offsets));
    Value *starts = take_entries(offsets, kept);
    Value *lengths = take_entries(offsets_lengths(offsets), kept);
    Value *rows = take_pieces(x, starts, lengths, x->shape.dims[0]).rows;

    /* Where none is kept, Paddle makes up an instance of one row, with weight 0. */
    const Dim *count = dim_max(kept->shape.dims[0], one);
    const Dim *extra = dim_subtract(one, dim_min(kept->shape.dims[0], one));
    starts = ir_retype(append_rows(starts, extra, 1), SHAPE(count));
    lengths = ir_retype(append_rows(lengths, extra, 1), SHAPE(count));
    Value *new_offsets = offsets_from_lengths(lengths);
    output_with_lod(import, "Out", 0,
                    append_rows(rows, extra, attribute_real(import, "out_val_if_empty", 0)),
                    lod_of(new_offsets));

    const Lod singles = lod_of(offsets_uniform(count, one));
    Value *columns[] = {ir_subview(new_offsets, dim_constant(module, 0), SHAPE(count, one)),
                        ir_unsqueeze(starts, 1), ir_unsqueeze(lengths, 1)};
    output_with_lod(import, "IndexMap", 0, ir_concat(columns, COUNT_OF(columns), 1), singles);
    Value *weight = ir_dim(ELEMENT_F32, dim_subtract(one, extra));
    output_with_lod(import, "LossWeight", 0, ir_broadcast(weight, SHAPE(count, one)), singles);
}

IMPORTERS(sequence_rows) = {
    {"filter_by_instag", .import = import_filter_by_instag},
    {"fusion_seqexpand_concat_fc", import_seqexpand_concat_fc, .lod_from = "X"},
    {"sequence_concat", import_sequence_concat,
     .limits = "The axis and level of releases before 1.0 must be 0."},
    {"sequence_enumerate", import_sequence_enumerate, .lod_from = "X"},
    {"sequence_erase", .import = import_sequence_erase},
    {"sequence_expand", .import = import_sequence_expand},
    {"sequence_expand_as", import_sequence_expand_as, .lod_from = "Y"},
    {"sequence_reverse", import_sequence_reverse, .lod_from = "X"},
    {"sequence_scatter", .import = import_sequence_scatter},
    {"sequence_slice", .import = import_sequence_slice},
    {0},
};
