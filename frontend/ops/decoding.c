/* Decoding and scoring tag sequences: CRF, CTC, edit distance and chunks.
 *
 * Each op takes its sequences either with LoD, or padded and with a tensor of lengths. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/operands.h"
#include "frontend/rows.h"
#include "frontend/shards.h"
#include "frontend/state.h"
#include "ir/gradient.h"

#include <math.h>

/* The sequences of a slot, which is padded batch-major if the op has `length_slot`. */
static Spans input_spans(Import *import, const char *slot, const char *length_slot) {
    if (!has_input(import, length_slot)) {
        return spans_of_offsets(input_offsets(import, slot));
    }
    const Shape shape = input(import, slot)->shape;
    if (shape.rank < 2) {
        import_fail(import, "with %s, %s must have a batch axis and a time axis", length_slot,
                    slot);
    }
    return spans_batch_major(input(import, length_slot), shape.dims[0], shape.dims[1]);
}

/* The tokens of such a slot as a vector, one for each row. */
static Value *input_tokens(Import *import, const char *slot, const char *length_slot) {
    const Shape shape = input_of_least_rank(import, slot, 1)->shape;
    const int axes = has_input(import, length_slot) && shape.rank > 1 ? 2 : 1;
    const Dim *rows = shape_count(import->module, shape_part(shape, 0, axes));
    return ir_assume(ir_flatten(input_indices(import, slot)), SHAPE(rows), slot);
}

static Value *as_column(Value *vector) {
    return ir_unsqueeze(vector, 1);
}

/* Merges all axes but the last, which must not be empty. */
static Value *score_rows(Value *scores) {
    Module *module = scores->module;
    const int last = scores->shape.rank - 1;
    ir_require_at_most(dim_constant(module, 1), scores->shape.dims[last],
                       "there must be at least {} tag or class, but there are {}");
    return ir_reshape(scores, SHAPE(shape_count(module, shape_part(scores->shape, 0, last)),
                                    scores->shape.dims[last]));
}

static Value *matrix_row(Value *matrix, const Dim *row) {
    const Dim *width = matrix->shape.dims[1];
    return ir_subview(matrix, dim_multiply(row, width), SHAPE(width));
}

/* Its results are the tag of each row and the score of each sequence. */
static Op *viterbi(Spans spans, Value *emission, Value *first, Value *last, Value *moves) {
    Op *call = CALL("viterbi", spans.starts, spans.lengths, emission, first, last, moves);
    op_set_dim(call, "rows", emission->shape.dims[0]);
    op_set_dim(call, "sequences", spans.count);
    op_set_dim(call, "tags", emission->shape.dims[1]);
    op_add_result(call, ELEMENT_I64, SHAPE(emission->shape.dims[0]));
    op_add_result(call, ELEMENT_F32, SHAPE(spans.count));
    op_finish(call);
    return call;
}

static Value *crf_emission(Import *import) {
    return score_rows(f32_input(import, "Emission", has_input(import, "Length") ? 3 : 2));
}

static Value *crf_transition(Import *import, const Dim *tags) {
    return input_as(import, "Transition", ELEMENT_F32, SHAPE(dim_plus(tags, 2), tags));
}

static void import_crf_decoding(Import *import) {
    Module *module = import->module;
    const bool is_padded = has_input(import, "Length");
    Value *emission = crf_emission(import);
    const Dim *tags = emission->shape.dims[1];
    Value *transition = crf_transition(import, tags);
    const Spans spans = input_spans(import, "Emission", "Length");
    Value *path =
        op_result(viterbi(spans, emission, matrix_row(transition, dim_constant(module, 0)),
                          matrix_row(transition, dim_constant(module, 1)),
                          ir_subview(transition, dim_times(tags, 2), SHAPE(tags, tags))));
    path = is_padded ? ir_reshape(path, shape_part(input(import, "Emission")->shape, 0, 2))
                     : as_column(path);
    if (has_input(import, "Label")) {
        const Index i = index_of(path->shape);
        Value *labels = input_as(import, "Label", ELEMENT_I64, path->shape);
        const Expr *matches = expr_equal(expr_load(path, i), expr_load(labels, i));
        if (is_padded) {
            matches = expr_and(matches, expr_less(i.at[1], LOAD(spans.lengths, i.at[0])));
        }
        path = ir_generate(path->shape, expr_cast(matches, ELEMENT_I64));
    }
    output(import, "ViterbiPath", path);
}

