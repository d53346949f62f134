/* Marks the ops that the device runs, and copies each operand that is on the other side, once, in
 * the block that defines it. The host waits for the device only where it needs a download or the
 * verdict of a check, before a commit, and at the end. Between two waits, the host's work and the
 * uploads come first, which leaves the device's in one unbroken run. The device's constants go to
 * the top, so that they are the start of the blob. Everything must have been lowered and staged. */
#include "passes/device.h"

typedef struct Stretch {
    Block *block;
    Ops device_ops; /* since the last wait; they are yet to be appended */
    bool awaits_download;
    bool awaits_check;
} Stretch;

typedef struct Placer {
    Module *module;
    Sides sides;
    Map homes;     /* by value: the stretch of the block that defines it */
    Map on_device; /* by value: itself or its copy */
    Map on_host;
    Ops constants;
    Stretch *body;
} Placer;

static void define(Placer *placer, Stretch *stretch, Value *value, bool is_on_device) {
    map_put_pointer(&placer->homes, value, stretch);
    map_put_pointer(is_on_device ? &placer->on_device : &placer->on_host, value, value);
}

static bool lies_on_device(const Placer *placer, const Value *value) {
    return map_get_pointer(&placer->on_device, value) == value;
}

static void append(const Placer *placer, Stretch *stretch, Op *op, bool is_queued) {
    PUSH(placer->module->context, is_queued ? &stretch->device_ops : &stretch->block->ops, op);
}

static void flush(const Placer *placer, Stretch *stretch) {
    EACH(k, stretch->device_ops) {
        append(placer, stretch, stretch->device_ops.items[k], false);
    }
    stretch->device_ops = (Ops){0};
}

static void synchronize(const Placer *placer, Stretch *stretch) {
    flush(placer, stretch);
    Op *op = op_create(placer->module, &op_synchronize);
    op->origin = NULL;
    append(placer, stretch, op, false);
    stretch->awaits_download = stretch->awaits_check = false;
}

static Value *add_result_like(Op *op, const Value *model) {
    Value *result = op_add_result(op, model->element, model->shape);
    result->name = model->name;
    return result;
}

static Value *transfer(Placer *placer, Value *value, bool to_device) {
    Stretch *home = map_get_pointer(&placer->homes, value);
    Op *op = op_create(placer->module, to_device ? &op_upload : &op_download);
    op->origin = NULL;
    append(placer, home, op, !to_device);
    home->awaits_download |= !to_device;
    if (to_device && !value->op && home == placer->body) {
        op_set_integer(op, "input", 1);
    }
    op_add_argument(op, value);
    return add_result_like(op, value);
}

/* Of a subview only the part is copied, unless the whole is there already or costs nothing. */
static bool is_viewed_anew(const Placer *placer, Value *view, bool to_device) {
    const Value *storage = value_storage(view);
    return view->op->definition != &op_subview || !storage->op ||
           storage->op->definition == &op_constant ||
           map_get_pointer(to_device ? &placer->on_device : &placer->on_host, storage);
}

/* The value, or its copy on that side. */
static Value *on_side(Placer *placer, Value *value, bool to_device) {
    Map *copies = to_device ? &placer->on_device : &placer->on_host;
    Value *copy = value->is_array ? value : map_get_pointer(copies, value);
    if (copy) {
        return copy;
    }
    Stretch *home = map_get_pointer(&placer->homes, value);
    const Op *op = value->op;
    if (op && op->definition == &op_constant) {
        Op *constant = op_create_like(op);
        constant->data = op->data;
        constant->origin = op->origin;
        op_set_integer(constant, "device", 1);
        PUSH(placer->module->context, &placer->constants, constant);
        copy = add_result_like(constant, value);
    } else if (op && op->definition->traits & OP_IS_VIEW &&
               is_viewed_anew(placer, value, to_device)) {
        Op *view = op_create_like(op);
        view->origin = op->origin;
        op_add_argument(view, on_side(placer, op->operands.items[0], to_device));
        copy = add_result_like(view, value);
        append(placer, home, view, to_device || home->awaits_download);
    } else {
        copy = transfer(placer, value, to_device);
    }
    map_put_pointer(copies, value, copy);
    define(placer, home, copy, to_device);
    return copy;
}

