/* Small rewrites that spare a copy:
 *
 * - A broadcast moves past the elementwise op that reads it.
 * - Zeros padded around an image become the padding of the convolution that follows.
 * - What is scattered into zeros and then added to a tensor is scattered into that tensor.
 * - A softmax over a few classes becomes plain arithmetic, which takes any layout. */
#include "ir/flat_nest.h"
#include "passes/passes.h"

static Value *delay_broadcasts(const Op *op) {
    Op *smaller = op_create_like(op);
    bool has_broadcast = false;
    EACH(k, op->operands) {
        const Op *broadcast = value_defined_by(op->operands.items[k], &op_broadcast);
        op_add_argument(smaller, broadcast ? broadcast->operands.items[0] : op->operands.items[k]);
        has_broadcast |= broadcast != NULL;
    }
    if (!has_broadcast) {
        return NULL;
    }
    const Value *result = op_result(op);
    Value *computed = op->function == FUNCTION_CAST
                          ? ir_cast(smaller->operands.items[0], result->element)
                          : op_finish(smaller);
    return ir_broadcast(computed, result->shape);
}

static bool pads_with_zeros(const Op *pad) {
    const Value *filler = pad->operands.items[1];
    return value_data(filler) && !value_is_weight(filler) && element_is_float(filler->element) &&
           element_read(filler->element, value_data(filler), 0).real == 0;
}

static Value *absorb_padding(const Op *conv) {
    Value *input = conv->operands.items[0];
    const int rank = input->shape.rank;
    Permutation permutation = {rank, {0, 1, 2, 3, 4}};
    if (value_defined_by(input, &op_transpose)) {
        permutation = op_permutation(input->op);
        input = input->op->operands.items[0];
    }
    const Op *pad = value_defined_by(input, &op_pad);
    if (!pad || !pads_with_zeros(pad)) {
        return NULL;
    }
    Window window = op_window(conv);
    for (int axis = 0; axis < rank; axis++) {
        const Dim *before = op_dim_list(pad, "before", rank)[permutation.axes[axis]];
        const Dim *after = op_dim_list(pad, "after", rank)[permutation.axes[axis]];
        const bool is_position = axis > 0 && axis < rank - 1;
        if (is_position ? before->least < 0 || after->least < 0
                        : !dim_is(before, 0) || !dim_is(after, 0)) {
            return NULL;
        }
        if (is_position) {
            window.padding[axis - 1] = dim_add(window.padding[axis - 1], before);
        }
    }
    module_add_origin(conv->module, pad);
    return ir_conv(ir_transpose(pad->operands.items[0], permutation.axes), conv->operands.items[1],
                   &window, op_integer(conv, "groups"));
}

/* The nests of a loop that adds into zeros, or none. */
static Nests additions_of(Value *value, const Op *user) {
    const Op *op = value_sole_producer(value, user);
    if (op && op->definition == &op_scatter_rows) {
        op = op->definition->lower(op)->op;
    }
    if (!op || op->definition != &op_loop || op->nests.count < 2) {
        return (Nests){0};
    }
    const Nest *nests = op->nests.items;
    bool only_adds = nest_is_map(&nests[0], op_result(op)->shape) &&
                     nests[0].value == expr_like(nests[0].value, 0);
    for (int k = 1; only_adds && k < op->nests.count; k++) {
        const Expr *sum = nests[k].value;
        only_adds = sum->kind == EXPR_APPLY && sum->function == FUNCTION_ADD &&
                    sum->operands[0] ==
                        expr_self(op->module, sum->element, nests[k].rank, nests[k].index) &&
                    !sum->operands[1]->has_self;
    }
    return only_adds ? op->nests : (Nests){0};
}

static Value *add_in_place(const Op *add) {
    for (int k = 0; k < 2 && value_same_type(add->operands.items[0], add->operands.items[1]); k++) {
        const Nests additions = additions_of(add->operands.items[k], add);
        if (additions.count > 0) {
            Nest *nests = COPY_ARRAY(add->module->context, Nest, additions.items, additions.count);
            Value *base = ir_reshape(add->operands.items[1 - k], nests[0].extents);
            nests[0].value = expr_load(base, nests[0].index);
            return ir_reshape(ir_loop(base->element, base->shape, nests, additions.count),
                              op_result(add)->shape);
        }
    }
    return NULL;
}

static bool simplify_op(Op *op, void *state) {
    (void)state;
    if (op->definition == &op_elementwise && op->function == FUNCTION_ADD &&
        op_replace(op, add_in_place(op))) {
        return true;
    }
    if (op->definition == &op_softmax) {
        const Shape shape = op_result(op)->shape;
        return shape.dims[shape.rank - 1]->most <= MOST_UNROLLED &&
               op_replace(op, op->definition->lower(op));
    }
    return op_replace(op, op->definition == &op_elementwise ? delay_broadcasts(op)
                          : op->definition == &op_conv      ? absorb_padding(op)
                                                            : NULL);
}

void simplify(Module *module) {
    module_rewrite(module, simplify_op, NULL);
}