static void import_viterbi_decode(Import *import) {
    Value *x = f32_input(import, "Input", 3);
    Value *emission = score_rows(x);
    const Dim *steps = x->shape.dims[1];
    const Dim *tags = x->shape.dims[2];
    Value *moves = input_as(import, "Transition", ELEMENT_F32, SHAPE(tags, tags));
    Value *first = ir_broadcast(ir_like(x, 0), SHAPE(tags));
    Value *last = first;
    if (attribute_bool(import, "include_bos_eos_tag", true)) {
        ir_require_at_most(dim_constant(import->module, 2), tags,
                           "include_bos_eos_tag needs at least {} tags, but there are {}");
        first = matrix_row(moves, dim_plus(tags, -1));
        last = matrix_row(moves, dim_plus(tags, -2));
    }
    const Spans spans = spans_batch_major(input(import, "Length"), x->shape.dims[0], steps);
    const Op *call = viterbi(spans, emission, first, last, moves);
    Value *paths = ir_reshape(op_result(call), SHAPE(spans.count, steps));
    output(import, "Path",
           ir_slice(paths, 1, dim_constant(import->module, 0),
                    lengths_longest(spans.lengths, steps), 1));

    /* Paddle scores an empty sequence by the best start in its padding. */
    const Expr *sequence = index_of(SHAPE(spans.count)).at[0];
    const Expr *zero = expr_integer(import->module, 0);
    const Expr *tag = expr_counter(tags);
    const Expr *padding = expr_load_if(expr_within(zero, steps), x, (Index){{sequence, zero, tag}});
    const Expr *score =
        expr_select(expr_equal(LOAD(spans.lengths, sequence), zero),
                    expr_reduce(FUNCTION_MAX, tag, expr_add(padding, LOAD(first, tag))),
                    LOAD(call->results.items[1], sequence));
    output(import, "Scores",
           ir_cast(ir_generate(SHAPE(spans.count), score), input(import, "Input")->element));
}

static void import_linear_chain_crf(Import *import) {
    Value *saved = input(import, "Emission");
    Value *emission = crf_emission(import);
    const Dim *rows = emission->shape.dims[0];
    const Dim *tags = emission->shape.dims[1];
    const Spans spans = input_spans(import, "Emission", "Length");
    Value *labels = ir_assume(ir_flatten(input_indices(import, "Label")), SHAPE(rows), "Label");
    Op *call = CALL("crf_loss", spans.starts, spans.lengths, emission, crf_transition(import, tags),
                    labels);
    op_set_dim(call, "rows", rows);
    op_set_dim(call, "sequences", spans.count);
    op_set_dim(call, "tags", tags);
    Value *losses = op_add_result(call, ELEMENT_F32, SHAPE(spans.count));
    Value *alpha = op_add_result(call, ELEMENT_F32, emission->shape);
    op_finish(call);
    output(import, "LogLikelihood", ir_cast(as_column(losses), saved->element));
    output(import, "Alpha", ir_cast(ir_reshape(alpha, saved->shape), saved->element));
    output(import, "TransitionExps", ir_unary(FUNCTION_EXP, input(import, "Transition")));
    Value *largest = ir_reduce(FUNCTION_MAX, saved, 1U << (saved->shape.rank - 1));
    output(import, "EmissionExps", ir_unary(FUNCTION_EXP, ir_subtract(saved, largest)));
}

/* For each token, whether CTC keeps it. The offsets cover all of the tokens, and of each sequence
 * only the first `lengths` count. */
static Value *ctc_kept(Import *import, Value *tokens, Value *offsets, Value *lengths) {
    const Expr *zero = expr_integer(import->module, 0);
    const Expr *blank = expr_integer(import->module, attribute_integer(import, "blank", 0));
    const Expr *row = index_of(tokens->shape).at[0];
    const Expr *token = LOAD(tokens, row);
    const Place place = place_of_rows(offsets, tokens->shape.dims[0]);
    const Expr *keeps = expr_and(expr_less(place.position, LOAD(lengths, place.sequence)),
                                 expr_binary(FUNCTION_NOT_EQUAL, token, blank));
    if (attribute_bool(import, "merge_repeated", true)) {
        const Expr *previous = LOAD(tokens, expr_max(expr_plus(row, -1), zero));
        keeps = expr_and(keeps, expr_or(expr_equal(place.position, zero),
                                        expr_binary(FUNCTION_NOT_EQUAL, token, previous)));
    }
    return ir_generate(tokens->shape, keeps);
}

