/* The gradients of kernel calls. A kernel K that has one has a second, K_grad, which takes the same
 * shape and arguments, and then what its rule here adds. */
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

void differentiate_call(Gradients *gradients, const Op *call) {
    static const struct {
        const char *kernel;
        void (*differentiate)(Gradients *gradients, const Op *call);
    } table[] = {{"crf_loss", differentiate_crf},
                 {"ctc_loss", differentiate_ctc},
                 {"gru", differentiate_recurrence},
                 {"lstm", differentiate_recurrence},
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
