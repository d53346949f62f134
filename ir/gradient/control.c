/* The gradients of loops, branches and tensor arrays.
 *
 * The backward block starts with a replay of the forward one, from which dead code removes all
 * that no gradient needs. A loop replays its turns in reverse, and so records on tapes what it
 * carried, what it read from arrays, and what would be costly to compute again. */
#include "ir/clone.h"
#include "ir/gradient/rules.h"

typedef struct Replay {
    Gradients *gradients; /* of the backward block */
    Cloner cloner;
    Ops ops; /* to differentiate; not all of them are run */
    /* For a loop: */
    Block *forward;
    Value *written_turn; /* in the forward block */
    Value *read_turn;
    Ops new_tapes;
} Replay;

static Replay start_replay(const Gradients *gradients) {
    Module *module = gradients->module;
    return (Replay){.gradients = gradients_nest(gradients),
                    .cloner = {module, {.context = module->context}}};
}

static Value *new_tape(Replay *replay) {
    Module *module = replay->cloner.module;
    Block *outer = module_enter(module, block_create(module));
    Value *tape = ir_array_create(module);
    module_enter(module, outer);
    PUSH(module->context, &replay->new_tapes, tape->op);
    return tape;
}

/* Records `value` at the end of each forward turn, and reads it back here. Extents that are among
 * `symbols` come back from the tape too. */
static Value *recall(Replay *replay, Value *value, Dims symbols) {
    Module *module = value->module;
    Value *tape = new_tape(replay);
    Block *backward = module_enter(module, replay->forward);
    ir_array_write(tape, replay->written_turn, value);
    module_enter(module, backward);
    Shape shape = cloned_shape(&replay->cloner, value->shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        EACH(k, symbols) {
            shape.dims[axis] = shape.dims[axis] == symbols.items[k] ? NULL : shape.dims[axis];
        }
    }
    Value *copy = ir_array_read(tape, replay->read_turn, value->element, shape);
    copy->name = value->name;
    cloner_bind(&replay->cloner, value, copy, symbols);
    return copy;
}

static bool is_recorded(const Op *op) {
    const OpDefinition *definition = op->definition;
    return definition == &op_array_read || definition == &op_array_length ||
           definition == &op_array_join || definition == &op_matmul || definition == &op_conv ||
           definition == &op_call;
}

static void replay_op(Replay *replay, const Op *op) {
    Module *module = op->module;
    Op *copy = NULL;
    if (op->definition->traits & OP_HAS_EFFECT) {
        copy = clone_operands(&replay->cloner, op);
    } else if (replay->forward && is_recorded(op)) {
        copy = clone_operands(&replay->cloner, op);
        EACH(k, op->results) {
            PUSH(module->context, &copy->results,
                 recall(replay, op->results.items[k], op->symbols));
        }
    } else {
        copy = clone_op(&replay->cloner, op);
        PUSH(module->context, &module->block->ops, copy);
    }
    PUSH(module->context, &replay->ops, copy);
}

static void seed(Replay *replay, Value *value, Value *cotangent) {
    Value *copy = cloned_value(&replay->cloner, value);
    gradients_add(replay->gradients, copy, ir_retype(cotangent, copy->shape));
}

/* Adds to `outer` each value from outside the current block that the replay gave a cotangent. */
static void add_outer_values(const Replay *replay, Values *outer) {
    const Module *module = replay->cloner.module;
    Map inner = {.context = module->context};
    EACH(k, module->block->ops) {
        const Values results = module->block->ops.items[k]->results;
        EACH(r, results) {
            map_put_pointer(&inner, results.items[r], module);
        }
    }
    EACH(k, replay->gradients->reached) {
        Value *value = replay->gradients->reached.items[k];
        bool is_new = is_active(replay->gradients, value) && !map_get_pointer(&inner, value);
        EACH(j, *outer) {
            is_new &= outer->items[j] != value;
        }
        if (is_new) {
            PUSH(value->module->context, outer, value);
        }
    }
}

static void refuse_arrays(const Op *op) {
    EACH(k, op->results) {
        if (op->results.items[k]->is_array) {
            fail_to_differentiate(op, "it passes a tensor array from block to block");
        }
    }
}

