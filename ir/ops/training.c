/* The ops by which a training step reads and changes the variables that a context keeps. */
#include "ir/ops.h"
#include "support/text.h"

static const char *const role_names[] = {"weight", "optimizer_state", "metric_state", "other_state",
                                         NULL};
static const char *const blend_names[] = {"sum", "mean", "weighted_mean", NULL};

/* The place of a string attribute among `names`. */
static int expect_choice(const Op *op, const char *attribute, const char *const *names) {
    int choice = 0;
    while (names[choice] && !string_equals(names[choice], op_string(op, attribute))) {
        choice++;
    }
    op_expect(op, names[choice] != NULL,
              string_printf(op->module->context, "a %s such as \"%s\"", attribute, names[0]));
    return choice;
}

static void variable_rule(Op *op) {
    const Value *initial = op->operands.items[0];
    op_expect(op, value_defined_by(initial, &op_constant), "a constant as the initial value");
    op_string(op, "name");
    if (op_find_attribute(op, "role")) {
        expect_choice(op, "role", role_names);
    }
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

void variable_set_role(Value *variable, VariableRole role) {
    op_set_string(variable->op, "role", role_names[role]);
}

static bool has_own_rows(const Op *op, int index) {
    const Shape *shape = &op->results.items[index]->shape;
    return shape->rank > 0 && op_defines(op, shape->dims[0]);
}

bool exchange_gives_ids(const Op *op, int index) {
    return index + 1 < op->results.count && has_own_rows(op, index) &&
           has_own_rows(op, index + 1) &&
           op->results.items[index]->shape.dims[0] == op->results.items[index + 1]->shape.dims[0];
}

static void expect_portion(const Op *op, int index, bool is_sparse) {
    const Value *operand = op->operands.items[index];
    const Value *result = op->results.items[index];
    const bool has_rows = is_sparse && operand->shape.rank > 0;
    const Shape given = has_rows ? shape_remove(operand->shape, 0) : operand->shape;
    op_expect(op,
              has_rows == is_sparse && operand->element == result->element &&
                  shape_is_fixed(given) &&
                  shape_equals(given, is_sparse ? shape_remove(result->shape, 0) : result->shape),
              "tensors of fixed shapes, or ids and their rows, and results of those types");
}

static void exchange_rule(Op *op) {
    const bool is_weighted = expect_choice(op, "blend", blend_names) == BLEND_WEIGHTED_MEAN;
    Value *const *operands = op->operands.items;
    const int count = op->results.count;
    op_expect(op,
              op->argument_count == count + is_weighted &&
                  (!is_weighted || dim_is(value_count(operands[count]), 1)),
              "an operand for each result, and then any weight, of one element");
    int pairs = 0;
    for (int k = 0; k < count; k++) {
        const bool is_sparse = exchange_gives_ids(op, k);
        if (is_sparse) {
            expect_portion(op, k++, true);
            expect_portion(op, k, true);
            op_expect(op,
                      operands[k - 1]->element == ELEMENT_I64 && operands[k - 1]->shape.rank == 1 &&
                          operands[k - 1]->shape.dims[0] == operands[k]->shape.dims[0] &&
                          pairs < op->symbols.count &&
                          op->symbols.items[pairs++] == op->results.items[k]->shape.dims[0],
                      "a vector of i64 ids with a row for each, and a symbol for their number");
        } else {
            expect_portion(op, k, false);
        }
    }
    op_expect(op, pairs == op->symbols.count, "a symbol only for each sparse tensor");
}

const OpDefinition op_exchange = {
    "exchange",    ANY_COUNT, ANY_COUNT, 0, OP_HAS_EFFECT | OP_READS_STATE | OP_DECLARES_RESULT,
    exchange_rule, NULL};

/* `rows` is NULL for a dense tensor. */
static Value *add_portion(Op *op, Value *value, const Dim *rows) {
    Shape shape = value->shape;
    shape.dims[0] = rows ? rows : shape.dims[0];
    op_add_argument(op, value);
    Value *result = op_add_result(op, value->element, shape);
    result->name = value->name;
    return result;
}

Op *ir_exchange(Blend blend, Portions portions) {
    if (portions.count == 0) {
        return NULL;
    }
    Module *module = portions.items[0].values->module;
    Op *op = op_create(module, &op_exchange);
    op->origin = NULL;
    op_set_string(op, "blend", blend_names[blend.kind]);
    EACH(k, portions) {
        Portion *portion = &portions.items[k];
        const Dim *rows = portion->ids ? dim_symbol(module, "d", 0, MAX_EXTENT) : NULL;
        if (rows) {
            PUSH(module->context, &op->symbols, rows);
            portion->ids = add_portion(op, portion->ids, rows);
        }
        portion->values = add_portion(op, portion->values, rows);
    }
    if (blend.kind == BLEND_WEIGHTED_MEAN) {
        op_add_argument(op, blend.weight);
    }
    op_finish(op);
    return op;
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
