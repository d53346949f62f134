/* Building, interning and simplifying scalar expressions. */
#include "ir/ir.h"

#include <assert.h>
#include <string.h>

enum { KEY_EXPR = 3 };

/* Constants beyond this stay out of dimensions, whose arithmetic must not overflow. */
#define LARGEST_DIM_CONSTANT (INT64_C(1) << 40)

static const Expr *intern(Expr fields) {
    Module *module = fields.module;
    int64_t key[MAX_RANK + 8] = {KEY_EXPR,
                                 fields.kind,
                                 fields.element,
                                 fields.function,
                                 fields.constant.integer,
                                 (intptr_t)fields.dim,
                                 (intptr_t)fields.value};
    size_t length = 7;
    fields.indices = fields.dim ? fields.dim->indices : 0;
    fields.has_self = fields.kind == EXPR_SELF;
    fields.has_reduce = fields.kind == EXPR_REDUCE;
    EACH(k, fields) {
        key[length++] = (intptr_t)fields.operands[k];
        fields.indices |= fields.operands[k]->indices;
        fields.has_self |= fields.operands[k]->has_self;
        fields.has_reduce |= fields.operands[k]->has_reduce;
    }
    Expr *expr = map_get_bytes(&module->interned, key, length * sizeof key[0]);
    if (!expr) {
        expr = COPY_ARRAY(module->context, Expr, &fields, 1);
        map_put_bytes(&module->interned, key, length * sizeof key[0], expr);
    }
    return expr;
}

const Expr *expr_constant(Module *module, Element element, Scalar constant) {
    const Element wide = element_is_float(element) ? ELEMENT_F64 : ELEMENT_I64;
    Expr fields = {.module = module, .kind = EXPR_CONSTANT, .element = element};
    function_evaluate(FUNCTION_CAST, wide, element, 1, (const Scalar *[]){&constant},
                      &fields.constant);
    return intern(fields);
}

const Expr *expr_number(Module *module, Element element, double number) {
    return expr_cast(expr_constant(module, ELEMENT_F64, (Scalar){.real = number}), element);
}

const Expr *expr_integer(Module *module, int64_t integer) {
    return expr_constant(module, ELEMENT_I64, (Scalar){.integer = integer});
}

const Expr *expr_like(const Expr *model, double number) {
    return expr_number(model->module, model->element, number);
}

const Expr *expr_dim(const Dim *dim) {
    if (dim_is_constant(dim)) {
        return expr_integer(dim->module, dim->constant);
    }
    return intern(
        (Expr){.module = dim->module, .kind = EXPR_DIM, .element = ELEMENT_I64, .dim = dim});
}

const Dim *expr_as_dim(const Expr *expr) {
    return expr->element == ELEMENT_I64 ? expr_known_dim(expr) : NULL;
}

const Dim *expr_known_dim(const Expr *expr) {
    if (expr->kind == EXPR_APPLY && expr->function == FUNCTION_CAST &&
        expr->element == ELEMENT_I32) {
        expr = expr->operands[0];
    }
    if (expr->kind == EXPR_CONSTANT && !element_is_float(expr->element) &&
        expr->constant.integer >= -LARGEST_DIM_CONSTANT &&
        expr->constant.integer <= LARGEST_DIM_CONSTANT) {
        return dim_constant(expr->module, expr->constant.integer);
    }
    return expr->kind == EXPR_DIM ? expr->dim : NULL;
}

static Expr access(Module *module, ExprKind kind, Element element, int rank, Index index) {
    Expr fields = {.module = module, .kind = kind, .element = element, .count = rank};
    for (int axis = 0; axis < rank; axis++) {
        if (!index.at[axis] || element_is_float(index.at[axis]->element)) {
            module_fail(module, "a tensor of rank %d needs an integer index for axis %d", rank,
                        axis);
        }
        fields.operands[axis] = expr_cast(index.at[axis], ELEMENT_I64);
    }
    return fields;
}

/* The element that a load reads, if that is known now and may appear in the sources. */
static const Expr *known_element(const Expr *load) {
    const Value *value = load->value;
    const void *data = value_is_weight(value) ? NULL : value_data(value);
    if ((!data && !value->known) || !shape_is_fixed(value->shape)) {
        return NULL;
    }
    const int64_t count = value_count(value)->constant;
    const Expr *flat = index_flatten(load->module, expr_index(load), value->shape);
    const int64_t offset = count == 1                    ? 0
                           : flat->kind == EXPR_CONSTANT ? flat->constant.integer
                                                         : -1;
    if (offset < 0 || offset >= count) {
        return NULL;
    }
    if (data) {
        return expr_constant(load->module, value->element,
                             element_read(value->element, data, offset));
    }
    return value->known[offset] ? expr_cast(expr_dim(value->known[offset]), value->element) : NULL;
}