static void align_padded(Import *import, Value *tokens) {
    Value *x = input(import, "Input");
    const Spans spans = input_spans(import, "Input", "InputLength");
    const Dim *steps = x->shape.dims[1];
    Value *offsets = offsets_uniform(spans.count, steps);
    const Selection kept = select_rows(ctc_kept(import, tokens, offsets, spans.lengths), offsets);
    Value *filler = attribute_scalar(import, "padding_value", NULL, ELEMENT_I64, 0);
    Value *aligned = pad_sequences(kept_rows(kept, tokens), kept.offsets, steps, filler);
    output(import, "Output", ir_cast(ir_reshape(aligned, x->shape), x->element));
    output(import, "OutputLength", ir_cast(as_column(offsets_lengths(kept.offsets)), x->element));
}

static void import_ctc_align(Import *import) {
    Value *tokens = input_tokens(import, "Input", "InputLength");
    if (has_input(import, "InputLength")) {
        align_padded(import, tokens);
        return;
    }
    Value *offsets = input_offsets(import, "Input");
    const Selection kept =
        select_rows(ctc_kept(import, tokens, offsets, offsets_lengths(offsets)), offsets);
    Value *aligned = ir_cast(as_column(kept_rows(kept, tokens)), input(import, "Input")->element);
    /* Paddle gives [[-1]] for no tokens at all, with offsets that are all 0. For other ops they
     * must cover the row, so there it joins the last sequence. */
    const Dim *one = dim_constant(import->module, 1);
    const Dim *rows = dim_max(kept.count, dim_min(offsets_count(offsets), one));
    const Dim *zeros[] = {dim_constant(import->module, 0), dim_constant(import->module, 0)};
    aligned = ir_pad(aligned, zeros, (const Dim *[]){dim_subtract(rows, kept.count), zeros[0]},
                     ir_like(aligned, -1));
    const Expr *i = index_of(offsets->shape).at[0];
    const Expr *offset = expr_select(expr_equal(i, expr_dim(offsets_count(offsets))),
                                     expr_dim(rows), LOAD(kept.offsets, i));
    Value *covering = ir_generate(offsets->shape, offset);
    map_put_pointer(&import->state->reported_offsets, covering, kept.offsets);
    output_with_lod(import, "Output", 0, aligned, lod_of(covering));
}

static void import_warpctc(Import *import) {
    const bool is_padded = has_input(import, "LogitsLength");
    Value *x = f32_input(import, "Logits", is_padded ? 3 : 2);
    Value *logits = score_rows(x);
    const Spans spans = is_padded ? spans_time_major(input(import, "LogitsLength"),
                                                     x->shape.dims[1], x->shape.dims[0])
                                  : spans_of_offsets(input_offsets(import, "Logits"));
    const Spans labels = input_spans(import, "Label", "LabelLength");
    const Dim *blank = dim_constant(import->module, attribute_at_least(import, "blank", 0, 0));
    ir_require_at_most(blank, dim_plus(logits->shape.dims[1], -1),
                       "blank is {}, but the last class is {}");
    const Dim *count =
        ir_require_equal(spans.count, labels.count, "the sequences of Logits and of Label");
    Op *call = CALL("ctc_loss", spans.starts, spans.lengths, logits, labels.starts, labels.lengths,
                    input_tokens(import, "Label", "LabelLength"));
    op_set_dim(call, "rows", logits->shape.dims[0]);
    op_set_dim(call, "sequences", count);
    op_set_dim(call, "stride", spans.stride);
    op_set_dim(call, "classes", logits->shape.dims[1]);
    op_set_dim(call, "blank", blank);
    op_add_result(call, ELEMENT_F32, SHAPE(count));
    Value *losses = op_finish(call);
    if (attribute_bool(import, "norm_by_times", false)) {
        Value *steps = ir_clamp(ir_cast(spans.lengths, ELEMENT_F32), 1, INFINITY);
        losses = ir_with_gradient_of(losses, ir_divide(losses, ir_retype(steps, losses->shape)));
    }
    output(import, "Loss", ir_cast(as_column(losses), input(import, "Logits")->element));
}

