/* Small rewrites that spare a copy: a broadcast moves past the elementwise op that reads it, zeros
 * padded around an image become the padding of the convolution that follows, and a softmax over a
 * few classes becomes plain arithmetic, which takes any layout and runs across the rows. */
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

static bool simplify_op(Op *op, void *state) {
    (void)state;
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
