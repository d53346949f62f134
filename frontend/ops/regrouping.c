/* Ops that regroup the sequences of a batch: DynamicRNN's, which steps through them longest first,
 * and IfElse's, which splits them by a mask.
 *
 * A rank table is held as a vector, the sequences from longest to shortest, whose LoD is that of
 * the ranked tensor down to the ranked level. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/operands.h"
#include "frontend/regions.h"
#include "frontend/rows.h"
#include "frontend/tensor_array.h"

typedef struct RankTable {
    Lod lod;
    Value *order;
    Value *offsets; /* of the ranked level */
    Value *lengths; /* in the sequences' own order */
} RankTable;

static RankTable input_table(Import *import) {
    const Content table = input_content(import, "RankTable", 0);
    if (input_variable(import, "RankTable", 0)->declaration->kind != SOURCE_OTHER ||
        table.lod.levels == 0 || table.value->element != ELEMENT_I64 ||
        table.value->shape.rank != 1) {
        import_fail(import, "the input RankTable must come from lod_rank_table");
    }
    Value *offsets = table.lod.offsets[table.lod.levels - 1];
    Value *order = ir_assume_dim(table.value, 0, offsets_count(offsets), "the rank table");
    return (RankTable){table.lod, order, offsets, offsets_lengths(offsets)};
}

static Content input_rows(Import *import, const char *slot) {
    return (Content){.value = input_of_least_rank(import, slot, 1),
                     .lod = input_lod(import, slot, 0)};
}

/* Whole numbers of sequences, or of rows if there are no sequences. */
static const Dim *entry_count(Content content) {
    return content.lod.levels > 0 ? offsets_count(content.lod.offsets[0])
                                  : content.value->shape.dims[0];
}

static Content without_outer_levels(const Import *import, Content content, int count) {
    if (count > content.lod.levels) {
        import_fail(import, "it needs %d levels of LoD, but its input has %d", count,
                    content.lod.levels);
    }
    content.lod.levels -= count;
    for (int level = 0; level < content.lod.levels; level++) {
        content.lod.offsets[level] = content.lod.offsets[level + count];
    }
    return content;
}

/* `outer` must cover the entries of `content`. */
static Content with_outer_levels(const Import *import, Content content, Lod outer) {
    if (outer.levels + content.lod.levels > MAX_LOD_LEVELS) {
        import_fail(import, "the result would have more than %d levels of LoD", MAX_LOD_LEVELS);
    }
    for (int level = 0; level < content.lod.levels; level++) {
        outer.offsets[outer.levels++] = content.lod.offsets[level];
    }
    content.lod = outer;
    return content;
}

/* The entries at `indices`, each with all that it holds. */
static Content gather_entries(Content from, Value *indices) {
    Content taken = {.lod.levels = from.lod.levels};
    for (int level = 0; level < from.lod.levels; level++) {
        Value *offsets = from.lod.offsets[level];
        Value *lengths = ir_gather(offsets_lengths(offsets), 0, indices, "a sequence");
        taken.lod.offsets[level] = offsets_from_lengths(lengths);
        const Dim *total = offsets_total(taken.lod.offsets[level], NULL);
        const Place place = place_of_rows(taken.lod.offsets[level], total);
        indices = ir_generate(
            SHAPE(total), expr_add(LOAD(offsets, LOAD(indices, place.sequence)), place.position));
    }
    taken.value = ir_gather(from.value, 0, indices, "a row");
    return taken;
}

/* The first `count` entries, which is required not to be more than there are. */
static Content leading_entries(Content from, const Dim *count) {
    const Dim *zero = dim_constant(count->module, 0);
    ir_require_at_most(count, entry_count(from), "{} sequences go on, but the input has only {}");
    for (int level = 0; level < from.lod.levels; level++) {
        Value *offsets = ir_subview(from.lod.offsets[level], zero, SHAPE(dim_plus(count, 1)));
        from.lod.offsets[level] = offsets;
        const bool is_last = level + 1 == from.lod.levels;
        count = offsets_total(offsets, is_last ? from.value->shape.dims[0]
                                               : offsets_count(from.lod.offsets[level + 1]));
    }
    from.value = ir_subview(from.value, zero, shape_with(from.value->shape, 0, count));
    return from;
}