const Expr *expr_load_if(const Expr *predicate, Value *value, Index index) {
    Module *module = value->module;
    if (value->is_array || (predicate && predicate->element != ELEMENT_BOOL)) {
        module_fail(module, "a load needs a tensor, and a bool for any predicate");
    }
    const Expr *zero = expr_number(module, value->element, 0);
    if (predicate && predicate->kind == EXPR_CONSTANT) {
        return predicate->constant.integer ? expr_load_if(NULL, value, index) : zero;
    }
    Expr fields = access(module, EXPR_LOAD, value->element, value->shape.rank, index);
    fields.value = value;
    const Expr *known = known_element(&fields);
    if (known) {
        return predicate ? expr_select(predicate, known, zero) : known;
    }
    if (predicate) {
        fields.operands[fields.count++] = predicate;
    }
    return intern(fields);
}

const Expr *expr_load(Value *value, Index index) {
    return expr_load_if(NULL, value, index);
}

const Expr *expr_load_broadcast(Value *value, Index index) {
    for (int axis = 0; axis < value->shape.rank; axis++) {
        if (dim_is(value->shape.dims[axis], 1)) {
            index.at[axis] = expr_integer(value->module, 0);
        }
    }
    return expr_load(value, index);
}

const Expr *expr_predicate(const Expr *load) {
    return load->kind == EXPR_LOAD && load->count > load->value->shape.rank
               ? load->operands[load->count - 1]
               : NULL;
}

Index expr_index(const Expr *load) {
    Index index = {0};
    for (int axis = 0; axis < load->count - (expr_predicate(load) != NULL); axis++) {
        index.at[axis] = load->operands[axis];
    }
    return index;
}

const Expr *expr_self(Module *module, Element element, int rank, Index index) {
    return intern(access(module, EXPR_SELF, element, rank, index));
}

static bool is_number(const Expr *expr, int number) {
    return expr->kind == EXPR_CONSTANT &&
           (element_is_float(expr->element) ? expr->constant.real == number
                                            : expr->constant.integer == number);
}

static const Expr *truth(Module *module, bool is_true, bool is_false) {
    return is_true || is_false ? expr_number(module, ELEMENT_BOOL, is_true) : NULL;
}

/* The i64 or bool result for two dimensions, or NULL if it is not a dimension. */
static const Expr *apply_to_dims(Function function, const Dim *left, const Dim *right) {
    Module *module = left->module;
    switch (function) {
    case FUNCTION_NEGATE:
        return expr_dim(dim_times(left, -1));
    case FUNCTION_ADD:
        return expr_dim(dim_add(left, right));
    case FUNCTION_SUBTRACT:
        return expr_dim(dim_subtract(left, right));
    case FUNCTION_MULTIPLY:
        return expr_dim(dim_multiply(left, right));
    case FUNCTION_DIVIDE:
        return left->least >= 0 && right->least >= 0 ? expr_dim(dim_floor_divide(left, right))
                                                     : NULL;
    case FUNCTION_FLOOR_DIVIDE:
        return expr_dim(dim_floor_divide(left, right));
    case FUNCTION_MODULO:
        return dim_is(right, 0) ? NULL : expr_dim(dim_modulo(left, right));
    case FUNCTION_MIN:
        return expr_dim(dim_min(left, right));
    case FUNCTION_MAX:
        return expr_dim(dim_max(left, right));
    case FUNCTION_LESS:
        return truth(module, dim_at_most(dim_plus(left, 1), right), dim_at_most(right, left));
    case FUNCTION_LESS_EQUAL:
        return truth(module, dim_at_most(left, right), dim_at_most(dim_plus(right, 1), left));
    case FUNCTION_EQUAL:
    case FUNCTION_NOT_EQUAL: {
        const bool differ = left->most < right->least || right->most < left->least;
        return function == FUNCTION_EQUAL ? truth(module, left == right, differ)
                                          : truth(module, differ, left == right);
    }
    default:
        return NULL;
    }
}

/* The operand that a binary function leaves as it is, or NULL. */
static const Expr *unchanged_operand(Function function, const Expr *left, const Expr *right) {
    const bool is_bool = left->element == ELEMENT_BOOL;
    switch (function) {
    case FUNCTION_ADD:
    case FUNCTION_OR:
        return is_number(left, 0) ? right : is_number(right, 0) ? left : NULL;
    case FUNCTION_SUBTRACT:
        return is_number(right, 0) ? left : NULL;
    case FUNCTION_MULTIPLY:
        return is_number(left, 1) ? right : is_number(right, 1) ? left : NULL;
    case FUNCTION_DIVIDE:
        return is_number(right, 1) ? left : NULL;
    case FUNCTION_AND:
        if (is_number(left, 0) || (is_bool && is_number(right, 1))) {
            return left;
        }
        return is_number(right, 0) || (is_bool && is_number(left, 1)) ? right : NULL;
    default:
        return NULL;
    }
}

