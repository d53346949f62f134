/* Rearranging the rows of sequences, in the loop form. */
#include "frontend/rows.h"

Place place_of_rows(Value *offsets, const Dim *rows) {
    const Expr *row = index_of(SHAPE(rows)).at[0];
    const Expr *sequence = LOAD(offsets_owners(offsets, rows), row);
    return (Place){sequence, expr_subtract(row, LOAD(offsets, sequence))};
}

Value *take_rows(Value *x, const Dim *rows, const Expr *source) {
    const Shape shape = shape_with(x->shape, 0, rows);
    return ir_generate(shape, expr_load(x, index_with(index_of(shape), 0, source)));
}

Value *take_entries(Value *vector, Value *positions) {
    return take_rows(vector, positions->shape.dims[0],
                     expr_load(positions, index_of(positions->shape)));
}

Pieces take_pieces(Value *x, Value *starts, Value *lengths, const Dim *most) {
    Value *offsets = offsets_from_lengths(lengths);
    const Dim *rows = offsets_total(offsets, most);
    const Place place = place_of_rows(offsets, rows);
    return (Pieces){take_rows(x, rows, expr_add(LOAD(starts, place.sequence), place.position)),
                    offsets};
}

Value *pad_sequences(Value *x, Value *offsets, const Dim *steps, Value *filler) {
    const Shape shape = shape_insert(shape_with(x->shape, 0, steps), 0, offsets_count(offsets));
    const Index i = index_of(shape);
    const Expr *is_real = expr_less(i.at[1], offsets_length(offsets, i.at[0]));
    const Index source =
        index_with(index_remove(i, 0), 0, expr_add(LOAD(offsets, i.at[0]), i.at[1]));
    return ir_generate(shape, expr_select(is_real, expr_load_if(is_real, x, source),
                                          expr_load(filler, index_remove(source, 0))));
}

Selection select_rows(Value *keeps, Value *offsets) {
    Value *before = offsets_from_lengths(ir_cast(keeps, ELEMENT_I64));
    return (Selection){
        .keeps = keeps,
        .before = before,
        .offsets = take_entries(before, offsets),
        .count = offsets_total(before, keeps->shape.dims[0]),
    };
}

Value *kept_rows(Selection selection, Value *x) {
    const Index i = index_of(x->shape);
    const Nest nest = {.extents = x->shape,
                       .rank = x->shape.rank,
                       .index = index_with(i, 0, LOAD(selection.before, i.at[0])),
                       .value = expr_load(x, i),
                       .guard = LOAD(selection.keeps, i.at[0])};
    return ir_loop(x->element, shape_with(x->shape, 0, selection.count), &nest, 1);
}
