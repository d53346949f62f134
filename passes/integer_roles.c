/* Recognises the ops that have integer forms. */
#include "passes/integer_roles.h"

#include <math.h>

/* So many products, and a bias of up to 2^30, cannot overflow 32 bits. */
enum { MOST_DEPTH = 32768 };

static bool is_layer(const Op *op) {
    if ((op->definition != &op_conv && op->definition != &op_matmul) ||
        op_find_attribute(op, KEPT_IN_FLOATS)) {
        return false;
    }
    const Value *weights = op->operands.items[1];
    if (!value_data(weights) || dim_is(value_count(weights), 0)) {
        return false;
    }
    const int64_t first = weights->shape.dims[0]->constant;
    return op->definition == &op_conv ? value_count(weights)->constant / first <= MOST_DEPTH
                                      : weights->shape.rank == 2 && first <= MOST_DEPTH;
}

static double first_real(const Value *constant) {
    return element_read(ELEMENT_F32, value_data(constant), 0).real;
}

/* The place of the operand that is not constant, for an elementwise op of two. */
static int varying_place(const Op *op) {
    return value_data(op->operands.items[0]) ? 1 : 0;
}

const Value *role_constant(const Op *op) {
    return op->operands.items[1 - varying_place(op)];
}

/* Whether `op` divides a sum over adjacent axes by the number of its items. */
static bool is_mean(const Op *op) {
    const Op *sum = value_defined_by(op->operands.items[0], &op_reduce);
    if (!sum || sum->function != FUNCTION_ADD || op_result(sum)->uses != 1 ||
        op_reduced_axes(sum) == 0 || !value_same_type(op_result(sum), op_result(op))) {
        return false;
    }
    const unsigned axes = op_reduced_axes(sum);
    const int first = __builtin_ctz(axes);
    const int end = first + __builtin_popcount(axes);
    const Dim *count =
        shape_count(op->module, shape_part(sum->operands.items[0]->shape, first, end));
    const Value *divisor = op->operands.items[1];
    if (axes >> end != 0 || !dim_is(value_count(divisor), 1) || value_is_weight(divisor)) {
        return false;
    }
    return value_data(divisor)
               ? dim_is_constant(count) && first_real(divisor) == (double)count->constant
               : value_defined_by(divisor, &op_extents) &&
                     op_dim_list(divisor->op, "values", 1)[0] == count;
}

static Role elementwise_role(const Op *op) {
    if (op->operands.count != 2) {
        return ROLE_NONE;
    }
    if (op->function == FUNCTION_DIVIDE) {
        return is_mean(op) ? ROLE_AVERAGE : ROLE_NONE;
    }
    const Value *source = op->operands.items[varying_place(op)];
    const Value *other = role_constant(op);
    if (!value_same_type(source, op_result(op)) || value_data(source)) {
        return ROLE_NONE;
    }
    if (!value_data(other)) {
        return op->function == FUNCTION_ADD && value_same_type(source, other) ? ROLE_SUM
                                                                              : ROLE_NONE;
    }
    if (op->function == FUNCTION_ADD) {
        const Shape shape = other->shape;
        const bool is_by_channel =
            shape.rank == 0 || value_count(other) == shape.dims[shape.rank - 1];
        return is_by_channel && source->op && source->uses == 1 && source->op->block == op->block &&
                       is_layer(source->op)
                   ? ROLE_BIAS
                   : ROLE_NONE;
    }
    if (!dim_is(value_count(other), 1) || !isfinite(first_real(other))) {
        return ROLE_NONE;
    }
    if (op->function == FUNCTION_MIN || op->function == FUNCTION_MAX) {
        return ROLE_CLAMP;
    }
    return op->function == FUNCTION_MULTIPLY && !value_is_weight(other) && first_real(other) > 0
               ? ROLE_SCALING
               : ROLE_NONE;
}

