/* The gradients of kernel calls, by the kernel's name. */
#include "ir/gradient/rules.h"
#include "support/text.h"

void differentiate_call(Gradients *gradients, const Op *call) {
    (void)gradients;
    fail_to_differentiate(call,
                          string_printf(call->module->context, "the kernel %s has no gradient",
                                        op_string(call, "kernel")));
}
