/* Constants, and the ops that turn dimensions into tensors and back. */
#include "ir/ops.h"

#include "kernels/cpu/arithmetic.h"

enum { MOST_BOUND_ELEMENTS = 4096 };

static void constant_rule(Op *op) {
    Value *result = op_result(op);
    op_expect(op, shape_is_fixed(result->shape), "a fixed shape");
    const int64_t count = value_count(result)->constant;
    if (result->known || !op->data || element_is_float(result->element) ||
        count > MOST_KNOWN_ELEMENTS) {
        return;
    }
    result->known = NEW_ARRAY(op->module->context, const Dim *, count);
    for (int64_t k = 0; k < count; k++) {
        result->known[k] = expr_known_dim(
            expr_constant(op->module, result->element, element_read(result->element, op->data, k)));
    }
}

const OpDefinition op_constant = {"constant", 0, 1, 0, OP_DECLARES_RESULT, constant_rule, NULL};

static Op *start_constant(Module *module, Element element, Shape shape, const void *data) {
    Op *op = op_create(module, &op_constant);
    op->data = data;
    op->origin = NULL;
    op_add_result(op, element, shape);
    return op;
}

Value *ir_constant(Module *module, Element element, Shape shape, const void *data) {
    return op_finish(start_constant(module, element, shape, data));
}

Value *ir_weight(Module *module, const char *name, Element element, Shape shape, const void *data) {
    Op *op = start_constant(module, element, shape, data);
    op_set_integer(op, "weight", 1);
    op_result(op)->name = name;
    return op_finish(op);
}

/* A constant whose elements are those of constant expressions. */
static Value *constant_of(Module *module, Element element, Shape shape, Exprs items) {
    void *data = context_allocate(module->context, (size_t)items.count, element_size(element));
    EACH(k, items) {
        element_write(element, data, k, expr_cast(items.items[k], element)->constant);
    }
    return ir_constant(module, element, shape, data);
}

Value *ir_scalar(Module *module, Element element, Scalar scalar) {
    const Expr *item = expr_constant(module, element, scalar);
    return constant_of(module, element, (Shape){0}, (Exprs){&item, 1, 1});
}

Value *ir_number(Module *module, Element element, double number) {
    return ir_scalar(module, element, expr_number(module, element, number)->constant);
}

Value *ir_like(const Value *model, double number) {
    return ir_number(model->module, model->element, number);
}

Value *ir_reals(Module *module, Element element, int count, const double *reals) {
    void *data = context_allocate(module->context, (size_t)count, element_size(element));
    for (int k = 0; k < count; k++) {
        Scalar item = {.real = reals[k]};
        function_evaluate(FUNCTION_CAST, ELEMENT_F64, element, 1, (const Scalar *[]){&item}, &item);
        element_write(element, data, k, item);
    }
    return ir_constant(module, element, SHAPE(dim_constant(module, count)), data);
}

Value *ir_integers(Module *module, Element element, int count, const int64_t *integers) {
    Exprs items = {0};
    for (int k = 0; k < count; k++) {
        PUSH(module->context, &items, expr_integer(module, integers[k]));
    }
    return constant_of(module, element, SHAPE(dim_constant(module, count)), items);
}

static void extents_rule(Op *op) {
    Value *result = op_result(op);
    op_expect(op,
              shape_is_fixed(result->shape) && value_count(result)->constant <= INT32_MAX &&
                  (result->element == ELEMENT_I32 || result->element == ELEMENT_I64),
              "an i32 or i64 result of fixed shape");
    const int count = (int)value_count(result)->constant;
    result->known =
        COPY_ARRAY(op->module->context, const Dim *, op_dim_list(op, "values", count), count);
}

static Value *lower_extents(const Op *op) {
    const Value *result = op_result(op);
    Op *loop = op_create(op->module, &op_loop);
    op_add_result(loop, result->element, result->shape);
    for (int64_t k = 0; k < value_count(result)->constant; k++) {
        op_add_nest(loop,
                    (Nest){.rank = result->shape.rank,
                           .index = index_unflatten(expr_integer(op->module, k), result->shape),
                           .value = expr_cast(expr_dim(result->known[k]), result->element)});
    }
    /* Finishing the loop would fold it back. */
    PUSH(op->module->context, &op->module->block->ops, loop);
    return op_result(loop);
}

const OpDefinition op_extents = {"extents",    0, 1, 0, OP_DECLARES_RESULT, extents_rule,
                                 lower_extents};

