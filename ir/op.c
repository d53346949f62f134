/* Making, checking and reading a single op. */
#include "ir/fold.h"
#include "ir/ops.h"
#include "support/text.h"

#include <assert.h>

const OpDefinition *op_definition_find(const char *name) {
#define ADDRESS(name) &op_##name,
    static const OpDefinition *const table[] = {CORE_OPS(ADDRESS)};
#undef ADDRESS
    for (size_t k = 0; k < COUNT_OF(table); k++) {
        if (string_equals(table[k]->name, name)) {
            return table[k];
        }
    }
    return NULL;
}

Op *op_create(Module *module, const OpDefinition *definition) {
    Op *op = NEW(module->context, Op);
    *op = (Op){.module = module, .definition = definition, .origin = module->origin};
    return op;
}

void op_add_argument(Op *op, Value *value) {
    assert(value && op->argument_count == op->operands.count);
    PUSH(op->module->context, &op->operands, value);
    op->argument_count++;
}

Value *op_add_result(Op *op, Element element, Shape shape) {
    Value *value = value_create(op->module, element, shape);
    value->op = op;
    PUSH(op->module->context, &op->results, value);
    return value;
}

void op_add_nest(Op *op, Nest nest) {
    for (int axis = 0; axis < nest.rank; axis++) {
        nest.index.at[axis] = expr_cast(nest.index.at[axis], ELEMENT_I64);
    }
    PUSH(op->module->context, &op->nests, nest);
    const Exprs nodes = nest_nodes(&nest);
    EACH(n, nodes) {
        Value *value = nodes.items[n]->value;
        for (int k = 0; value && k < op->operands.count; k++) {
            value = op->operands.items[k] == value ? NULL : value;
        }
        if (value) {
            PUSH(op->module->context, &op->operands, value);
        }
    }
}

const Attribute *op_find_attribute(const Op *op, const char *name) {
    EACH(k, op->attributes) {
        if (string_equals(op->attributes.items[k].name, name)) {
            return &op->attributes.items[k];
        }
    }
    return NULL;
}

static Attribute *set_attribute(Op *op, const char *name, AttributeKind kind) {
    Attribute *attribute = (Attribute *)op_find_attribute(op, name);
    if (!attribute) {
        PUSH(op->module->context, &op->attributes, (Attribute){0});
        attribute = &op->attributes.items[op->attributes.count - 1];
    }
    *attribute = (Attribute){.name = name, .kind = kind};
    return attribute;
}

void op_set_dims(Op *op, const char *name, int count, const Dim *const *dims) {
    Attribute *attribute = set_attribute(op, name, ATTRIBUTE_DIMS);
    attribute->is_list = true;
    attribute->dims =
        (Dims){COPY_ARRAY(op->module->context, const Dim *, dims, count), count, count};
}

void op_set_dim(Op *op, const char *name, const Dim *dim) {
    Attribute *attribute = set_attribute(op, name, ATTRIBUTE_DIMS);
    PUSH(op->module->context, &attribute->dims, dim);
}

void op_set_integer(Op *op, const char *name, int64_t integer) {
    op_set_dim(op, name, dim_constant(op->module, integer));
}

void op_set_integers(Op *op, const char *name, int count, const int64_t *integers) {
    Dims dims = {0};
    for (int k = 0; k < count; k++) {
        PUSH(op->module->context, &dims, dim_constant(op->module, integers[k]));
    }
    op_set_dims(op, name, count, dims.items);
}

void op_set_real(Op *op, const char *name, double real) {
    Attribute *attribute = set_attribute(op, name, ATTRIBUTE_REALS);
    PUSH(op->module->context, &attribute->reals, real);
}

void op_set_string(Op *op, const char *name, const char *string) {
    set_attribute(op, name, ATTRIBUTE_STRING)->string = string;
}

static const Attribute *attribute_of(const Op *op, const char *name, AttributeKind kind,
                                     int count) {
    static const char *const kinds[] = {"integer", "real", "string"};
    const Attribute *attribute = op_find_attribute(op, name);
    if (!attribute || attribute->kind != kind ||
        attribute->dims.count + attribute->reals.count + (kind == ATTRIBUTE_STRING) != count) {
        module_fail(op->module, "%s needs an attribute %s of %d %s%s", op->definition->name, name,
                    count, kinds[kind], count == 1 ? "" : "s");
    }
    return attribute;
}

const Dim *const *op_dim_list(const Op *op, const char *name, int count) {
    return attribute_of(op, name, ATTRIBUTE_DIMS, count)->dims.items;
}

const Dim *op_dim(const Op *op, const char *name) {
    return op_dim_list(op, name, 1)[0];
}

int64_t op_integer(const Op *op, const char *name) {
    return dim_fixed(op_dim(op, name), name);
}

double op_real(const Op *op, const char *name) {
    return attribute_of(op, name, ATTRIBUTE_REALS, 1)->reals.items[0];
}

