/* Appends a map to a kernel's epilogue. The call moves down to where the map was, as the map's
 * other operands may be computed in between. */
#include "passes/fuse.h"

#include <math.h>

/* The second is the cost of a bias and a clamp. */
enum { FEWEST_COLUMNS = 8, COST_IN_REGISTERS = 5 };

static bool is_read_in_step(const Op *map, const Value *operand) {
    const Nest *nest = &map->nests.items[0];
    const Expr *written = index_flatten(map->module, nest->index, op_result(map)->shape);
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        if (node->value == operand &&
            (expr_predicate(node) ||
             index_flatten(map->module, expr_index(node), operand->shape) != written)) {
            return false;
        }
    }
    return value_count(operand) == value_count(op_result(map));
}

/* Of the operands that a kernel could hand over tile by tile, the one computed last. */
static Value *find_host(const Op *map) {
    Value *host = NULL;
    int latest = -1;
    EACH(k, map->operands) {
        Value *operand = map->operands.items[k];
        const Op *call = value_sole_producer(operand, map);
        if (!call || call->definition != &op_call || call->nests.count == 0 ||
            call->results.count != 1 || !is_read_in_step(map, operand)) {
            continue;
        }
        int position = map->block->ops.count - 1;
        while (position >= 0 && map->block->ops.items[position] != call) {
            position--;
        }
        host = position > latest ? operand : host;
        latest = position > latest ? position : latest;
    }
    return host;
}

typedef struct Joint {
    const Value *host;
    const Expr *computed; /* by the epilogue so far */
} Joint;

static const Expr *join(const Expr *expr, void *state) {
    const Joint *joint = state;
    return expr->kind == EXPR_LOAD && expr->value == joint->host ? joint->computed : expr;
}

/* A kernel's sums round in an order of their own, so a reciprocal's rounding adds nothing new. */
static const Expr *avoid_division(const Expr *expr, void *state) {
    (void)state;
    if (expr->kind != EXPR_APPLY || expr->function != FUNCTION_DIVIDE ||
        expr->element != ELEMENT_F32 || expr->operands[1]->kind != EXPR_CONSTANT) {
        return expr;
    }
    const double reciprocal = 1 / expr->operands[1]->constant.real;
    return isnormal((float)reciprocal) ? expr_times(expr->operands[0], reciprocal) : expr;
}

/* Whether some step could turn a difference in the last bit into a large one. */
static bool has_jumps(Exprs nodes) {
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        if (node->kind == EXPR_APPLY &&
            ((node->function >= FUNCTION_FLOOR && node->function <= FUNCTION_RINT) ||
             (node->function == FUNCTION_CAST && !element_is_float(node->element)))) {
            return true;
        }
    }
    return false;
}

Value *join_epilogue(const Op *loop) {
    const Expr *element = op_map_value(loop);
    Value *host =
        element && element->element == ELEMENT_F32 && !element->has_reduce ? find_host(loop) : NULL;
    if (!host) {
        return NULL;
    }
    const Op *call = value_before_reshapes(host)->op;
    const Shape shape = op_result(loop)->shape;
    Nest epilogue = call->nests.items[call->nests.count - 1];
    const Expr *offset = index_flatten(loop->module, epilogue.index, epilogue.extents);
    Joint joint = {host, epilogue.value};
    epilogue.value =
        expr_rewrite(expr_substitute(element, index_unflatten(offset, shape)), join, &joint);
    const Exprs nodes = nest_nodes(&epilogue);
    const FlatNest flat = flat_nest_of_epilogue(&epilogue);
    /* A loop of its own vectorises across rows, which a tile's function cannot. */
    const bool is_too_narrow =
        epilogue.extents.dims[1]->most < FEWEST_COLUMNS && nest_cost(&epilogue) > COST_IN_REGISTERS;
    if (nodes.count > MOST_FUSED_NODES || is_too_narrow || !flat_nest_is_regular(&flat)) {
        return NULL;
    }
    epilogue = has_jumps(nodes) ? epilogue : nest_rewrite(&epilogue, avoid_division, NULL);
    module_add_origin(loop->module, call);
    Op *joined = op_create_like(call);
    for (int k = 0; k < call->argument_count; k++) {
        op_add_argument(joined, call->operands.items[k]);
    }
    EACH(k, call->nests) {
        op_add_nest(joined, k == call->nests.count - 1 ? epilogue : call->nests.items[k]);
    }
    op_add_result(joined, ELEMENT_F32, op_result(call)->shape)->name = op_result(call)->name;
    return ir_reshape(op_finish(joined), shape);
}
