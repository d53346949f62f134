/* An op's lowering is its definition, so its cost is that of the loops that it would become. */
#include "views/cost.h"

#include "codegen/work.h"
#include "ir/estimate.h"
#include "ir/ops.h"
#include "support/text.h"

/* Of the kernels that importers call, only the recurrent layers have much arithmetic: each gate of
 * the projected input meets the whole hidden state. */
static double call_operations(const Op *call) {
    enum { PROJECTED_INPUT = 2 };
    const char *kernel = op_string(call, "kernel");
    if (!string_equals(kernel, "gru") && !string_equals(kernel, "lstm") &&
        !string_equals(kernel, "simple_rnn")) {
        return 0;
    }
    const Shape history = op_result(call)->shape;
    return 2 * shape_estimate(call->operands.items[PROJECTED_INPUT]->shape) *
           dim_estimate(history.dims[history.rank - 1]);
}

static double op_operations(const Op *op) {
    if (op->definition == &op_loop) {
        return dim_estimate(loop_work(op).operations);
    }
    if (op->definition == &op_call) {
        return call_operations(op);
    }
    if (op->definition == &op_conv) { /* whose nested sums would count as more than one */
        const Shape filter = op->operands.items[1]->shape;
        return 2 * shape_estimate(op_result(op)->shape) *
               shape_estimate(shape_part(filter, 1, filter.rank));
    }
    if (!op->definition->lower || op->definition->traits & (OP_IS_VIEW | OP_MOVES_DATA)) {
        return 0;
    }
    Block *aside = block_create(op->module);
    Block *block = module_enter(op->module, aside);
    op->definition->lower(op);
    module_enter(op->module, block);
    double operations = 0;
    EACH(i, aside->ops) {
        operations += op_operations(aside->ops.items[i]);
    }
    return operations;
}

/* `fixed` holds the ops that follow from constants. */
static bool is_fixed(const Op *op, const Map *fixed) {
    EACH(i, op->operands) {
        if (!map_get_pointer(fixed, op->operands.items[i]->op)) {
            return false;
        }
    }
    return op->results.count == 1 && op->definition != &op_variable &&
           op->definition != &op_extents && shape_is_fixed(op_result(op)->shape);
}

static void measure_block(Cost *cost, const Block *block, Map *fixed) {
    EACH(i, block->ops) {
        const Op *op = block->ops.items[i];
        EACH(j, op->blocks) {
            cost->has_blocks = true;
            measure_block(cost, op->blocks.items[j], fixed);
        }
        if (op->blocks.count == 0 && is_fixed(op, fixed)) {
            map_put_pointer(fixed, op, op);
            continue;
        }
        const char *origin = op->origin ? op->origin : "";
        double *share = map_get(&cost->by_origin, origin);
        if (!share) {
            share = NEW(fixed->context, double);
            map_put(&cost->by_origin, origin, share);
        }
        const double operations = op_operations(op);
        *share += operations;
        cost->operations += operations;
    }
}

Cost cost_measure(Module *module) {
    Cost cost = {.by_origin = {.context = module->context}};
    Map fixed = {.context = module->context};
    measure_block(&cost, module->body, &fixed);
    return cost;
}