void differentiate_if(Gradients *gradients, const Op *op) {
    Module *module = op->module;
    refuse_arrays(op);
    Block *outer = module->block;
    Block *blocks[] = {block_create(module), block_create(module)};
    Replay replays[] = {start_replay(gradients), start_replay(gradients)};
    Values captured = {0};
    for (int b = 0; b < 2; b++) {
        const Block *forward = op->blocks.items[b];
        module_enter(module, blocks[b]);
        EACH(k, forward->ops) {
            replay_op(&replays[b], forward->ops.items[k]);
        }
        EACH(k, op->results) {
            Value *cotangent = cotangent_of(gradients, op->results.items[k]);
            if (cotangent) {
                seed(&replays[b], forward->results.items[k], cotangent);
            }
        }
        gradients_propagate(replays[b].gradients, blocks[b], replays[b].ops);
        add_outer_values(&replays[b], &captured);
    }
    for (int b = 0; b < 2; b++) {
        module_enter(module, blocks[b]);
        EACH(k, captured) {
            PUSH(module->context, &blocks[b]->results,
                 gradient_of(replays[b].gradients, captured.items[k]));
        }
    }
    module_enter(module, outer);
    const Op *backward = ir_if(op->operands.items[0], blocks[0], blocks[1]);
    EACH(k, captured) {
        gradients_add(gradients, captured.items[k], backward->results.items[k]);
    }
}

/* A `while` under construction, which counts `turn` down from `count - 1` to 0. */
typedef struct Countdown {
    Block *outer;
    Block *body;
    Values initial;
    Value *turn;
} Countdown;

/* Returns the argument that holds it. Its next value is to be pushed on the body's results. */
static Value *carry(Countdown *loop, Value *initial, Shape shape) {
    Context *context = initial->module->context;
    Value *argument = value_create(initial->module, initial->element, shape);
    PUSH(context, &loop->initial, initial);
    PUSH(context, &loop->body->arguments, argument);
    return argument;
}

static Countdown start_countdown(Value *count) {
    Module *module = count->module;
    Countdown loop = {.body = block_create(module)};
    loop.outer = module_enter(module, loop.body);
    loop.turn = ir_plus(carry(&loop, count, count->shape), -1);
    PUSH(module->context, &loop.body->results, ir_less(ir_like(count, 0), loop.turn));
    PUSH(module->context, &loop.body->results, loop.turn);
    return loop;
}

/* Returns the last value of each that was carried. */
static Value *const *finish_countdown(const Countdown *loop) {
    Value *count = loop->initial.items[0];
    module_enter(count->module, loop->outer);
    return ir_while(ir_less(ir_like(count, 0), count), loop->initial, loop->body)->results.items +
           1;
}

static void insert_before(Block *block, const Op *op, Ops inserted) {
    const Ops old = block->ops;
    block->ops = (Ops){0};
    EACH(k, old) {
        for (int j = 0; old.items[k] == op && j < inserted.count; j++) {
            PUSH(op->module->context, &block->ops, inserted.items[j]);
        }
        PUSH(op->module->context, &block->ops, old.items[k]);
    }
}

/* The cotangent of a carried value varies in the extents that the value does. */
static Value *carry_cotangent(Countdown *backward, const Gradients *gradients, const Op *loop,
                              int k) {
    Value *result = loop->results.items[k];
    Shape shape = result->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (op_defines(loop, shape.dims[axis])) {
            shape.dims[axis] = dim_symbol(loop->module, "d", 0, MAX_EXTENT);
        }
    }
    module_enter(loop->module, backward->outer);
    Value *initial = gradient_of(gradients, result);
    module_enter(loop->module, backward->body);
    return carry(backward, initial, shape);
}

