/* Recovers the rows of a sparse gradient, and adds up those of equal ids. */
#include "frontend/sparse.h"

#include "frontend/state.h"

enum { MOST_STEPS = 1 << 16, MOST_DEPTH = 4096 };

typedef VECTOR(SparseRows) Terms;

/* A walk through shared operands, or down a long chain, gives up in the end. */
typedef struct Walk {
    int steps;
    int depth;
} Walk;

bool input_is_sparse(const Import *import, const char *slot, int index) {
    return input_variable(import, slot, index)->declaration->kind == SOURCE_SELECTED_ROWS;
}

static bool are_distinct(Value *ids) {
    const Value *storage = value_storage(ids);
    if (value_defined_by(storage, &op_exchange)) {
        return storage->shape.rank == 1 && op_defines(storage->op, storage->shape.dims[0]);
    }
    const Op *call = value_defined_by(storage, &op_call);
    return call && string_equals(op_string(call, "kernel"), "distinct_ids") &&
           storage == op_result(call);
}

/* Rows of one id are added in order, so the sum does not depend on threads. */
static SparseRows merge(Terms terms, const Dim *height) {
    Module *module = height->module;
    if (terms.count == 1 && are_distinct(terms.items[0].ids)) {
        return terms.items[0];
    }
    Values ids = {0};
    Values rows = {0};
    EACH(k, terms) {
        PUSH(module->context, &ids, ir_cast(terms.items[k].ids, ELEMENT_I64));
        PUSH(module->context, &rows, terms.items[k].rows);
    }
    Value *all = ir_concat(ids.items, ids.count, 0);
    Op *call = ir_call(module, "distinct_ids");
    op_add_argument(call, all);
    Value *distinct = op_add_result(call, ELEMENT_I64, all->shape);
    Value *places = op_add_result(call, ELEMENT_I64, all->shape);
    Value *found = op_add_result(call, ELEMENT_I64, (Shape){0});
    op_set_dim(call, "count", all->shape.dims[0]);
    op_set_dim(call, "limit", height);
    op_finish(call);
    const Dim *count = ir_bind(found, 0, MAX_EXTENT);
    return (SparseRows){ir_subview(distinct, dim_constant(module, 0), SHAPE(count)),
                        ir_scatter_rows(places, ir_concat(rows.items, rows.count, 0), count)};
}

/* The one number that each element of `value` is, with rank 0; or NULL. */
static Value *as_number(Value *value) {
    const Op *broadcast = value_defined_by(value_before_reshapes(value), &op_broadcast);
    value = broadcast ? broadcast->operands.items[0] : value;
    return dim_is(value_count(value), 1) ? ir_reshape(value, (Shape){0}) : NULL;
}

static bool add_terms(Walk *walk, Terms *terms, Value *dense);

/* An elementwise op on one sparse operand and numbers. */
static bool add_function(Walk *walk, Terms *terms, const Op *op) {
    const Value *result = op_result(op);
    Value *operands[3] = {0};
    Value *source = NULL;
    SparseRows merged = {0};
    EACH(k, op->operands) {
        Value *operand = op->operands.items[k];
        operands[k] = as_number(operand);
        if (operands[k]) {
            continue;
        }
        if (!source) {
            Terms inner = {0};
            if (!shape_equals(operand->shape, result->shape) || !add_terms(walk, &inner, operand)) {
                return false;
            }
            source = operand;
            merged = merge(inner, result->shape.dims[0]);
        }
        operands[k] = merged.rows;
        if (operand != source) {
            return false;
        }
    }
    if (source) {
        merged.rows = op->function == FUNCTION_CAST ? ir_cast(merged.rows, result->element)
                                                    : ir_apply(op->function, operands);
        PUSH(op->module->context, terms, merged);
    }
    return source != NULL;
}

static bool add_terms_of(Walk *walk, Terms *terms, const Op *op) {
    if (op->definition == &op_scatter_rows) {
        PUSH(op->module->context, terms,
             (SparseRows){op->operands.items[0], op->operands.items[1]});
        return true;
    }
    if (op->definition != &op_elementwise) {
        return false;
    }
    const Value *sum = op_result(op);
    if (op->function == FUNCTION_ADD && value_same_type(op->operands.items[0], sum) &&
        value_same_type(op->operands.items[1], sum)) {
        return add_terms(walk, terms, op->operands.items[0]) &&
               add_terms(walk, terms, op->operands.items[1]);
    }
    return add_function(walk, terms, op);
}

static bool add_terms(Walk *walk, Terms *terms, Value *dense) {
    const Value *source = value_before_reshapes(dense);
    if (!source->op || !shape_equals(source->shape, dense->shape) || ++walk->steps > MOST_STEPS ||
        walk->depth == MOST_DEPTH) {
        return false;
    }
    walk->depth++;
    const bool is_sparse = add_terms_of(walk, terms, source->op);
    walk->depth--;
    return is_sparse;
}

SparseRows sparse_rows(Value *dense) {
    Terms terms = {0};
    return dense->shape.rank > 0 && add_terms(&(Walk){0}, &terms, dense)
               ? merge(terms, dense->shape.dims[0])
               : (SparseRows){0};
}
