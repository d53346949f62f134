/* Counts the arithmetic and the memory traffic of a loop's nests. */
#include "codegen/work.h"

#include "ir/estimate.h"

enum { TERMS_IN_PART = 64 };

typedef struct Tally {
    const Dim *operations;
    Map touches; /* by value: how many times its elements are loaded or stored */
    Map seen;    /* nodes of the current nest */
} Tally;

static void touch(Tally *tally, const Value *value, const Dim *times) {
    const Dim *before = map_get_pointer(&tally->touches, value);
    map_put_pointer(&tally->touches, value, before ? dim_add(before, times) : times);
}

static void count(Tally *tally, const Expr *expr, const Dim *times) {
    if (!expr || map_get_pointer(&tally->seen, expr)) {
        return;
    }
    map_put_pointer(&tally->seen, expr, expr);
    if (expr->kind == EXPR_REDUCE && dim_as_atom(expr->dim)->extent) {
        times = dim_multiply(times, dim_as_atom(expr->dim)->extent);
    }
    if (expr->kind == EXPR_LOAD) {
        touch(tally, expr->value, times);
    } else if ((expr->kind == EXPR_APPLY || expr->kind == EXPR_REDUCE) &&
               element_is_float(expr->element)) {
        tally->operations = dim_add(tally->operations, times);
    }
    EACH(i, *expr) {
        count(tally, expr->operands[i], times);
    }
}

/* A broadcast touches few elements many times, and a lookup few of a table's many. */
static const Dim *bytes_touched(const Tally *tally, const Value *value) {
    const Dim *touches = map_get_pointer(&tally->touches, value);
    const Dim *all = value_count(value);
    const Dim *elements = touches && dim_estimate(touches) < dim_estimate(all) ? touches : all;
    return dim_times(elements, (int64_t)element_size(value->element));
}

Work loop_work(const Op *loop) {
    Module *module = loop->module;
    Tally tally = {.operations = dim_constant(module, 0), .touches = {.context = module->context}};
    EACH(i, loop->nests) {
        const Nest *nest = &loop->nests.items[i];
        const Dim *points = shape_count(module, nest->extents);
        tally.seen = (Map){.context = module->context};
        touch(&tally, op_result(loop), points);
        count(&tally, nest->value, points);
        count(&tally, nest->guard, points);
    }
    Work work = {.operations = tally.operations};
    const Dim *part = bytes_touched(&tally, op_result(loop));
    EACH(i, loop->operands) {
        if (part->count >= TERMS_IN_PART) {
            PUSH(module->context, &work.bytes, part);
            part = dim_constant(module, 0);
        }
        part = dim_add(part, bytes_touched(&tally, loop->operands.items[i]));
    }
    PUSH(module->context, &work.bytes, part);
    return work;
}
