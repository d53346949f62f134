/* Conditionals, loops and tensor arrays. */
#include "ir/ops.h"

/* Expects `source` to fit `target`, whose extents are the same or symbols that the op defines. */
static void expect_flow(const Op *op, const Value *source, const Value *target) {
    bool fits = source->is_array == target->is_array && source->element == target->element &&
                source->shape.rank == target->shape.rank;
    for (int axis = 0; fits && axis < target->shape.rank; axis++) {
        fits = source->shape.dims[axis] == target->shape.dims[axis] ||
               op_defines(op, target->shape.dims[axis]);
    }
    if (!fits) {
        module_fail(op->module, "%s cannot pass %s for %s", op->definition->name,
                    value_type_string(source), value_type_string(target));
    }
}

static void expect_condition(const Op *op, const Value *value) {
    op_expect(op,
              !value->is_array && value->element == ELEMENT_BOOL && dim_is(value_count(value), 1),
              "a condition of one bool");
}

static Value *as_one(Value *value, Element element) {
    value = ir_cast(value, element);
    return dim_is(value_count(value), 1) ? value : ir_reshape(value, (Shape){0});
}

static const Dim *add_symbol(Op *op) {
    const Dim *symbol = dim_symbol(op->module, "d", 0, MAX_EXTENT);
    PUSH(op->module->context, &op->symbols, symbol);
    return symbol;
}

static void add_result_like(Op *op, const Value *model, Shape shape) {
    op_add_result(op, model->element, shape)->is_array = model->is_array;
}

static void if_rule(Op *op) {
    expect_condition(op, op->operands.items[0]);
    EACH(b, op->blocks) {
        const Block *block = op->blocks.items[b];
        op_expect(op, block->arguments.count == 0 && block->results.count == op->results.count,
                  "blocks without arguments that give each result");
        EACH(k, op->results) {
            expect_flow(op, block->results.items[k], op->results.items[k]);
        }
    }
}

const OpDefinition op_if = {"if", 1, ANY_COUNT, 2, OP_TAKES_ARRAYS | OP_READS_STATE, if_rule, NULL};

Op *ir_if(Value *condition, Block *if_true, Block *if_false) {
    Op *op = op_create(condition->module, &op_if);
    op_add_argument(op, as_one(condition, ELEMENT_BOOL));
    PUSH(op->module->context, &op->blocks, if_true);
    PUSH(op->module->context, &op->blocks, if_false);
    for (int k = 0; k < if_true->results.count && k < if_false->results.count; k++) {
        Shape shape = if_true->results.items[k]->shape;
        const Shape other = if_false->results.items[k]->shape;
        for (int axis = 0; axis < shape.rank && axis < other.rank; axis++) {
            shape.dims[axis] =
                shape.dims[axis] == other.dims[axis] ? other.dims[axis] : add_symbol(op);
        }
        add_result_like(op, if_true->results.items[k], shape);
    }
    op_finish(op);
    return op;
}

/* Its symbols hold the extents of the carried values, inside the body and after the loop. */
static void while_rule(Op *op) {
    const Block *body = op->blocks.items[0];
    const int count = op->results.count;
    op_expect(op,
              op->argument_count == count + 1 && body->arguments.count == count &&
                  body->results.count == count + 1,
              "a condition and each carried value, both before and after the body");
    expect_condition(op, op->operands.items[0]);
    expect_condition(op, body->results.items[0]);
    EACH(k, op->results) {
        op_expect(op, value_same_type(body->arguments.items[k], op->results.items[k]),
                  "results of the arguments' types");
        expect_flow(op, op->operands.items[k + 1], op->results.items[k]);
        expect_flow(op, body->results.items[k + 1], op->results.items[k]);
    }
}

const OpDefinition op_while = {
    "while", ANY_COUNT, ANY_COUNT, 1, OP_TAKES_ARRAYS | OP_READS_STATE, while_rule, NULL};

Op *ir_while(Value *condition, Values initial, Block *body) {
    Module *module = condition->module;
    Op *op = op_create(module, &op_while);
    op_add_argument(op, as_one(condition, ELEMENT_BOOL));
    PUSH(module->context, &op->blocks, body);
    if (body->results.count > 0) {
        Block *outer = module_enter(module, body);
        body->results.items[0] = as_one(body->results.items[0], ELEMENT_BOOL);
        module_enter(module, outer);
    }
    for (int k = 0; k < initial.count && k < body->arguments.count; k++) {
        const Value *argument = body->arguments.items[k];
        const Shape first = initial.items[k]->shape;
        op_add_argument(op, initial.items[k]);
        for (int axis = 0; axis < argument->shape.rank && axis < first.rank; axis++) {
            const Dim *dim = argument->shape.dims[axis];
            if (dim != first.dims[axis] && dim_as_atom(dim) && !op_defines(op, dim)) {
                PUSH(module->context, &op->symbols, dim);
            }
        }
        add_result_like(op, argument, argument->shape);
    }
    op_finish(op);
    return op;
}