/* Whether every real in the nest is a load, a zero, or a choice between such. */
static bool only_copies(const Nest *nest) {
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        const bool chooses = node->kind == EXPR_APPLY && node->function == FUNCTION_SELECT;
        if (element_is_float(node->element)) {
            if (node->kind != EXPR_LOAD && !chooses && node != expr_like(node, 0)) {
                return false;
            }
            continue;
        }
        EACH(i, *node) {
            if (element_is_float(node->operands[i]->element)) {
                return false;
            }
        }
    }
    return true;
}

static bool is_copy(const Op *op) {
    EACH(k, op->nests) {
        if (op->definition != &op_loop || !only_copies(&op->nests.items[k])) {
            return false;
        }
    }
    const bool copies = op->definition == &op_loop || op->definition == &op_transpose ||
                        op->definition->traits & (OP_IS_VIEW | OP_MOVES_DATA) ||
                        op->definition == &op_pool ||
                        (op->definition == &op_reduce && op->function == FUNCTION_MAX);
    return copies && role_sources(op).count > 0;
}

Role op_role(const Op *op) {
    if (!op || op->results.count != 1 || op_result(op)->element != ELEMENT_F32) {
        return ROLE_NONE;
    }
    if (op->definition == &op_elementwise) {
        return elementwise_role(op);
    }
    if (op->definition == &op_pool && op_find_attribute(op, "counted_margins")) {
        return ROLE_AVERAGE;
    }
    return is_layer(op) ? ROLE_LAYER : is_copy(op) ? ROLE_COPY : ROLE_NONE;
}

bool role_continues_layer(Role role) {
    return role == ROLE_BIAS || role == ROLE_CLAMP || role == ROLE_SCALING || role == ROLE_COPY;
}

Values role_sources(const Op *op) {
    const bool is_elementwise = op->definition == &op_elementwise;
    if (is_elementwise && op->function == FUNCTION_DIVIDE) {
        return role_sources(op->operands.items[0]->op);
    }
    Values sources = {0};
    EACH(k, op->operands) {
        Value *operand = op->operands.items[k];
        const bool is_parameter =
            is_elementwise ? value_data(operand) != NULL : k > 0 && is_layer(op);
        if (operand->element == ELEMENT_F32 && !is_parameter) {
            PUSH(op->module->context, &sources, operand);
        }
    }
    return sources;
}

Op *layer_before(const Value *value) {
    for (Role role = op_role(value->op); role != ROLE_LAYER; role = op_role(value->op)) {
        const Values sources = role_continues_layer(role) ? role_sources(value->op) : (Values){0};
        if (sources.count != 1) {
            return NULL;
        }
        value = sources.items[0];
    }
    return value->op;
}

typedef struct Copy {
    Map levels; /* by source */
    const Expr *zero;
} Copy;

static const Expr *copied_level(const Expr *real, const Copy *copy) {
    if (real->kind == EXPR_APPLY) {
        return expr_select(real->operands[0], copied_level(real->operands[1], copy),
                           copied_level(real->operands[2], copy));
    }
    if (real->kind != EXPR_LOAD) {
        return copy->zero;
    }
    const Expr *predicate = expr_predicate(real);
    const Expr *level =
        expr_load_if(predicate, map_get_pointer(&copy->levels, real->value), expr_index(real));
    return predicate ? expr_select(predicate, level, copy->zero) : level;
}

Value *copy_levels(const Op *op, Values levels, Value *zero) {
    const Values sources = role_sources(op);
    const Expr *zero_level = expr_load(zero, (Index){0});
    Copy copy = {{.context = op->module->context}, zero_level};
    EACH(k, sources) {
        map_put_pointer(&copy.levels, sources.items[k], levels.items[k]);
    }
    Op *moved = op_create_like(op);
    for (int k = 0; k < op->argument_count; k++) {
        Value *level = map_get_pointer(&copy.levels, op->operands.items[k]);
        op_add_argument(moved, level ? level : op->operands.items[k]);
    }
    op_add_result(moved, ELEMENT_I8, op_result(op)->shape);
    EACH(k, op->nests) {
        Nest nest = op->nests.items[k];
        nest.value = copied_level(nest.value, &copy);
        op_add_nest(moved, nest);
    }
    return op_finish(moved);
}
