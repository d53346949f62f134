/* Beam search: one step of it, and the tracing of sentences back through all steps. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/offsets.h"
#include "frontend/operands.h"
#include "frontend/tensor_array.h"

/* The offsets of a level, counted in rows. */
static Value *row_offsets(Lod lod, int level) {
    Value *offsets = lod.offsets[level];
    while (++level < lod.levels) {
        offsets = ir_gather(lod.offsets[level], 0, offsets, "a sequence");
    }
    return offsets;
}

static Value *leading(Value *vector, const Dim *count) {
    return ir_subview(vector, dim_constant(count->module, 0), SHAPE(count));
}

static void import_beam_search(Import *import) {
    Module *module = import->module;
    const Lod lod = input_sequences(import, "scores", 0);
    const int64_t level = attribute_at_least(import, "level", 0, 0);
    if (level >= lod.levels) {
        import_fail(import, "level is %lld, but scores has %d levels of LoD", (long long)level,
                    lod.levels);
    }
    const Value *given = input_of_least_rank(import, "scores", 1);
    const Dim *prefixes = given->shape.dims[0];
    const Dim *width = shape_count(module, shape_remove(given->shape, 0));
    const Shape candidates = SHAPE(prefixes, width);
    Value *ids = has_input(import, "ids") ? input_as(import, "ids", ELEMENT_I64, candidates)
                                          : ir_generate(candidates, index_of(candidates).at[1]);
    Value *sources = row_offsets(lod, (int)level);
    const int64_t beam_size = attribute_at_least(import, "beam_size", 0, 1);
    const Dim *capacity = dim_times(offsets_count(sources), beam_size);

    Op *call =
        CALL("beam_search", sources, input_as(import, "pre_ids", ELEMENT_I64, SHAPE(prefixes)),
             input_as(import, "pre_scores", ELEMENT_F32, SHAPE(prefixes)), ids,
             input_as(import, "scores", ELEMENT_F32, candidates));
    op_set_dim(call, "sources", offsets_count(sources));
    op_set_dim(call, "width", width);
    op_set_integer(call, "beam_size", beam_size);
    op_set_integer(call, "end_id", attribute_integer(import, "end_id", 0));
    op_set_integer(call, "is_accumulated", attribute_bool(import, "is_accumulated", true));
    Value *offsets = op_add_result(call, ELEMENT_I64, SHAPE(dim_plus(prefixes, 1)));
    Value *selected_ids = op_add_result(call, ELEMENT_I64, SHAPE(capacity));
    Value *selected_scores = op_add_result(call, ELEMENT_F32, SHAPE(capacity));
    op_finish(call);

    const Dim *count = offsets_total(offsets, capacity);
    const Lod selected = {2, {sources, offsets}};
    output_with_lod(import, "selected_ids", 0, ir_unsqueeze(leading(selected_ids, count), 1),
                    selected);
    output_with_lod(import, "selected_scores", 0, ir_unsqueeze(leading(selected_scores, count), 1),
                    selected);
    if (needs_output(import, "parent_idx")) {
        output(import, "parent_idx", ir_cast(offsets_owners(offsets, count), ELEMENT_I32));
    }
}

static void import_beam_search_decode(Import *import) {
    Module *module = import->module;
    const TensorArray *step_ids = input_array(import, "Ids");
    const Content ids = array_join_sequences(import, step_ids);
    if (ids.lod.levels != 2) {
        import_fail(import, "each item of Ids must have 2 levels of LoD, but some have %d",
                    ids.lod.levels);
    }
    const Shape rows = SHAPE(ids.value->shape.dims[0]);
    Value *scores = array_join(import, input_array(import, "Scores"), 0, false);
    const Dim *steps = array_length_dim(step_ids);
    const Dim *sources = offsets_count(
        array_read(import, step_ids, ir_number(module, ELEMENT_I64, 0)).lod.offsets[0]);
    ir_require_equal(dim_multiply(steps, sources), offsets_count(ids.lod.offsets[0]),
                     "the sources that all steps should have and those that they have");
    const int64_t beam_size = attribute_at_least(import, "beam_size", 0, 1);
    const Dim *sentences = dim_times(sources, beam_size);
    const Dim *capacity = dim_multiply(sentences, steps);

    Op *call = CALL("beam_decode", ids.lod.offsets[0], ids.lod.offsets[1],
                    offsets_owners(ids.lod.offsets[1], rows.dims[0]),
                    ir_cast(ir_reshape(ids.value, rows), ELEMENT_I64),
                    ir_cast(ir_reshape(scores, rows), ELEMENT_F32));
    op_set_dim(call, "steps", steps);
    op_set_dim(call, "sources", sources);
    op_set_integer(call, "beam_size", beam_size);
    op_set_integer(call, "end_id", attribute_integer(import, "end_id", 0));
    Value *offsets = op_add_result(call, ELEMENT_I64, SHAPE(dim_plus(sentences, 1)));
    Value *words = op_add_result(call, ELEMENT_I64, SHAPE(capacity));
    op_finish(call);

    words = leading(words, offsets_total(offsets, capacity));
    const Lod lod = {2, {offsets_uniform(sources, dim_constant(module, beam_size)), offsets}};
    output_with_lod(import, "SentenceIds", 0,
                    ir_gather(ir_reshape(ids.value, rows), 0, words, "a word"), lod);
    output_with_lod(import, "SentenceScores", 0,
                    ir_gather(ir_reshape(scores, rows), 0, words, "a word"), lod);
}

/* Ids and Parents are [steps, batch, beams]. */
static void import_gather_tree(Import *import) {
    Module *module = import->module;
    Value *ids = input_of_rank(import, "Ids", 3);
    const Shape shape = ids->shape;
    Value *parents = ir_assume(input_indices(import, "Parents"), shape, "the input Parents");
    const Dim *zero = dim_constant(module, 0);

    /* The beam that each final beam was in, found from the last step backwards. */
    const Shape earlier = shape_with(shape, 0, dim_max(dim_plus(shape.dims[0], -1), zero));
    const Index i = index_of(earlier);
    const Expr *step = expr_subtract(expr_dim(dim_plus(shape.dims[0], -1)), i.at[0]);
    const Expr *beam = expr_self(module, ELEMENT_I64, 3, index_with(i, 0, step));
    const Nest nests[] = {
        nest_map(shape, index_of(shape).at[2]),
        {.extents = earlier,
         .rank = 3,
         .index = index_with(i, 0, expr_plus(step, -1)),
         .value = LOAD(parents, step, i.at[1], expr_clamp_index(beam, shape.dims[2]))},
    };
    Value *beams = ir_loop(ELEMENT_I64, shape, nests, COUNT_OF(nests));
    ir_check_range(beams, zero, shape.dims[2], "a parent");
    const Index at = index_of(shape);
    output(import, "Out", ir_generate(shape, LOAD(ids, at.at[0], at.at[1], expr_load(beams, at))));
}

IMPORTERS(beam_search) = {
    {"beam_search", import_beam_search, .limits = IN_FLOAT32},
    {"beam_search_decode", .import = import_beam_search_decode},
    {"gather_tree", .import = import_gather_tree},
    {0},
};