static void import_edit_distance(Import *import) {
    const Spans left = input_spans(import, "Hyps", "HypsLength");
    const Spans right = input_spans(import, "Refs", "RefsLength");
    const Dim *count = ir_require_equal(left.count, right.count, "the sequences of Hyps and Refs");
    Value *left_tokens = input_tokens(import, "Hyps", "HypsLength");
    Op *call = CALL("edit_distance", left.starts, left.lengths, left_tokens, right.starts,
                    right.lengths, input_tokens(import, "Refs", "RefsLength"));
    op_set_dim(call, "sequences", count);
    op_add_result(call, ELEMENT_I64, SHAPE(count));
    Value *distances = ir_cast(op_finish(call), ELEMENT_F32);
    if (attribute_bool(import, "normalized", false)) {
        ir_check(ir_less(ir_like(right.lengths, 0), right.lengths),
                 "a distance cannot be normalised by an empty reference");
        distances = ir_divide(distances, ir_cast(right.lengths, ELEMENT_F32));
    }
    output(import, "Out", as_column(distances));
    output(import, "SequenceNum", ir_unsqueeze(ir_dim(ELEMENT_I64, count), 0));
}

static Value *ratio_or_zero(Value *numerator, Value *denominator) {
    Value *zero = ir_like(denominator, 0);
    return ir_select(ir_equal(denominator, zero), zero, ir_divide(numerator, denominator));
}

static void import_chunk_eval(Import *import) {
    static const char *const scheme_names[] = {"IOB", "IOE", "IOBES", "plain", NULL};
    static const char *const fields[] = {"tags", "begin", "end", "single"};
    static const int schemes[][4] = {{2, 0, -1, -1}, {2, -1, 1, -1}, {4, 0, 2, 3}, {1, -1, -1, -1}};
    static const char *const count_slots[] = {"NumInferChunks", "NumLabelChunks",
                                              "NumCorrectChunks"};
    Module *module = import->module;
    const Spans spans = input_spans(import, "Label", "SeqLength");
    Value *truth = input_tokens(import, "Label", "SeqLength");
    Value *inferred =
        ir_assume(ir_flatten(input_indices(import, "Inference")), truth->shape, "Inference");
    const Integers excluded = attribute_integers(import, "excluded_chunk_types");
    Op *call = CALL("count_chunks", spans.starts, spans.lengths, inferred, truth,
                    ir_integers(module, ELEMENT_I64, excluded.count, excluded.items));
    op_set_dim(call, "sequences", spans.count);
    op_set_integer(call, "types", attribute_at_least(import, "num_chunk_types", -1, 0));
    op_set_integer(call, "excluded", excluded.count);
    const int *scheme = schemes[attribute_choice(import, "chunk_scheme", scheme_names)];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        op_set_integer(call, fields[i], scheme[i]);
    }
    op_add_result(call, ELEMENT_I64, SHAPE(dim_constant(module, 3)));
    Value *all_counts = sum_over_ranks(import, op_finish(call));
    Value *counts[3];
    for (int i = 0; i < 3; i++) {
        Value *count = ir_slice(all_counts, 0, dim_constant(module, i), dim_constant(module, 1), 1);
        output(import, count_slots[i], count);
        counts[i] = ir_cast(count, ELEMENT_F32);
    }
    Value *precision = ratio_or_zero(counts[2], counts[0]);
    Value *recall = ratio_or_zero(counts[2], counts[1]);
    output(import, "Precision", precision);
    output(import, "Recall", recall);
    output(import, "F1-Score",
           ratio_or_zero(ir_multiply(ir_times(precision, 2), recall), ir_add(precision, recall)));
}

IMPORTERS(decoding) = {
    {"crf_decoding", import_crf_decoding, .lod_from = "Emission", .limits = IN_FLOAT32},
    {"viterbi_decode", import_viterbi_decode, .limits = IN_FLOAT32},
    {"linear_chain_crf", import_linear_chain_crf, .limits = IN_FLOAT32},
    {"ctc_align", import_ctc_align,
     .limits = "Later ops see the [[-1]] of an empty result in the last sequence, not in none."},
    {"warpctc", import_warpctc, .limits = IN_FLOAT32},
    {"edit_distance", import_edit_distance, .lod_from = NULL},
    {"chunk_eval", import_chunk_eval, .lod_from = NULL},
    {0},
};
