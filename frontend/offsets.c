/* Arithmetic on the offsets of a LoD level, in the loop form. */
#include "frontend/offsets.h"

Lod lod_of(Value *offsets) {
    return (Lod){1, {offsets}};
}

Value *input_offsets(Import *import, const char *slot) {
    const Lod lod = input_sequences(import, slot, 0);
    return lod.offsets[lod.levels - 1];
}

const Dim *offsets_count(Value *offsets) {
    return dim_plus(offsets->shape.dims[0], -1);
}

const Expr *offsets_end(Value *offsets, const Expr *sequence) {
    return LOAD(offsets, expr_plus(sequence, 1));
}

const Expr *offsets_length(Value *offsets, const Expr *sequence) {
    return expr_subtract(offsets_end(offsets, sequence), LOAD(offsets, sequence));
}

Value *offsets_lengths(Value *offsets) {
    const Shape shape = SHAPE(offsets_count(offsets));
    return ir_generate(shape, offsets_length(offsets, index_of(shape).at[0]));
}

/* Binds a number of rows. The bound of `most` carries over, for builds without a heap. */
static const Dim *bind_size(Value *scalar, const Dim *most) {
    Module *module = scalar->module;
    if (!most) {
        ir_check_range(scalar, dim_constant(module, 0), dim_constant(module, MAX_EXTENT + 1),
                       "the size of the result");
    }
    return ir_bind(scalar, 0, most && most->most < MAX_EXTENT ? most->most : MAX_EXTENT);
}

const Dim *offsets_total(Value *offsets, const Dim *most) {
    return bind_size(ir_subview(offsets, offsets_count(offsets), (Shape){0}), most);
}

/* The nest that folds each element of an i64 vector, from the second on, into its predecessor. */
static Nest scan_nest(Function function, const Dim *count) {
    Module *module = count->module;
    const Shape extents = SHAPE(dim_max(dim_plus(count, -1), dim_constant(module, 0)));
    const Index previous = index_of(extents);
    const Index current = {{expr_plus(previous.at[0], 1)}};
    const Expr *value = expr_binary(function, expr_self(module, ELEMENT_I64, 1, previous),
                                    expr_self(module, ELEMENT_I64, 1, current));
    return (Nest){.extents = extents, .rank = 1, .index = current, .value = value};
}

Value *offsets_owners(Value *offsets, const Dim *rows) {
    Module *module = offsets->module;
    const Shape sequences = SHAPE(offsets_count(offsets));
    const Expr *sequence = index_of(sequences).at[0];
    const Expr *first = LOAD(offsets, sequence);
    /* Each sequence marks its first row, and the marks then spread to the rows after them. */
    const Nest nests[] = {
        nest_map(SHAPE(rows), expr_integer(module, 0)),
        {.extents = sequences,
         .rank = 1,
         .index = {{first}},
         .value = sequence,
         .guard = expr_less(first, offsets_end(offsets, sequence))},
        scan_nest(FUNCTION_MAX, rows),
    };
    return ir_loop(ELEMENT_I64, SHAPE(rows), nests, COUNT_OF(nests));
}

static Value *multiples(const Dim *count, const Dim *step) {
    return ir_generate(SHAPE(count), expr_multiply(index_of(SHAPE(count)).at[0], expr_dim(step)));
}

Value *offsets_uniform(const Dim *count, const Dim *length) {
    return multiples(dim_plus(count, 1), length);
}

Value *offsets_from_lengths(Value *lengths) {
    const Dim *count = lengths->shape.dims[0];
    const Shape shape = SHAPE(dim_plus(count, 1));
    const Expr *before = expr_plus(index_of(shape).at[0], -1);
    const Nest nests[] = {
        nest_map(shape, expr_load_if(expr_within(before, count), lengths, (Index){{before}})),
        scan_nest(FUNCTION_ADD, shape.dims[0]),
    };
    return ir_loop(ELEMENT_I64, shape, nests, COUNT_OF(nests));
}

static Value *integer_vector(Value *data, const char *what) {
    if (element_is_float(data->element)) {
        module_fail(data->module, "%s must be integers, but are %s", what,
                    element_long_name(data->element));
    }
    return ir_cast(ir_flatten(data), ELEMENT_I64);
}

Value *offsets_checked(Value *data, const Dim *rows) {
    Module *module = data->module;
    Value *offsets = integer_vector(data, "offsets");
    ir_require_at_most(dim_constant(module, 1), offsets->shape.dims[0],
                       "a LoD level needs at least {} offset, but has {}");
    const Expr *zero = expr_integer(module, 0);
    const Expr *position = index_of(offsets->shape).at[0];
    const Expr *offset = LOAD(offsets, position);
    const Expr *rises = expr_select(
        expr_equal(position, zero), expr_equal(offset, zero),
        expr_less_equal(LOAD(offsets, expr_max(expr_plus(position, -1), zero)), offset));
    const Expr *ends = expr_or(expr_less(position, expr_dim(offsets_count(offsets))),
                               expr_equal(offset, expr_dim(rows)));
    ir_check(ir_generate(offsets->shape, expr_and(rises, ends)),
             "the sequences must cover the rows: their offsets start at 0, never fall, and end at "
             "the number of rows");
    return offsets;
}

Value *lengths_checked(Value *data, const Dim *count, const Dim *most) {
    Value *lengths = integer_vector(data, "lengths");
    if (count) {
        lengths = ir_assume(lengths, SHAPE(count), "the list of lengths");
    }
    ir_check_range(lengths, dim_constant(data->module, 0), dim_plus(most, 1), "a length");
    return lengths;
}

const Dim *lengths_longest(Value *lengths, const Dim *most) {
    Value *largest = ir_reduce(FUNCTION_MAX, lengths, 1U);
    return bind_size(ir_max(largest, ir_like(largest, 0)), most);
}

Spans spans_of_offsets(Value *offsets) {
    return (Spans){offsets_count(offsets), dim_constant(offsets->module, 1), offsets,
                   offsets_lengths(offsets)};
}

static Value *padded_lengths(Value *lengths, const Dim *count, const Dim *steps) {
    return lengths ? lengths_checked(lengths, count, steps)
                   : ir_generate(SHAPE(count), expr_dim(steps));
}

Spans spans_batch_major(Value *lengths, const Dim *count, const Dim *steps) {
    return (Spans){count, dim_constant(count->module, 1), multiples(count, steps),
                   padded_lengths(lengths, count, steps)};
}

Spans spans_time_major(Value *lengths, const Dim *count, const Dim *steps) {
    return (Spans){count, count, multiples(count, dim_constant(count->module, 1)),
                   padded_lengths(lengths, count, steps)};
}
