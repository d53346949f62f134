/* Finds the values that gradients can flow through, and applies the rules from the last op back. */
#include "ir/gradient/rules.h"
#include "ir/rewrite.h"
#include "support/text.h"

static void barrier_rule(Op *op) {
    op_infer_result(op, op->operands.items[0]->element, op->operands.items[0]->shape);
}

/* Its result is operand 0. Its gradient goes to operand 1, if it has one. */
static const OpDefinition op_barrier = {"barrier", ANY_COUNT, 1, 0, 0, barrier_rule, NULL};

Value *ir_with_gradient_of(Value *value, Value *surrogate) {
    Op *op = op_create(value->module, &op_barrier);
    op_add_argument(op, value);
    if (surrogate) {
        op_add_argument(op, surrogate);
    }
    return op_finish(op);
}

Value *ir_barrier(Value *value, bool stops) {
    return ir_with_gradient_of(value, stops ? NULL : value);
}

static bool remove_barrier(Op *op, void *state) {
    (void)state;
    return op->definition == &op_barrier && op_replace(op, op->operands.items[0]);
}

void module_remove_barriers(Module *module) {
    module_rewrite(module, remove_barrier, NULL);
}

static Map *new_map(Context *context) {
    return COPY_ARRAY(context, Map, &(Map){.context = context}, 1);
}

Gradients *gradients_create(Module *module) {
    return gradients_nest(&(Gradients){
        .module = module, .active = new_map(module->context), .shadows = new_map(module->context)});
}

Gradients *gradients_nest(const Gradients *outer) {
    Gradients *gradients = NEW(outer->module->context, Gradients);
    *gradients = (Gradients){.module = outer->module,
                             .active = outer->active,
                             .shadows = outer->shadows,
                             .cotangents = {.context = outer->module->context}};
    return gradients;
}

bool is_active(const Gradients *gradients, const Value *value) {
    return map_get_pointer(gradients->active, value) != NULL;
}

void gradients_watch(Gradients *gradients, Value *source) {
    if (source->is_array || element_is_float(source->element)) {
        map_put_pointer(gradients->active, source, source);
    }
}

Value *cotangent_of(const Gradients *gradients, const Value *value) {
    return map_get_pointer(&gradients->cotangents, value);
}

Value *zeros_like(const Value *value) {
    return ir_broadcast(ir_like(value, 0), value->shape);
}

Value *gradient_of(const Gradients *gradients, Value *value) {
    Value *cotangent = cotangent_of(gradients, value);
    return cotangent ? cotangent : zeros_like(value);
}

void gradients_add(Gradients *gradients, Value *value, Value *cotangent) {
    Value *earlier = cotangent_of(gradients, value);
    if (!earlier) {
        PUSH(gradients->module->context, &gradients->reached, value);
    }
    map_put_pointer(&gradients->cotangents, value,
                    earlier ? ir_add(earlier, cotangent) : cotangent);
}

static bool any_is_active(const Gradients *gradients, Values values) {
    EACH(k, values) {
        if (is_active(gradients, values.items[k])) {
            return true;
        }
    }
    return false;
}

static void follow(Gradients *gradients, const Value *from, Value *to) {
    if (is_active(gradients, from)) {
        gradients_watch(gradients, to);
    }
}

static void mark_active(Gradients *gradients, Ops ops);

static void mark_blocks(Gradients *gradients, const Op *op) {
    EACH(b, op->blocks) {
        const Block *block = op->blocks.items[b];
        const int skipped = op->definition == &op_while; /* its conditions */
        EACH(k, block->arguments) {
            follow(gradients, op->operands.items[k + 1], block->arguments.items[k]);
            follow(gradients, block->results.items[k + 1], block->arguments.items[k]);
            follow(gradients, block->arguments.items[k], op->results.items[k]);
        }
        mark_active(gradients, block->ops);
        EACH(k, op->results) {
            follow(gradients, block->results.items[k + skipped], op->results.items[k]);
        }
    }
}

