/* Decides which operands of a loop are better computed on the spot, and puts them there. */
#include "ir/clone.h"
#include "passes/fuse.h"

#include <math.h>

/* How a loop reads one value, through whatever reshapes. */
typedef struct Reading {
    double evaluations;
    int loads;
    bool is_predicated;
} Reading;

typedef struct Survey {
    Map readings; /* by the value before its reshapes */
    Map seen;
    const Nest *nest;
} Survey;

/* `repeats` is how often the enclosing reduction runs its body, or 0 outside any. One with
 * computed bounds is taken to share out its items among the points. */
static void survey_expr(Survey *survey, const Expr *expr, double repeats) {
    if (!expr || map_get_pointer(&survey->seen, expr)) {
        return;
    }
    map_put_pointer(&survey->seen, expr, expr);
    const double own = repeats > 0 ? repeats : points_estimate(survey->nest->extents, expr);
    if (expr->kind == EXPR_LOAD) {
        const Value *source = value_before_reshapes(expr->value);
        Reading *reading = map_get_pointer(&survey->readings, source);
        if (!reading) {
            reading = NEW(survey->readings.context, Reading);
            map_put_pointer(&survey->readings, source, reading);
        }
        reading->evaluations += own;
        reading->loads++;
        reading->is_predicated |= expr_predicate(expr) != NULL;
    }
    EACH(k, *expr) {
        const bool is_body = expr->kind == EXPR_REDUCE && k == 2;
        const Dim *trips = is_body ? dim_as_atom(expr->dim)->extent : NULL;
        survey_expr(survey, expr->operands[k],
                    is_body ? own * (trips ? fmax(dim_estimate(trips), 1) : 1) : repeats);
    }
}

/* The map is borrowed. */
static Map survey_loop(const Op *loop) {
    Survey survey = {.readings = map_borrow(loop->module->context)};
    EACH(k, loop->nests) {
        survey.nest = &loop->nests.items[k];
        survey.seen = (Map){.context = survey.readings.context};
        for (int axis = 0; axis < survey.nest->rank; axis++) {
            survey_expr(&survey, survey.nest->index.at[axis], 0);
        }
        survey_expr(&survey, survey.nest->guard, 0);
        survey_expr(&survey, survey.nest->value, 0);
    }
    return survey.readings;
}

/* Whether computing an element costs no more than loading it would: a fill, or a copy that keeps
 * neighbours together. */
static bool is_free(const Op *map) {
    const Expr *element = op_map_value(map);
    if (element->kind != EXPR_LOAD || expr_predicate(element)) {
        return element->kind == EXPR_CONSTANT || element->kind == EXPR_DIM ||
               (element->count == 1 && element->operands[0]->kind == EXPR_DIM &&
                element->kind == EXPR_APPLY && element->function == FUNCTION_CAST);
    }
    const FlatNest flat = flat_nest_create(&map->nests.items[0], op_result(map)->shape);
    const int last = flat.nest.extents.rank - 1;
    const Expr *subscript = flat.nest.value->count > 0 ? flat.nest.value->operands[0] : NULL;
    if (!subscript || !expr_as_dim(subscript) || last < 0) {
        return last < 0;
    }
    const Dim *slope = subscript_slope(subscript, dim_axis(last, flat.nest.extents.dims[last]));
    return slope && (dim_is(slope, 0) || dim_is(slope, 1));
}

static bool pays_to_inline(const Op *loop, Value *operand, const Map *readings) {
    const Value *source = value_before_reshapes(operand);
    const Expr *element = op_map_value(source->op);
    const Reading *reading = map_get_pointer(readings, source);
    /* Under a predicate the index may be out of range, and with it the producer's loads. */
    if (!element || !reading || reading->is_predicated) {
        return false;
    }
    const double tolerance = 1.1;
    return (value_sole_producer(operand, loop) && (!element->has_reduce || reading->loads == 1) &&
            reading->evaluations <= tolerance * shape_estimate(source->shape)) ||
           is_free(source->op);
}

static const Expr *inline_load(const Expr *expr, void *operand) {
    if (expr->kind != EXPR_LOAD || expr->value != operand) {
        return expr;
    }
    const Value *source = value_before_reshapes(operand);
    Index index = expr_index(expr);
    bool keeps_axes = true;
    for (const Value *view = operand; view != source; view = view->op->operands.items[0]) {
        keeps_axes &= view->op->definition == &op_assume;
    }
    if (!keeps_axes) {
        index =
            index_unflatten(index_flatten(expr->module, index, expr->value->shape), source->shape);
    }
    return expr_substitute(expr_with_new_counters(op_map_value(source->op)), index);
}

static bool is_regular(const Nest *nest, const Value *result) {
    const FlatNest flat = flat_nest_create(nest, result->shape);
    return flat_nest_is_regular(&flat);
}

/* Returns false if the nest is better as it is. */
static bool inline_operand(Nest *nest, const Value *result, Value *operand) {
    const Op *producer = value_before_reshapes(operand)->op;
    if (nest_nodes(nest).count + nest_nodes(&producer->nests.items[0]).count > MOST_FUSED_NODES) {
        return false;
    }
    const Nest fused = nest_rewrite(nest, inline_load, operand);
    if (!is_regular(&fused, result) && is_regular(nest, result) &&
        is_regular(&producer->nests.items[0], op_result(producer))) {
        return false;
    }
    *nest = fused;
    return true;
}

Value *inline_producers(const Op *loop) {
    Module *module = loop->module;
    const Value *result = op_result(loop);
    Map readings = survey_loop(loop);
    Nest *nests = COPY_ARRAY(module->context, Nest, loop->nests.items, loop->nests.count);
    bool changed = false;
    EACH(k, loop->nests) {
        Map tried = {.context = readings.context};
        const Exprs nodes = nest_nodes(&nests[k]);
        EACH(n, nodes) {
            Value *operand = nodes.items[n]->value;
            if (!operand || map_get_pointer(&tried, operand)) {
                continue;
            }
            map_put_pointer(&tried, operand, operand);
            if (pays_to_inline(loop, operand, &readings) &&
                inline_operand(&nests[k], result, operand)) {
                module_add_origin(module, value_before_reshapes(operand)->op);
                changed = true;
            }
        }
    }
    map_give_back(&readings);
    return changed ? ir_loop(result->element, result->shape, nests, loop->nests.count) : NULL;
}
