/* The ops by which a training step reads and changes the variables that a context keeps. */
#include "ir/ops.h"

static void variable_rule(Op *op) {
    const Value *initial = op->operands.items[0];
    op_expect(op, value_defined_by(initial, &op_constant), "a constant as the initial value");
    op_string(op, "name");
    op_infer_result(op, initial->element, initial->shape);
}

const OpDefinition op_variable = {"variable",    1,   1, 0, OP_HAS_EFFECT | OP_READS_STATE,
                                  variable_rule, NULL};

Value *ir_variable(const char *name, Value *initial) {
    Op *op = op_create(initial->module, &op_variable);
    op_add_argument(op, initial);
    op_set_string(op, "name", name);
    return op_finish(op);
}

static void check_finite_rule(Op *op) {
    op_expect(op, element_is_float(op->operands.items[0]->element), "reals");
    op_string(op, "what");
}

const OpDefinition op_check_finite = {"check_finite",    1,   0, 0, OP_HAS_EFFECT,
                                      check_finite_rule, NULL};

void ir_check_finite(Value *tensor, const char *what) {
    if (element_is_float(tensor->element)) {
        Op *op = op_create(tensor->module, &op_check_finite);
        op_add_argument(op, value_before_reshapes(tensor));
        op_set_string(op, "what", what);
        op_finish(op);
    }
}

static void commit_rule(Op *op) {
    (void)op;
}

const OpDefinition op_commit = {"commit",    0,   0, 0, OP_HAS_EFFECT | OP_READS_STATE,
                                commit_rule, NULL};

static void store_rule(Op *op) {
    const Value *variable = op->operands.items[0];
    op_expect(op,
              value_defined_by(variable, &op_variable) &&
                  value_same_type(variable, op->operands.items[1]),
              "a variable, and a value of its type");
}

const OpDefinition op_store = {"store", 2, 0, 0, OP_HAS_EFFECT | OP_READS_STATE, store_rule, NULL};

void ir_commit(Module *module, Values variables, Values next) {
    op_finish(op_create(module, &op_commit));
    EACH(k, variables) {
        Op *op = op_create(module, &op_store);
        op_add_argument(op, variables.items[k]);
        op_add_argument(op, next.items[k]);
        op_finish(op);
    }
}

int module_commit_position(const Module *module) {
    int position = module->body->ops.count - 1;
    while (position >= 0 && module->body->ops.items[position]->definition != &op_commit) {
        position--;
    }
    return position;
}

int op_updated_count(const Op *op) {
    return op->definition == &op_call && op_find_attribute(op, "updates")
               ? (int)op_integer(op, "updates")
               : 0;
}
