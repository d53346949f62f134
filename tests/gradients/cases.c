/* A case for each scalar function, each core op, each form of loop, and control flow. */
#include "tests/gradients/cases.h"

static const Dim *fixed(const Value *any, int64_t extent) {
    return dim_constant(any->module, extent);
}

static Value *ids_of(const Value *x) {
    return ir_integers(x->module, ELEMENT_I64, 5, (int64_t[]){3, 0, 3, 1, 3});
}

static Value *joined(Value *const *parts, int count) {
    Values flat = {0};
    for (int k = 0; k < count; k++) {
        PUSH(parts[0]->module->context, &flat, ir_flatten(parts[k]));
    }
    return ir_concat(flat.items, flat.count, 0);
}

static Value *unary(Value *x, Value *y) {
    for (Function function = FUNCTION_NEGATE; function <= FUNCTION_SIGMOID; function++) {
        const double shift = function == FUNCTION_ACOSH ? 1 : function == FUNCTION_ABS ? -0.5 : 0;
        if (function != FUNCTION_NOT) {
            y = ir_add(ir_times(y, 0.9), ir_unary(function, ir_plus(x, shift)));
        }
    }
    return y;
}

static Value *binary(Value *x, Value *y) {
    Value *sum = ir_select(ir_less(x, y), x, ir_times(y, 3));
    for (Function function = FUNCTION_ADD; function <= FUNCTION_MAX; function++) {
        sum = ir_add(ir_times(sum, 0.9), ir_binary(function, x, y));
    }
    return sum;
}

static Value *dropped_overflow(Value *x, Value *y) {
    Value *huge = ir_unary(FUNCTION_EXP, ir_times(x, 1e6));
    return ir_select(ir_less(x, ir_like(x, 0)), ir_unary(FUNCTION_LOG1P, huge), y);
}

static Value *reductions(Value *x, Value *y) {
    Value *extremes = ir_multiply(ir_reduce(FUNCTION_MAX, x, 1U), ir_reduce(FUNCTION_MIN, y, 2U));
    return ir_add(ir_multiply(extremes, ir_reduce(FUNCTION_ADD, y, 3U)),
                  ir_broadcast(ir_reduce(FUNCTION_MULTIPLY, x, 1U), x->shape));
}

static Value *movement(Value *x, Value *y) {
    const Dim *const margins[] = {fixed(x, 1), fixed(x, -2)};
    Value *filler = ir_subview(y, fixed(x, 5), (Shape){0});
    Value *const parts[] = {ir_slice(ir_move_axis(x, 0, 1), 0, fixed(x, 9), fixed(x, 4), -2),
                            ir_pad(x, margins, margins, filler), ir_pack(y)};
    return joined(parts, COUNT_OF(parts));
}

static Value *gathers(Value *x, Value *y) {
    Value *rows = ir_gather(x, 0, ids_of(x), "an id");
    Value *const parts[] = {ir_gather(y, 1, ids_of(x), "an id"),
                            ir_scatter_rows(ids_of(x), rows, fixed(x, 6))};
    return joined(parts, COUNT_OF(parts));
}

static Value *dense(Value *x, Value *y) {
    const Dim *rows = x->shape.dims[0];
    Value *batch = ir_reshape(x, SHAPE(rows, fixed(x, 3), fixed(x, 4)));
    Value *one = ir_subview(y, fixed(x, 0), SHAPE(fixed(x, 1), fixed(x, 4), fixed(x, 5)));
    Value *scale = ir_subview(y, fixed(x, 2), SHAPE(x->shape.dims[1]));
    Value *const parts[] = {ir_matmul(x, ir_move_axis(y, 0, 1)), ir_matmul(batch, one),
                            ir_softmax(x), ir_layer_norm(x, scale, scale, 1e-5)};
    return joined(parts, COUNT_OF(parts));
}

static Window window_of(const Value *x, int64_t stride, int64_t height, int64_t width) {
    return (Window){.rank = 2,
                    .output = {fixed(x, height), fixed(x, width)},
                    .kernel = {fixed(x, 2), fixed(x, 3)},
                    .stride = {fixed(x, stride), fixed(x, stride)},
                    .dilation = {fixed(x, 2), fixed(x, 1)},
                    .padding = {fixed(x, 1), fixed(x, 1)}};
}

static Value *as_image(Value *x) {
    return ir_reshape(x, SHAPE(fixed(x, 1), x->shape.dims[0], fixed(x, 3), fixed(x, 4)));
}

static Value *convolve(Value *x, Value *y, int64_t stride, int64_t filters, int64_t groups) {
    const Shape filter = shape_fixed(x->module, 4, (int64_t[]){filters, 4 / groups, 2, 3});
    const Window window = window_of(x, stride, 4 / stride, 4 - stride);
    return ir_conv(as_image(x), ir_subview(y, fixed(x, 0), filter), &window, groups);
}

static Value *convolutions(Value *x, Value *y) {
    Value *const parts[] = {convolve(x, y, 1, 2, 1), convolve(x, y, 1, 4, 2),
                            convolve(x, y, 2, 4, 2), convolve(x, y, 2, 4, 4)};
    return joined(parts, COUNT_OF(parts));
}

