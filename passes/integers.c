/* Turns float ops between pairs of `quantize` and `dequantize` into integer ops, in three sweeps:
 *
 * 1. Each `dequantize` sinks below the ops that only move its elements.
 * 2. Each `quantize` rises through such ops and through clamps, which narrow its bounds. Where it
 *    meets a layer, a sum or an average of dequantized tensors, the three become one integer op.
 * 3. Any other layer with a dequantized input multiplies integers too, and gives reals.
 *
 * What is left between two conversions stays in floats. Layouts and biases must have been settled.
 * Weights are left unpacked, for each target to arrange. */
#include "passes/integer_layers.h"

#include <math.h>

static bool same_grid(IntGrid left, IntGrid right) {
    return left.scale == right.scale && left.levels == right.levels;
}

/* The i8 scalar that the real 0 is quantized to. */
static Value *zero_level(IntGrid grid) {
    return ir_quantize(ir_like(grid.scale, 0), grid);
}

static bool is_plain_zero(const Value *value) {
    return value->shape.rank == 0 && value_data(value) && !value_is_weight(value) &&
           element_read(value->element, value_data(value), 0).real == 0;
}

static Value *move_levels(const Op *op) {
    const Values sources = role_sources(op);
    const Op *first = value_defined_by(sources.items[0], &op_dequantize);
    Levels known;
    if (!first || (value_data(op_grid(first).scale) && !grid_read(op_grid(first), &known))) {
        return NULL;
    }
    const IntGrid grid = op_grid(first);
    Value *zero =
        ir_cast(ir_generate((Shape){0}, LOAD(grid.levels, expr_integer(op->module, GRID_ZERO))),
                ELEMENT_I8);
    Values levels = {0};
    EACH(k, sources) {
        const Op *source = value_defined_by(sources.items[k], &op_dequantize);
        if (source ? !same_grid(op_grid(source), grid) : !is_plain_zero(sources.items[k])) {
            return NULL;
        }
        PUSH(op->module->context, &levels, source ? source->operands.items[0] : zero);
    }
    Value *moved = copy_levels(op, levels, zero);
    moved->name = op_result(op)->name;
    op->module->origin = first->origin;
    return ir_dequantize(moved, grid);
}

static bool sink_dequantize(Op *op, void *state) {
    (void)state;
    return op_role(op) == ROLE_COPY && op_replace(op, move_levels(op));
}

/* A `quantize` on its way up. */
typedef struct Demand {
    const Op *quantize;
    IntGrid grid;
} Demand;

static Value *levels_of(Value *reals, Demand demand);

static Value *rise_past_constant(const Op *op, Demand demand, Levels levels) {
    const float constant = (float)element_read(ELEMENT_F32, value_data(role_constant(op)), 0).real;
    const float steps = rintf(constant * (1 / (float)levels.scale));
    const int level = (int)fmin(fmax((double)steps + levels.zero, levels.low), levels.high);
    if (op->function == FUNCTION_MULTIPLY) {
        levels.scale /= constant;
    } else {
        *(op->function == FUNCTION_MAX ? &levels.low : &levels.high) = level;
    }
    demand.grid = grid_create(op->module, op_result(op)->name, levels);
    return levels_of(role_sources(op).items[0], demand);
}

/* Stops below a part of a tensor that is needed in floats too, rather than quantize all of it. */
static Value *rise_past_copy(const Op *op, Demand demand) {
    const Values sources = role_sources(op);
    EACH(k, sources) {
        if (sources.items[k]->uses > 1 &&
            shape_estimate(sources.items[k]->shape) > shape_estimate(op_result(op)->shape)) {
            return NULL;
        }
    }
    Values levels = {0};
    EACH(k, sources) {
        op->module->origin = NULL;
        Value *source = levels_of(sources.items[k], demand);
        PUSH(op->module->context, &levels, source);
    }
    op->module->origin = op->origin;
    return copy_levels(op, levels, zero_level(demand.grid));
}

/* A scaling of what only floats can compute, as in a hard swish. Kernels know that whole. */
static bool ends_activation(const Op *op) {
    const Op *source = op_role(op) == ROLE_SCALING ? role_sources(op).items[0]->op : NULL;
    return source && source->definition == &op_elementwise && op_role(source) == ROLE_NONE;
}

/* The levels of an op's result by integer arithmetic, or NULL. */
static Value *absorb(const Op *op, Demand demand) {
    const Role role = op_role(op);
    Levels levels;
    if (role == ROLE_NONE || ends_activation(op) || op_result(op)->uses != 1 ||
        op->block != demand.quantize->block || !grid_read(demand.grid, &levels)) {
        return NULL;
    }
    module_add_origin(op->module, op);
    switch (role) {
    case ROLE_CLAMP:
    case ROLE_SCALING:
        return rise_past_constant(op, demand, levels);
    case ROLE_COPY:
        return rise_past_copy(op, demand);
    case ROLE_SUM:
        return integer_sum(op, &levels);
    case ROLE_AVERAGE:
        return integer_average(op, &levels);
    default:
        return integer_layer(op, &levels);
    }
}

static Value *levels_of(Value *reals, Demand demand) {
    const Op *source = value_defined_by(reals, &op_dequantize);
    if (source && same_grid(op_grid(source), demand.grid)) {
        return source->operands.items[0];
    }
    Value *levels = absorb(reals->op, demand);
    if (!levels) {
        reals->module->origin = demand.quantize->origin;
        levels = ir_quantize(reals, demand.grid);
    }
    if (reals->name) {
        levels->name = reals->name;
        Value *storage = value_storage(levels);
        storage->name = storage->name ? storage->name : reals->name;
    }
    return levels;
}

static bool raise_quantize(Op *op, void *state) {
    (void)state;
    if (op->definition != &op_quantize) {
        return false;
    }
    op->module->origin = NULL;
    return op_replace(op, levels_of(op->operands.items[0], (Demand){op, op_grid(op)}));
}

static bool finish_in_reals(Op *op, void *role) {
    return op_role(op) == *(const Role *)role && op_replace(op, integer_layer(op, NULL));
}

bool block_has_op(const Block *block, const OpDefinition *definition) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        bool is_found = op->definition == definition;
        EACH(b, op->blocks) {
            is_found |= block_has_op(op->blocks.items[b], definition);
        }
        if (is_found) {
            return true;
        }
    }
    return false;
}

static void sweep(Module *module, Rewriter *rewrite, void *state) {
    module_rewrite(module, rewrite, state);
    remove_dead_code(module);
}

void form_integer_layers(Module *module) {
    if (!block_has_op(module->body, &op_dequantize)) {
        return;
    }
    sweep(module, sink_dequantize, NULL);
    sweep(module, raise_quantize, NULL);
    sweep(module, finish_in_reals, &(Role){ROLE_BIAS});
    sweep(module, finish_in_reals, &(Role){ROLE_LAYER});
}