void differentiate_while(Gradients *gradients, Op *loop) {
    Module *module = loop->module;
    Context *context = module->context;
    refuse_arrays(loop);
    Block *forward = loop->blocks.items[0];
    const Ops ops = forward->ops;
    Replay replay = start_replay(gradients);
    replay.forward = forward;
    Value *turns = new_tape(&replay);
    Block *outer = module_enter(module, forward);
    replay.written_turn = ir_array_length(turns);
    ir_array_write(turns, replay.written_turn, replay.written_turn);
    module_enter(module, outer);

    Countdown backward = start_countdown(ir_array_length(turns));
    replay.read_turn = backward.turn;
    EACH(k, forward->arguments) {
        Value *copy = recall(&replay, forward->arguments.items[k], loop->symbols);
        if (is_active(gradients, forward->arguments.items[k])) {
            gradients_watch(replay.gradients, copy);
        }
    }
    EACH(k, ops) {
        replay_op(&replay, ops.items[k]);
    }
    Integers carried = {0};
    EACH(k, forward->arguments) {
        if (is_active(gradients, forward->arguments.items[k])) {
            PUSH(context, &carried, k);
            seed(&replay, forward->results.items[k + 1],
                 carry_cotangent(&backward, gradients, loop, k));
        }
    }
    gradients_propagate(replay.gradients, backward.body, replay.ops);
    EACH(k, carried) {
        Value *copy = cloned_value(&replay.cloner, forward->arguments.items[carried.items[k]]);
        PUSH(context, &backward.body->results, gradient_of(replay.gradients, copy));
    }
    Values captured = {0};
    add_outer_values(&replay, &captured);
    EACH(k, captured) {
        module_enter(module, outer);
        Value *zeros = zeros_like(captured.items[k]);
        module_enter(module, backward.body);
        Value *sum = ir_add(carry(&backward, zeros, zeros->shape),
                            cotangent_of(replay.gradients, captured.items[k]));
        PUSH(context, &backward.body->results, sum);
    }
    Value *const *results = finish_countdown(&backward);
    insert_before(gradients->block, loop, replay.new_tapes);
    EACH(k, carried) {
        Value *initial = loop->operands.items[carried.items[k] + 1];
        gradients_add(gradients, initial, ir_retype(results[k], initial->shape));
    }
    EACH(k, captured) {
        gradients_add(gradients, captured.items[k], results[carried.count + k]);
    }
}

static void add_to_item(Value *shadow, Value *index, Value *cotangent) {
    Value *earlier = ir_array_take(shadow, index, cotangent->element, cotangent->shape);
    ir_array_write(shadow, index, ir_add(earlier, cotangent));
}

/* Cuts the cotangent up from its end, by the extents that the items still have. */
static void differentiate_join(const Op *join, Value *shadow, Value *cotangent) {
    Module *module = join->module;
    Value *array = join->operands.items[0];
    const int axis = (int)op_integer(join, "axis");
    const bool stacks = op_integer(join, "stack");
    const Dim *total = cotangent->shape.dims[axis];
    Value *first_end = ir_dim(ELEMENT_I64, total);
    Countdown loop = start_countdown(ir_array_length(array));
    const Dim *end = ir_bind(carry(&loop, first_end, (Shape){0}), 0, MAX_EXTENT);
    const Dim *length = stacks ? dim_constant(module, 1)
                               : ir_array_read(array, loop.turn, cotangent->element,
                                               shape_with(cotangent->shape, axis, NULL))
                                     ->shape.dims[axis];
    ir_require_at_most(length, end, "an array has grown since it was joined");
    const Dim *start = dim_subtract(end, length);
    Value *item = ir_slice(cotangent, axis, start, length, 1);
    add_to_item(shadow, loop.turn, stacks ? ir_squeeze(item, 1U << axis) : item);
    PUSH(module->context, &loop.body->results, ir_dim(ELEMENT_I64, start));
    finish_countdown(&loop);
}

void differentiate_array_op(Gradients *gradients, const Op *op) {
    Value *shadow = map_get_pointer(gradients->shadows, op->operands.items[0]);
    if (!shadow) {
        fail_to_differentiate(op, "its array comes from outside what is differentiated");
    }
    if (op->definition == &op_array_write) {
        Value *item = op->operands.items[2];
        gradients_add(gradients, item,
                      ir_array_take(shadow, op->operands.items[1], item->element, item->shape));
    } else if (op->definition == &op_array_read) {
        add_to_item(shadow, op->operands.items[1], cotangent_of(gradients, op_result(op)));
    } else if (op->definition == &op_array_join) {
        differentiate_join(op, shadow, cotangent_of(gradients, op_result(op)));
    } else {
        fail_to_differentiate(op, "it has no rule");
    }
}