/* Waits for the download that `value` may be. */
static void await(const Placer *placer, const Value *value) {
    Stretch *home = map_get_pointer(&placer->homes, value);
    if (home->awaits_download) {
        synchronize(placer, home);
    }
}

static Value *on_host_now(Placer *placer, Value *value) {
    value = on_side(placer, value, false);
    await(placer, value);
    return value;
}

static const Expr *redirect_load(const Expr *expr, void *copies) {
    return expr->kind == EXPR_LOAD && map_get_pointer(copies, expr->value) != expr->value
               ? expr_load_if(expr_predicate(expr), map_get_pointer(copies, expr->value),
                              expr_index(expr))
               : expr;
}

static void move_operands(Placer *placer, Op *op, bool to_device) {
    EACH(k, op->operands) {
        op->operands.items[k] = on_side(placer, op->operands.items[k], to_device);
    }
    for (int k = 0; !to_device && k < op->operands.count; k++) {
        await(placer, op->operands.items[k]);
    }
    const Nests nests = op->nests;
    op->nests = (Nests){0};
    op->operands.count = op->argument_count;
    EACH(k, nests) {
        op_add_nest(op, nest_rewrite(&nests.items[k], redirect_load,
                                     to_device ? &placer->on_device : &placer->on_host));
    }
}

static Stretch *place_block(Placer *placer, Block *block, const Op *owner);

/* `values` may start with a condition, before one for each result of `op`. */
static void pass_values(Placer *placer, const Op *op, Values values) {
    const int first = values.count - op->results.count;
    EACH(k, values) {
        const bool to_device = k >= first && op_result_is_on_device(op, k - first);
        values.items[k] = on_side(placer, values.items[k], to_device);
    }
    EACH(k, values) {
        await(placer, values.items[k]);
    }
}

static void list_sides(const Placer *placer, Op *op) {
    Integers sides = {0};
    EACH(k, op->results) {
        PUSH(op->module->context, &sides, sides_on_device(&placer->sides, op->results.items[k]));
    }
    if (sides.count > 0) {
        op_set_integers(op, "device", sides.count, sides.items);
    }
}

static void place_control(Placer *placer, Stretch *stretch, Op *op) {
    list_sides(placer, op);
    if (op->definition == &op_while) {
        pass_values(placer, op, op->operands);
    } else {
        op->operands.items[0] = on_host_now(placer, op->operands.items[0]);
    }
    EACH(b, op->blocks) {
        Stretch *inner = place_block(placer, op->blocks.items[b], op);
        pass_values(placer, op, inner->block->results);
        if (inner->awaits_check) {
            synchronize(placer, inner);
        }
        flush(placer, inner);
    }
    if (stretch->awaits_check) {
        synchronize(placer, stretch);
    }
    flush(placer, stretch);
}

static void place_array_op(Placer *placer, Stretch *stretch, Op *op) {
    const Value *item = op->definition == &op_array_write ? op->operands.items[2]
                        : op->results.count > 0           ? op_result(op)
                                                          : NULL;
    const bool is_on_device = item && !item->is_array && array_items_on_device(item->element);
    for (int k = 1; k < op->operands.count; k++) {
        op->operands.items[k] = on_side(placer, op->operands.items[k], k == 2 && is_on_device);
    }
    EACH(k, op->operands) {
        await(placer, op->operands.items[k]);
    }
    if (is_on_device) {
        op_set_integer(op, "device", 1);
    }
    flush(placer, stretch);
}

/* The ids of sparse rows, and any weight, are the host's. With other ranks it waits by itself. */
static void place_exchange(Placer *placer, Stretch *stretch, Op *op) {
    list_sides(placer, op);
    EACH(k, op->operands) {
        op->operands.items[k] =
            on_side(placer, op->operands.items[k], op_result_is_on_device(op, k));
    }
    if (stretch->awaits_download) {
        synchronize(placer, stretch);
    }
    flush(placer, stretch);
}

static bool is_check(const Op *op) {
    return op->definition == &op_check_range || op->definition == &op_check_finite;
}