/* result[permutation[i]] = i. */
static Value *invert(Value *permutation) {
    const Shape shape = permutation->shape;
    const Expr *position = index_of(shape).at[0];
    const Expr *target = expr_clamp_index(LOAD(permutation, position), shape.dims[0]);
    const Nest nests[] = {
        nest_map(shape, expr_integer(permutation->module, 0)),
        {.extents = shape, .rank = 1, .index = {{target}}, .value = position},
    };
    return ir_loop(ELEMENT_I64, shape, nests, COUNT_OF(nests));
}

static void import_lod_rank_table(Import *import) {
    Lod lod = input_sequences(import, "X", 0);
    const int64_t level = attribute_at_least(import, "level", 0, 0);
    if (level >= lod.levels) {
        import_fail(import, "level is %lld, but X has %d levels of LoD", (long long)level,
                    lod.levels);
    }
    lod.levels = (int)level + 1;
    Value *lengths = offsets_lengths(lod.offsets[level]);
    output_with_lod(import, "Out", 0, rank_along(lengths, 0, lengths->shape.dims[0], true), lod);
}

static void import_max_sequence_len(Import *import) {
    const Dim *longest = lengths_longest(input_table(import).lengths, NULL);
    output(import, "Out", ir_flatten(ir_dim(ELEMENT_I64, longest)));
}

/* The number of sequences that have a position `step`. */
static const Dim *count_longer(const RankTable *table, Value *step) {
    Value *is_longer = ir_less(ir_cast(ir_reshape(step, (Shape){0}), ELEMENT_I64), table->lengths);
    Value *count = ir_reduce(FUNCTION_ADD, ir_cast(is_longer, ELEMENT_I64), 1U);
    const int64_t most = table->order->shape.dims[0]->most;
    return ir_bind(count, 0, most < MAX_EXTENT ? most : MAX_EXTENT);
}

typedef struct Stepping {
    RankTable table;
    Content entries;
    Value *starts; /* of the sequences, longest first */
    TensorArray *steps;
} Stepping;

static void write_step(Import *import, void *state, Value *step, Contents carried) {
    (void)carried;
    const Stepping *stepping = state;
    const Shape shape = SHAPE(count_longer(&stepping->table, step));
    Value *starts = ir_subview(stepping->starts, dim_constant(import->module, 0), shape);
    array_write(import, stepping->steps, step,
                gather_entries(stepping->entries, ir_add(starts, step)));
}

static void import_lod_tensor_to_array(Import *import) {
    Stepping stepping = {.table = input_table(import)};
    const RankTable *table = &stepping.table;
    input_sequences(import, "X", 0);
    stepping.entries = without_outer_levels(import, input_rows(import, "X"), table->lod.levels);
    stepping.starts = ir_gather(input_lod(import, "X", 0).offsets[table->lod.levels - 1], 0,
                                table->order, "a sequence");
    stepping.steps = output_array(import, "Out");
    /* DynamicRNN sizes its memories by the first item, so an empty batch needs one too. */
    const Dim *steps =
        dim_max(lengths_longest(table->lengths, NULL), dim_constant(import->module, 1));
    import_counted_loop(import, steps, (Contents){0}, write_step, &stepping);
    array_truncate(stepping.steps, steps);
}

static void import_array_to_lod_tensor(Import *import) {
    const RankTable table = input_table(import);
    const Content steps = array_join_sequences(import, input_array(import, "X"));
    const Shape by_step = SHAPE(lengths_longest(table.lengths, NULL));
    const Expr *sequence = expr_counter(table.order->shape.dims[0]);
    const Expr *before = expr_min(LOAD(table.lengths, sequence), index_of(by_step).at[0]);
    Value *step_starts = ir_generate(by_step, expr_reduce(FUNCTION_ADD, sequence, before));

    const Dim *total = offsets_total(table.offsets, NULL);
    const Place place = place_of_rows(table.offsets, total);
    Value *indices = ir_generate(SHAPE(total), expr_add(LOAD(step_starts, place.position),
                                                        LOAD(invert(table.order), place.sequence)));
    output_content(import, "Out", 0,
                   with_outer_levels(import, gather_entries(steps, indices), table.lod));
}