enum { ARRAY = OP_TAKES_ARRAYS | OP_READS_STATE, READS_ITEMS = ARRAY | OP_DECLARES_RESULT };

static void array_create_rule(Op *op) {
    op_expect(op, op_result(op)->is_array, "an array as the result");
}

static void array_rule(Op *op) {
    op_expect(op, op->operands.items[0]->is_array, "an array first");
    for (int k = 1; k < op->argument_count; k++) {
        op_expect(op, !op->operands.items[k]->is_array, "one array only");
    }
    if (op->argument_count > 1) {
        const Value *index = op->operands.items[1];
        op_expect(op, index->element == ELEMENT_I64 && dim_is(value_count(index), 1),
                  "an index of one i64");
    }
    EACH(k, op->results) {
        op_expect(op, !op->results.items[k]->is_array, "a tensor as the result");
    }
}

static void array_length_rule(Op *op) {
    array_rule(op);
    op_infer_result(op, ELEMENT_I64, (Shape){0});
}

static void array_join_rule(Op *op) {
    array_rule(op);
    const int64_t axis = op_integer(op, "axis");
    op_expect(op, axis >= 0 && axis < op_result(op)->shape.rank, "an axis of the result");
    op_integer(op, "stack");
}

const OpDefinition op_array_create = {"array_create",    0,   1, 0, READS_ITEMS,
                                      array_create_rule, NULL};
const OpDefinition op_array_write = {"array_write",         3,          0,   0,
                                     ARRAY | OP_HAS_EFFECT, array_rule, NULL};
const OpDefinition op_array_truncate = {"array_truncate",      2,          0,   0,
                                        ARRAY | OP_HAS_EFFECT, array_rule, NULL};
const OpDefinition op_array_read = {"array_read", 2, 1, 0, READS_ITEMS, array_rule, NULL};
const OpDefinition op_array_take = {"array_take", 2,   1, 0, READS_ITEMS | OP_HAS_EFFECT,
                                    array_rule,   NULL};
const OpDefinition op_array_length = {"array_length", 1, 1, 0, ARRAY, array_length_rule, NULL};
const OpDefinition op_array_join = {"array_join", 1, 1, 0, READS_ITEMS, array_join_rule, NULL};

Value *ir_array_create(Module *module) {
    Op *op = op_create(module, &op_array_create);
    op_add_result(op, ELEMENT_BOOL, (Shape){0})->is_array = true;
    return op_finish(op);
}

Value *ir_array_resume(Module *module) {
    Value *array = ir_array_create(module);
    op_set_integer(array->op, "resume", 1);
    return array;
}

static Op *start_array_op(const OpDefinition *definition, Value *array, Value *index) {
    Op *op = op_create(array->module, definition);
    op_add_argument(op, array);
    if (index) {
        op_add_argument(op, as_one(index, ELEMENT_I64));
    }
    return op;
}

static Value *finish_reading(Op *op, Element element, Shape shape) {
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = shape.dims[axis] ? shape.dims[axis] : add_symbol(op);
    }
    op_add_result(op, element, shape);
    return op_finish(op);
}

void ir_array_write(Value *array, Value *index, Value *item) {
    Op *op = start_array_op(&op_array_write, array, index);
    op_add_argument(op, item);
    op_finish(op);
}

void ir_array_truncate(Value *array, Value *length) {
    op_finish(start_array_op(&op_array_truncate, array, length));
}

Value *ir_array_length(Value *array) {
    return op_finish(start_array_op(&op_array_length, array, NULL));
}

Value *ir_array_read(Value *array, Value *index, Element element, Shape shape) {
    return finish_reading(start_array_op(&op_array_read, array, index), element, shape);
}

Value *ir_array_take(Value *array, Value *index, Element element, Shape shape) {
    return finish_reading(start_array_op(&op_array_take, array, index), element, shape);
}

Value *ir_array_join(Value *array, int axis, bool stack, Element element, Shape shape) {
    Op *op = start_array_op(&op_array_join, array, NULL);
    op_set_integer(op, "axis", axis);
    op_set_integer(op, "stack", stack);
    return finish_reading(op, element, shape);
}