const char *op_string(const Op *op, const char *name) {
    return attribute_of(op, name, ATTRIBUTE_STRING, 1)->string;
}

void op_expect(const Op *op, bool condition, const char *expectation) {
    if (condition) {
        return;
    }
    Text types = {.context = op->module->context};
    for (int k = 0; k < op->argument_count && k < 8; k++) {
        text_printf(&types, "%s%s", k > 0 ? ", " : " of ",
                    value_type_string(op->operands.items[k]));
    }
    const bool has_function = op->definition == &op_elementwise;
    module_fail(op->module, "%s%s: expected %s",
                has_function ? function_table[op->function].name : op->definition->name,
                text_string(&types), expectation);
}

void op_infer_result(Op *op, Element element, Shape shape) {
    if (op->results.count == 0) {
        op_add_result(op, element, shape);
    }
    const Value expected = {.module = op->module, .element = element, .shape = shape};
    if (!value_same_type(op_result(op), &expected)) {
        op_expect(op, false,
                  string_printf(op->module->context, "a result of %s, not %s",
                                value_type_string(&expected), value_type_string(op_result(op))));
    }
}

static void expect_count(const Op *op, int count, int expected, const char *things) {
    if (expected != ANY_COUNT && count != expected) {
        op_expect(op, false,
                  string_printf(op->module->context, "%d %s, not %d", expected, things, count));
    }
}

static void expect_tensors(const Op *op, Values values) {
    EACH(k, values) {
        op_expect(op, !values.items[k]->is_array, "tensors, not an array");
    }
}

void op_check(Op *op) {
    const OpDefinition *definition = op->definition;
    expect_count(op, op->argument_count, definition->operand_count, "operands");
    expect_count(op, op->blocks.count, definition->block_count, "blocks");
    op_expect(op, op->nests.count == 0 || definition == &op_loop || definition == &op_call,
              "no nests");
    if (!(definition->traits & OP_TAKES_ARRAYS)) {
        expect_tensors(op, op->operands);
        expect_tensors(op, op->results);
    }
    op_expect(op, op->results.count > 0 || !(definition->traits & OP_DECLARES_RESULT),
              "a result type");
    definition->shape_rule(op);
    expect_count(op, op->results.count, definition->result_count, "results");
    EACH(k, op->results) {
        const Value *result = op->results.items[k];
        for (int axis = 0; axis < result->shape.rank; axis++) {
            if (result->shape.dims[axis]->most < 0) {
                module_fail(op->module, "the result would have the negative shape %s",
                            shape_string(op->module, result->shape));
            }
        }
        dim_times(value_count(result), (int64_t)element_size(result->element));
    }
}

static bool is_operand_extent(const Op *op, const Dim *dim) {
    EACH(k, op->operands) {
        const Shape *shape = &op->operands.items[k]->shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (shape->dims[axis] == dim) {
                return true;
            }
        }
    }
    return false;
}

static void require_extents(const Op *op) {
    EACH(k, op->results) {
        const Shape *shape = &op->results.items[k]->shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            const Dim *dim = shape->dims[axis];
            if (dim->least < 0 && !is_operand_extent(op, dim)) {
                ir_require_at_most(dim_constant(op->module, 0), dim,
                                   "an extent of the result must be at least {}, but would be {}; "
                                   "an input may be too small");
            }
        }
    }
}

Value *op_finish(Op *op) {
    op_check(op);
    Value *folded = op_fold(op);
    if (folded) {
        return folded;
    }
    if (op->blocks.count == 0) {
        require_extents(op);
    }
    PUSH(op->module->context, &op->module->block->ops, op);
    return op->results.count > 0 ? op_result(op) : NULL;
}

bool op_defines(const Op *op, const Dim *dim) {
    EACH(k, op->symbols) {
        if (op->symbols.items[k] == dim) {
            return true;
        }
    }
    return false;
}

static void visit_dims(const Dim *const *dims, int count, SymbolVisitor *visit, void *state) {
    for (int k = 0; k < count; k++) {
        dim_visit_symbols(dims[k], visit, state);
    }
}

void op_visit_symbols(const Op *op, SymbolVisitor *visit, void *state) {
    EACH(k, op->operands) {
        const Shape *shape = &op->operands.items[k]->shape;
        visit_dims(shape->dims, shape->rank, visit, state);
    }
    EACH(k, op->results) {
        const Shape *shape = &op->results.items[k]->shape;
        visit_dims(shape->dims, shape->rank, visit, state);
    }
    EACH(k, op->attributes) {
        const Dims dims = op->attributes.items[k].dims;
        visit_dims(dims.items, dims.count, visit, state);
    }
    EACH(k, op->nests) {
        const Nest *nest = &op->nests.items[k];
        visit_dims(nest->extents.dims, nest->extents.rank, visit, state);
        const Exprs nodes = nest_nodes(nest);
        EACH(n, nodes) {
            visit_dims(&nodes.items[n]->dim, nodes.items[n]->dim != NULL, visit, state);
        }
    }
}