static void import_shrink_rnn_memory(Import *import) {
    const RankTable table = input_table(import);
    const Dim *count = count_longer(&table, input(import, "I"));
    output_content(import, "Out", 0, leading_entries(input_rows(import, "X"), count));
}

static void import_reorder_lod_tensor_by_rank(Import *import) {
    const Content x = input_rows(import, "X");
    Value *order = input_table(import).order;
    ir_require_at_most(order->shape.dims[0], entry_count(x),
                       "the batch has {} sequences, but X has only {}");
    output_content(import, "Out", 0, gather_entries(x, order));
}

static Value *input_mask(Import *import) {
    return ir_cast(ir_flatten(input(import, "Mask")), ELEMENT_BOOL);
}

static int attribute_level(Import *import) {
    const int64_t level = attribute_at_least(import, "level", 0, 0);
    return level < MAX_LOD_LEVELS ? (int)level : MAX_LOD_LEVELS + 1;
}

static void import_split_lod_tensor(Import *import) {
    const Content x =
        without_outer_levels(import, input_rows(import, "X"), attribute_level(import));
    Value *mask = input_mask(import);
    output_content(import, "OutTrue", 0, gather_entries(x, ir_flatten(nonzero_coordinates(mask))));
    mask = ir_unary(FUNCTION_NOT, mask);
    output_content(import, "OutFalse", 0, gather_entries(x, ir_flatten(nonzero_coordinates(mask))));
}

/* Keeps the levels of LoD that both have. */
static Content concatenate_entries(const Import *import, Content first, Content second) {
    const int levels = first.lod.levels < second.lod.levels ? first.lod.levels : second.lod.levels;
    first = without_outer_levels(import, first, first.lod.levels - levels);
    second = without_outer_levels(import, second, second.lod.levels - levels);
    Content both = {.value = ir_concat((Value *[]){first.value, second.value}, 2, 0),
                    .lod.levels = levels};
    for (int level = 0; level < levels; level++) {
        Value *lengths[] = {offsets_lengths(first.lod.offsets[level]),
                            offsets_lengths(second.lod.offsets[level])};
        both.lod.offsets[level] = offsets_from_lengths(ir_concat(lengths, 2, 0));
    }
    return both;
}

static void import_merge_lod_tensor(Import *import) {
    const Content if_false = input_rows(import, "InFalse");
    const Content both = concatenate_entries(import, input_rows(import, "InTrue"), if_false);
    const Dim *false_count =
        entry_count(without_outer_levels(import, if_false, if_false.lod.levels - both.lod.levels));
    Value *mask = input_mask(import);
    const Expr *entry = index_of(mask->shape).at[0];
    const Expr *trues = LOAD(offsets_from_lengths(ir_cast(mask, ELEMENT_I64)), entry);
    const Expr *first_false = expr_dim(dim_subtract(entry_count(both), false_count));
    Value *indices =
        ir_generate(mask->shape, expr_select(LOAD(mask, entry), trues,
                                             expr_add(first_false, expr_subtract(entry, trues))));
    const int level = attribute_level(import);
    Lod outer = {0};
    if (level > 0) {
        const Content x = input_rows(import, "X");
        ir_require_equal(entry_count(without_outer_levels(import, x, level)), mask->shape.dims[0],
                         "the sequences of X and the elements of the mask");
        outer = x.lod;
        outer.levels = level;
    }
    output_content(import, "Out", 0,
                   with_outer_levels(import, gather_entries(both, indices), outer));
}

IMPORTERS(regrouping) = {
    {"lod_rank_table", .import = import_lod_rank_table},
    {"max_sequence_len", .import = import_max_sequence_len},
    {"lod_tensor_to_array", import_lod_tensor_to_array,
     .limits = "An empty batch gives one empty item."},
    {"array_to_lod_tensor", .import = import_array_to_lod_tensor},
    {"shrink_rnn_memory", .import = import_shrink_rnn_memory},
    {"reorder_lod_tensor_by_rank", .import = import_reorder_lod_tensor_by_rank},
    {"split_lod_tensor", .import = import_split_lod_tensor},
    {"merge_lod_tensor", .import = import_merge_lod_tensor},
    {"merge_lod_tensor_infer", .import = import_merge_lod_tensor},
    {0},
};