Value *ir_dims(Module *module, Element element, Shape shape, const Dim *const *dims) {
    const int count = (int)dim_fixed(shape_count(module, shape), "the length of a list of sizes");
    Exprs constants = {0};
    for (int k = 0; k < count && dim_is_constant(dims[k]); k++) {
        PUSH(module->context, &constants, expr_dim(dims[k]));
    }
    if (constants.count == count) {
        return constant_of(module, element, shape, constants);
    }
    Op *op = op_create(module, &op_extents);
    op_set_dims(op, "values", count, dims);
    op_add_result(op, element == ELEMENT_I32 ? ELEMENT_I32 : ELEMENT_I64, shape);
    return ir_cast(op_finish(op), element);
}

Value *ir_dim(Element element, const Dim *dim) {
    return ir_dims(dim->module, element, (Shape){0}, &dim);
}

/* Defines a symbol as one element of its operand, clamped to the symbol's range. */
static void bind_rule(Op *op) {
    const Value *operand = op->operands.items[0];
    const int64_t index = op_integer(op, "index");
    op_expect(op, !element_is_float(operand->element) && shape_is_fixed(operand->shape),
              "integers of fixed shape");
    op_expect(op, index >= 0 && index < value_count(operand)->constant, "an index within them");
    op_expect(op, op->symbols.count == 1, "one symbol");
}

const OpDefinition op_bind = {"bind", 1, 0, 0, 0, bind_rule, NULL};

static const Dim *clamp_known(const Dim *dim, int64_t least, int64_t most) {
    /* Sizes are taken to be within the widest bounds, lest each be wrapped in a min and a max. */
    if (least > -MAX_EXTENT || dim_is_constant(dim)) {
        dim = dim_max(dim, dim_constant(dim->module, least));
    }
    if (most < MAX_EXTENT || dim_is_constant(dim)) {
        dim = dim_min(dim, dim_constant(dim->module, most));
    }
    return dim;
}

static const Dim *earlier_binding(const Value *tensor, int64_t index, int64_t least, int64_t most) {
    const Block *block = tensor->module->block;
    for (int k = block->ops.count - 1; k >= 0 && block->ops.items[k] != tensor->op; k--) {
        const Op *op = block->ops.items[k];
        if (op->definition == &op_bind && op->operands.items[0] == tensor &&
            op_integer(op, "index") == index && op->symbols.items[0]->least == least &&
            op->symbols.items[0]->most == most) {
            return op->symbols.items[0];
        }
    }
    return NULL;
}

static const Dim *within_size_limit(const Dim *size) {
    Module *module = size->module;
    if (module->size_limit == 0 || size->most < MAX_EXTENT) {
        return size;
    }
    const Dim *limit = dim_constant(module, pdrt_min(module->size_limit, MAX_EXTENT));
    ir_require_at_most(size, limit, "the data gives a size of {}, past the --max-size of {}");
    return dim_min(size, limit);
}

static const Dim *bind_element(Value *tensor, int64_t index, int64_t least, int64_t most) {
    Module *module = tensor->module;
    least = pdrt_max(least, -INT64_MAX);
    if (value_data(tensor)) {
        const int64_t integer = element_read(tensor->element, value_data(tensor), index).integer;
        return dim_constant(module, pdrt_min(pdrt_max(integer, least), most));
    }
    if (tensor->known && tensor->known[index]) {
        return clamp_known(tensor->known[index], least, most);
    }
    const Dim *symbol =
        least >= most ? dim_constant(module, most) : earlier_binding(tensor, index, least, most);
    if (!symbol) {
        symbol = dim_symbol(module, "d", least, most);
        Op *op = op_create(module, &op_bind);
        op_add_argument(op, tensor);
        op_set_integer(op, "index", index);
        PUSH(module->context, &op->symbols, symbol);
        op_finish(op);
    }
    return within_size_limit(symbol);
}

static Value *as_integers(Value *tensor) {
    return element_is_float(tensor->element) ? ir_cast(tensor, ELEMENT_I64) : tensor;
}

const Dim *ir_bind(Value *scalar, int64_t least, int64_t most) {
    if (!dim_is(value_count(scalar), 1)) {
        scalar = ir_reshape(scalar, (Shape){0});
    }
    return bind_element(as_integers(scalar), 0, least, most);
}

Dims ir_bind_all(Value *tensor) {
    const int64_t count = dim_fixed(value_count(tensor), "the length of a list of sizes");
    if (count > MOST_BOUND_ELEMENTS) {
        module_fail(tensor->module, "a list of sizes has more than %d items", MOST_BOUND_ELEMENTS);
    }
    tensor = as_integers(tensor);
    Dims dims = {0};
    for (int64_t k = 0; k < count; k++) {
        PUSH(tensor->module->context, &dims, bind_element(tensor, k, -MAX_EXTENT, MAX_EXTENT));
    }
    return dims;
}