static const Expr *simplify(const Expr *expr) {
    const Expr *left = expr->operands[0];
    const Expr *right = expr->operands[expr->count - 1];
    if (expr->function == FUNCTION_SELECT) {
        return left->kind == EXPR_CONSTANT  ? expr->operands[left->constant.integer ? 1 : 2]
               : expr->operands[1] == right ? right
                                            : NULL;
    }
    if (left->kind == EXPR_CONSTANT && right->kind == EXPR_CONSTANT) {
        Scalar result;
        function_evaluate(expr->function, right->element, expr->element, 1,
                          (const Scalar *[]){&left->constant, &right->constant}, &result);
        return expr_constant(expr->module, expr->element, result);
    }
    const Dim *left_dim = expr_known_dim(left);
    const Dim *right_dim = expr_known_dim(right);
    if (expr->function == FUNCTION_CAST) {
        return left_dim && expr->element == ELEMENT_I64 ? expr_dim(left_dim) : NULL;
    }
    const Expr *result =
        left_dim && right_dim ? apply_to_dims(expr->function, left_dim, right_dim) : NULL;
    return result ? expr_cast(result, expr->element)
                  : unchanged_operand(expr->function, left, right);
}

static const Expr *apply(Function function, Element element, const Expr *const *operands) {
    Expr fields = {.module = operands[0]->module,
                   .kind = EXPR_APPLY,
                   .element = element,
                   .function = function,
                   .count = function_table[function].arity};
    memcpy((void *)fields.operands, (const void *)operands,
           (size_t)fields.count * sizeof(const Expr *));
    const Expr *simpler = simplify(&fields);
    return simpler ? simpler : intern(fields);
}

const Expr *expr_apply(Function function, const Expr *const *operands) {
    assert(function != FUNCTION_CAST);
    assert(function_table[function].arity <= 3);
    Element elements[3];
    for (int k = 0; k < function_table[function].arity; k++) {
        elements[k] = operands[k]->element;
    }
    return apply(function, function_result(operands[0]->module->context, function, elements),
                 operands);
}

const Expr *expr_unary(Function function, const Expr *operand) {
    assert(function_table[function].arity == 1);
    assert(function_table[function].arity == 1);
    return expr_apply(function, (const Expr *[3]){operand});
}

const Expr *expr_binary(Function function, const Expr *left, const Expr *right) {
    assert(function_table[function].arity == 2);
    assert(function_table[function].arity == 2);
    return expr_apply(function, (const Expr *[3]){left, right});
}

const Expr *expr_select(const Expr *condition, const Expr *if_true, const Expr *if_false) {
    return expr_apply(FUNCTION_SELECT, (const Expr *[]){condition, if_true, if_false});
}

const Expr *expr_cast(const Expr *operand, Element element) {
    return operand->element == element ? operand : apply(FUNCTION_CAST, element, &operand);
}

const Expr *expr_plus(const Expr *expr, double addend) {
    return expr_add(expr, expr_like(expr, addend));
}

const Expr *expr_times(const Expr *expr, double factor) {
    return expr_multiply(expr, expr_like(expr, factor));
}

const Expr *expr_within(const Expr *position, const Dim *extent) {
    position = expr_cast(position, ELEMENT_I64);
    return expr_and(expr_less_equal(expr_like(position, 0), position),
                    expr_less(position, expr_dim(extent)));
}

const Expr *expr_clamp_index(const Expr *position, const Dim *extent) {
    position = expr_cast(position, ELEMENT_I64);
    return expr_min(expr_max(position, expr_like(position, 0)), expr_dim(dim_plus(extent, -1)));
}

const Expr *expr_counter(const Dim *extent) {
    assert(extent->indices == 0);
    return dim_is(extent, 1) ? expr_integer(extent->module, 0)
                             : expr_dim(dim_counter(extent->module, extent));
}

const Expr *expr_open_counter(Module *module) {
    return expr_dim(dim_counter(module, NULL));
}

const Expr *expr_reduce(Function function, const Expr *counter, const Expr *body) {
    if (counter->kind == EXPR_CONSTANT) {
        return body;
    }
    return expr_reduce_between(function, counter, expr_like(counter, 0),
                               expr_dim(dim_as_atom(counter->dim)->extent), body);
}

const Expr *expr_reduce_between(Function function, const Expr *counter, const Expr *begin,
                                const Expr *end, const Expr *body) {
    Module *module = body->module;
    const Atom *atom = counter->kind == EXPR_DIM ? dim_as_atom(counter->dim) : NULL;
    if (!atom || atom->kind != ATOM_COUNTER || !function_reduces(function)) {
        module_fail(module, "a reduction needs a counter and an associative function");
    }
    function_result(module->context, function, (const Element[]){body->element, body->element});
    return intern(
        (Expr){.module = module,
               .kind = EXPR_REDUCE,
               .element = body->element,
               .function = function,
               .dim = counter->dim,
               .count = 3,
               .operands = {expr_cast(begin, ELEMENT_I64), expr_cast(end, ELEMENT_I64), body}});
}