static void mark_active(Gradients *gradients, Ops ops) {
    EACH(i, ops) {
        const Op *op = ops.items[i];
        if (op->blocks.count > 0) {
            mark_blocks(gradients, op);
        } else if (op->definition == &op_array_write) {
            follow(gradients, op->operands.items[2], op->operands.items[0]);
        } else if (op->definition == &op_barrier) {
            follow(gradients, op->argument_count > 1 ? op->operands.items[1] : NULL, op_result(op));
        } else if (any_is_active(gradients, op->operands)) {
            EACH(k, op->results) {
                gradients_watch(gradients, op->results.items[k]);
            }
        }
    }
}

static bool writes_active_array(const Gradients *gradients, const Op *op) {
    EACH(b, op->blocks) {
        EACH(k, op->blocks.items[b]->ops) {
            if (writes_active_array(gradients, op->blocks.items[b]->ops.items[k])) {
                return true;
            }
        }
    }
    return op->definition == &op_array_write && is_active(gradients, op->operands.items[0]);
}

static bool is_reached(const Gradients *gradients, const Op *op) {
    EACH(k, op->results) {
        const Value *result = op->results.items[k];
        if (is_active(gradients, result) && cotangent_of(gradients, result)) {
            return true;
        }
    }
    return writes_active_array(gradients, op);
}

void fail_to_differentiate(const Op *op, const char *reason) {
    module_fail(op->module, "%s cannot be differentiated: %s",
                op->origin ? op->origin : op->definition->name, reason);
}

void differentiate_equivalent(Gradients *gradients, const Op *op, int first, Value *result) {
    Block *block = gradients->module->block;
    Ops ops = {0};
    for (int k = first; k < block->ops.count; k++) {
        PUSH(op->module->context, &ops, block->ops.items[k]);
    }
    gradients_add(gradients, result, cotangent_of(gradients, op_result(op)));
    gradients_propagate(gradients, block, ops);
}

static void differentiate(Gradients *gradients, Op *op) {
    const OpDefinition *definition = op->definition;
    if (definition == &op_barrier) {
        if (op->argument_count > 1 && is_active(gradients, op->operands.items[1])) {
            gradients_add(gradients, op->operands.items[1], cotangent_of(gradients, op_result(op)));
        }
    } else if (definition == &op_while) {
        differentiate_while(gradients, op);
    } else if (definition == &op_if) {
        differentiate_if(gradients, op);
    } else if (!any_is_active(gradients, op->operands)) {
        return; /* its result is itself watched */
    } else if (definition->traits & OP_TAKES_ARRAYS) {
        differentiate_array_op(gradients, op);
    } else if (definition == &op_loop) {
        differentiate_loop(gradients, op);
    } else if (definition == &op_call) {
        differentiate_call(gradients, op);
    } else if (!differentiate_tensor_op(gradients, op)) {
        if (!definition->lower) {
            fail_to_differentiate(op, "it has no rule");
        }
        const int first = op->module->block->ops.count;
        differentiate_equivalent(gradients, op, first, definition->lower(op));
    }
}

void gradients_propagate(Gradients *gradients, Block *block, Ops ops) {
    Module *module = gradients->module;
    /* An array may be read, in a loop, above the write that makes it active. */
    for (size_t known = SIZE_MAX; known != gradients->active->count;) {
        known = gradients->active->count;
        mark_active(gradients, ops);
    }
    EACH(k, ops) {
        const Op *op = ops.items[k];
        if (op->definition == &op_array_create && is_active(gradients, op_result(op))) {
            map_put_pointer(gradients->shadows, op_result(op), ir_array_create(module));
        }
    }
    const char *origin = module->origin;
    Block *outer = gradients->block;
    gradients->block = block;
    for (int k = ops.count - 1; k >= 0; k--) {
        Op *op = ops.items[k];
        if (is_reached(gradients, op)) {
            module->origin = !op->origin || string_ends_with(op->origin, "_grad")
                                 ? origin
                                 : string_printf(module->context, "%s_grad", op->origin);
            differentiate(gradients, op);
        }
    }
    gradients->block = outer;
    module->origin = origin;
}