static Value *pools(Value *x, Value *y) {
    const Window window = window_of(x, 1, 4, 3);
    const Dim *const margins[] = {fixed(x, 0), fixed(x, 1), fixed(x, 0), fixed(x, 0)};
    return ir_add(ir_max_pool(as_image(x), &window),
                  ir_average_pool(as_image(y), &window, margins));
}

/* Sums and maxima between computed bounds, the first of which are empty. */
static Value *segments(Value *x, Value *y) {
    Value *offsets = ir_integers(x->module, ELEMENT_I64, 4, (int64_t[]){0, 0, 3, 4});
    const Shape shape = SHAPE(fixed(x, 3), x->shape.dims[1]);
    const Index i = index_of(shape);
    const Expr *begin = LOAD(offsets, i.at[0]);
    const Expr *end = LOAD(offsets, expr_plus(i.at[0], 1));
    const Expr *row = expr_open_counter(x->module);
    const Expr *item = expr_multiply(LOAD(x, row, i.at[1]), LOAD(y, i.at[0], i.at[1]));
    const Expr *sum = expr_reduce_between(FUNCTION_ADD, row, begin, end, item);
    const Expr *largest = expr_reduce_between(FUNCTION_MAX, row, begin, end, item);
    return ir_generate(
        shape, expr_add(expr_unary(FUNCTION_TANH, sum), expr_max(largest, expr_like(sum, 0))));
}

/* A running product, some of whose elements are then overwritten. */
static Value *scan(Value *x, Value *y) {
    const Shape rest = shape_with(x->shape, 1, fixed(x, CASE_COLUMNS - 1));
    const Index i = index_of(rest);
    const Index next = {{i.at[0], expr_plus(i.at[1], 1)}};
    const Nest nests[] = {
        nest_map(x->shape, expr_load(y, index_of(x->shape))),
        {rest, 2, next, expr_multiply(expr_self(x->module, ELEMENT_F64, 2, i), expr_load(x, next)),
         NULL}};
    Value *products = ir_loop(ELEMENT_F64, x->shape, nests, COUNT_OF(nests));
    const Nest overwriting[] = {nest_map(x->shape, expr_load(products, index_of(x->shape))),
                                {rest, 2, next, expr_load(y, i),
                                 expr_less(expr_load(x, i), expr_like(nests[0].value, 0.5))}};
    return ir_loop(ELEMENT_F64, x->shape, overwriting, COUNT_OF(overwriting));
}

static Value *branch(Value *condition, Value *x, Value *y) {
    Module *module = x->module;
    Block *outer = module->block;
    Block *blocks[] = {block_create(module), block_create(module)};
    module_enter(module, blocks[0]);
    PUSH(module->context, &blocks[0]->results, ir_multiply(x, y));
    module_enter(module, blocks[1]);
    PUSH(module->context, &blocks[1]->results, ir_unary(FUNCTION_TANH, x));
    module_enter(module, outer);
    return op_result(ir_if(condition, blocks[0], blocks[1]));
}

/* Three turns over a state that loses a row in each, with a branch inside. Each state is also kept
 * in an array, and the one before is read back. */
static Value *control_flow(Value *x, Value *y) {
    Module *module = x->module;
    Context *context = module->context;
    Value *states = ir_array_create(module);
    Value *initial[] = {ir_number(module, ELEMENT_I64, 0), x};
    ir_array_write(states, initial[0], y);
    Value *square = ir_matmul(ir_move_axis(y, 0, 1), y);

    Block *body = block_create(module);
    Block *outer = module_enter(module, body);
    const Dim *rows = dim_symbol(module, "rows", 0, MAX_EXTENT);
    Value *turn = value_create(module, ELEMENT_I64, (Shape){0});
    Value *state = value_create(module, ELEMENT_F64, shape_with(x->shape, 0, rows));
    PUSH(context, &body->arguments, turn);
    PUSH(context, &body->arguments, state);
    const Dim *fewer = dim_max(dim_plus(rows, -1), fixed(x, 0));
    Value *earlier = ir_array_read(states, turn, ELEMENT_F64, shape_with(x->shape, 0, NULL));
    Value *next = branch(ir_equal(turn, ir_like(turn, 1)), ir_times(ir_matmul(state, square), 0.1),
                         ir_assume(earlier, state->shape, "the item"));
    next = ir_slice(next, 0, fixed(x, 1), fewer, 1);
    turn = ir_plus(turn, 1);
    ir_array_write(states, turn, next);
    PUSH(context, &body->results, ir_less(turn, ir_like(turn, 3)));
    PUSH(context, &body->results, turn);
    PUSH(context, &body->results, next);
    module_enter(module, outer);

    const Op *loop = ir_while(ir_number(module, ELEMENT_BOOL, 1), (Values){initial, 2, 2}, body);
    Value *const parts[] = {loop->results.items[1], ir_array_join(states, 0, false, ELEMENT_F64,
                                                                  shape_with(x->shape, 0, NULL))};
    return joined(parts, COUNT_OF(parts));
}

const Case gradient_cases[] = {
    {"unary", unary},
    {"binary", binary},
    {"dropped_overflow", dropped_overflow},
    {"reductions", reductions},
    {"movement", movement},
    {"gathers", gathers},
    {"dense", dense},
    {"convolutions", convolutions},
    {"pools", pools},
    {"segments", segments},
    {"scan", scan},
    {"control_flow", control_flow},
    {0},
};
