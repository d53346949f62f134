/* The gradients of kernel calls. A kernel K that has one has a second, K_grad, which takes the same
 * shape, as a rule the same arguments, and then what its rule here adds. */
#include "ir/gradient/rules.h"
#include "ir/rewrite.h"
#include "support/text.h"

Op *start_gradient_call(const Op *call) {
    Op *backward = op_create_like(call);
    op_set_string(backward, "kernel",
                  string_printf(call->module->context, "%s_grad", op_string(call, "kernel")));
    EACH(k, call->operands) {
        op_add_argument(backward, call->operands.items[k]);
    }
    return backward;
}

/* Finishes a call whose results are the gradients of `count` operands from `first` on. */
static void finish_with_gradients(Gradients *gradients, Op *backward, int first, int count) {
    Value *const *operands = backward->operands.items + first;
    for (int k = 0; k < count; k++) {
        op_add_result(backward, ELEMENT_F32, operands[k]->shape);
    }
    op_finish(backward);
    EACH(k, backward->results) {
        gradients_add(gradients, operands[k], backward->results.items[k]);
    }
}

enum { SCORES = 2 }; /* the first operand after the starts and lengths of the sequences */

static void differentiate_crf(Gradients *gradients, const Op *call) {
    Op *backward = start_gradient_call(call);
    op_add_argument(backward, call->results.items[1]);
    op_add_argument(backward, gradient_of(gradients, op_result(call)));
    finish_with_gradients(gradients, backward, SCORES, 2);
}

static void differentiate_ctc(Gradients *gradients, const Op *call) {
    Op *backward = start_gradient_call(call);
    op_add_argument(backward, gradient_of(gradients, op_result(call)));
    finish_with_gradients(gradients, backward, SCORES, 1);
}

/* It is linear in the feature map, which the kernel therefore does not take. As in Paddle, the
 * boxes get no gradient. */
static void differentiate_roi_align(Gradients *gradients, const Op *call) {
    Value *input = call->operands.items[0];
    Op *backward = op_create_like(call);
    op_set_string(backward, "kernel", "roi_align_grad");
    op_set_dim(backward, "images", input->shape.dims[0]);
    op_add_argument(backward, call->operands.items[1]);
    op_add_argument(backward, call->operands.items[2]);
    op_add_argument(backward, gradient_of(gradients, op_result(call)));
    op_add_result(backward, ELEMENT_F32, input->shape);
    gradients_add(gradients, input, op_finish(backward));
}

/* The X for which matrices * X = sides, by the kernel of `call`. */
static Value *solved(const Op *call, Value *matrices, Value *sides) {
    const int last = sides->shape.rank - 1;
    Value *systems = ir_concat((Value *[]){matrices, sides}, 2, last);
    Op *again = op_create_like(call);
    op_set_dim(again, "width", systems->shape.dims[last]);
    op_add_argument(again, systems);
    Value *reduced = op_add_result(again, ELEMENT_F64, systems->shape);
    op_add_result(again, ELEMENT_F64, call->results.items[1]->shape);
    op_finish(again);
    return ir_slice(reduced, last, op_dim(call, "order"), sides->shape.dims[last], 1);
}

/* For A X = B, the gradient of B is inverse(A') dX, and that of A is minus this times X'. Only the
 * product of the pivots has a meaning, so any one of them tells the cotangent of its logarithm. */
static void differentiate_solve(Gradients *gradients, const Op *call) {
    Value *systems = call->operands.items[0];
    Value *pivots = call->results.items[1];
    const int last = systems->shape.rank - 1;
    const Dim *order = op_dim(call, "order");
    const Dim *columns = dim_subtract(op_dim(call, "width"), order);
    Value *turned = ir_move_axis(ir_slice(systems, last, dim_constant(call->module, 0), order, 1),
                                 last, last - 1);
    Value *d_sides = solved(
        call, turned, ir_slice(gradient_of(gradients, op_result(call)), last, order, columns, 1));
    Value *solutions = ir_slice(op_result(call), last, order, columns, 1);
    Value *d_matrices = ir_times(ir_matmul(d_sides, ir_move_axis(solutions, last, last - 1)), -1);
    if (cotangent_of(gradients, pivots)) {
        const Index i = index_of(turned->shape);
        const Expr *scale =
            expr_multiply(expr_load(cotangent_of(gradients, pivots), i), expr_load(pivots, i));
        const Expr *diagonal =
            expr_select(expr_equal(i.at[last], i.at[last - 1]), scale, expr_like(scale, 0));
        d_matrices = ir_add(d_matrices, solved(call, turned, ir_generate(turned->shape, diagonal)));
    }
    gradients_add(gradients, systems, ir_concat((Value *[]){d_matrices, d_sides}, 2, last));
}

void differentiate_call(Gradients *gradients, const Op *call) {
    static const struct {
        const char *kernel;
        void (*differentiate)(Gradients *gradients, const Op *call);
    } table[] = {{"crf_loss", differentiate_crf},         {"ctc_loss", differentiate_ctc},
                 {"gru", differentiate_recurrence},       {"lstm", differentiate_recurrence},
                 {"solve", differentiate_solve},          {"roi_align", differentiate_roi_align},
                 {"simple_rnn", differentiate_recurrence}};
    const char *kernel = op_string(call, "kernel");
    for (size_t k = 0; k < COUNT_OF(table); k++) {
        if (string_equals(table[k].kernel, kernel)) {
            table[k].differentiate(gradients, call);
            return;
        }
    }
    fail_to_differentiate(
        call, string_printf(call->module->context, "the kernel %s has no gradient", kernel));
}