static bool runs_on_device(const Placer *placer, const Op *op) {
    if (is_check(op)) {
        return !map_get_pointer(&placer->on_host, op->operands.items[0]);
    }
    return op->definition == &op_store ||
           (op->results.count > 0 && sides_on_device(&placer->sides, op_result(op)));
}

/* Returns whether the op belongs to the device's run of ops. */
static bool place_op(Placer *placer, Stretch *stretch, Op *op) {
    if (op->definition->traits & OP_IS_VIEW) {
        return lies_on_device(placer, op->operands.items[0]);
    }
    if (op->blocks.count > 0) {
        place_control(placer, stretch, op);
        return false;
    }
    if (op->definition == &op_exchange) {
        place_exchange(placer, stretch, op);
        return false;
    }
    if (op->definition->traits & OP_TAKES_ARRAYS) {
        place_array_op(placer, stretch, op);
        return false;
    }
    const bool is_on_device = runs_on_device(placer, op);
    if (op->definition != &op_variable) {
        move_operands(placer, op, is_on_device);
    }
    /* A check may vouch for more than its operand, and the host must not run ahead of it. */
    const bool is_work = op->definition == &op_loop || op->definition == &op_call;
    if (op->definition == &op_commit || (is_work && !is_on_device && stretch->awaits_check)) {
        synchronize(placer, stretch);
    }
    if (is_on_device) {
        op_set_integer(op, "device", 1);
        stretch->awaits_check |= is_check(op);
    }
    return is_on_device && op->definition != &op_variable;
}

static void define_inputs(Placer *placer, Stretch *stretch) {
    placer->body = stretch;
    EACH(k, placer->module->inputs) {
        const Port *port = &placer->module->inputs.items[k];
        for (int level = -1; level < port->lod_levels; level++) {
            define(placer, stretch, level < 0 ? port->value : port->lod[level], false);
        }
    }
}

static Stretch *place_block(Placer *placer, Block *block, const Op *owner) {
    Stretch *stretch = NEW(placer->module->context, Stretch);
    const Ops ops = block->ops;
    stretch->block = block;
    block->ops = (Ops){0};
    if (!owner) {
        define_inputs(placer, stretch);
    }
    EACH(k, block->arguments) {
        define(placer, stretch, block->arguments.items[k], op_result_is_on_device(owner, k));
    }
    EACH(n, ops) {
        Op *op = ops.items[n];
        const bool is_queued = place_op(placer, stretch, op);
        append(placer, stretch, op, is_queued);
        EACH(k, op->results) {
            define(placer, stretch, op->results.items[k],
                   is_queued || op_result_is_on_device(op, k));
        }
    }
    return stretch;
}

/* A download for an output alone is marked, as the caller may prefer the device's tensor. */
static void deliver_outputs(Placer *placer) {
    const Ports outputs = placer->module->outputs;
    EACH(k, outputs) {
        for (int level = 0; level < outputs.items[k].lod_levels; level++) {
            outputs.items[k].lod[level] = on_side(placer, outputs.items[k].lod[level], false);
        }
    }
    EACH(k, outputs) {
        Value **value = &outputs.items[k].value;
        if (map_get_pointer(&placer->on_host, *value)) {
            *value = on_side(placer, *value, false);
        } else {
            *value = transfer(placer, *value, false);
            op_set_integer((*value)->op, "output", 1);
        }
    }
    synchronize(placer, placer->body);
}

void place_on_device(Module *module) {
    Context *context = module->context;
    Block *body = module->body;
    if (body->ops.count > 0 &&
        body->ops.items[body->ops.count - 1]->definition == &op_synchronize) {
        return; /* IR text may have been placed already */
    }
    Placer placer = {.module = module,
                     .sides = sides_choose(module),
                     .homes = {.context = context},
                     .on_device = {.context = context},
                     .on_host = {.context = context}};
    place_block(&placer, body, NULL);
    deliver_outputs(&placer);
    const Ops placed = body->ops;
    body->ops = (Ops){0};
    EACH(n, placed) {
        /* The checks of the inputs' sizes stay first. */
        if (placed.items[n]->definition != &op_require) {
            EACH(k, placer.constants) {
                PUSH(context, &body->ops, placer.constants.items[k]);
            }
            placer.constants.count = 0;
        }
        PUSH(context, &body->ops, placed.items[n]);
    }
}
