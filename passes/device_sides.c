/* Decides which side computes each value. A loop runs on the host only if the host needs its result
 * and could compute it without the device: for a size, a condition, an array's index or a kernel of
 * its own. So does a scan of integers, such as makes offsets. All else is the device's. */
#include "passes/device.h"

typedef struct Chooser {
    Sides sides;
    bool has_changed;
} Chooser;

bool array_items_on_device(Element element) {
    return element_is_float(element);
}

static bool is_bound(const Sides *sides, Value *value) {
    return map_get_pointer(&sides->is_bound_to_device, value_storage(value)) != NULL;
}

static void add(Chooser *chooser, Map *set, Value *value) {
    chooser->has_changed |= !map_get_pointer(set, value_storage(value));
    map_put_pointer(set, value_storage(value), set);
}

/* What may become result `k` of an `if` or a `while`. */
static Values sources_of(const Op *op, int k) {
    const int skipped = op->definition == &op_while;
    Values sources = {0};
    EACH(b, op->blocks) {
        PUSH(op->module->context, &sources, op->blocks.items[b]->results.items[k + skipped]);
    }
    if (op->definition == &op_while) {
        PUSH(op->module->context, &sources, op->operands.items[k + 1]);
    }
    return sources;
}

static bool reads_device(const Sides *sides, Values values) {
    EACH(k, values) {
        Value *storage = value_storage(values.items[k]);
        if (is_bound(sides, storage) ||
            (value_is_weight(storage) && element_is_float(storage->element))) {
            return true;
        }
    }
    return false;
}

static bool gives_device_result(const Sides *sides, const Op *op, int k) {
    const Value *result = op->results.items[k];
    if (result->is_array) {
        return false;
    }
    if (op->blocks.count > 0) {
        return element_is_float(result->element) || reads_device(sides, sources_of(op, k));
    }
    if (op->definition == &op_exchange) {
        return !exchange_gives_ids(op, k);
    }
    if (op->definition->traits & OP_TAKES_ARRAYS) {
        return array_items_on_device(result->element);
    }
    return op->definition == &op_call   ? call_runs_on_device(op)
           : op->definition == &op_loop ? reads_device(sides, op->operands)
                                        : op->definition == &op_variable;
}

static void bind_forwards(Chooser *chooser, const Block *block) {
    EACH(n, block->ops) {
        const Op *op = block->ops.items[n];
        EACH(b, op->blocks) {
            bind_forwards(chooser, op->blocks.items[b]);
        }
        EACH(k, op->results) {
            if (!gives_device_result(&chooser->sides, op, k)) {
                continue;
            }
            add(chooser, &chooser->sides.is_bound_to_device, op->results.items[k]);
            if (op->definition == &op_while) {
                add(chooser, &chooser->sides.is_bound_to_device,
                    op->blocks.items[0]->arguments.items[k]);
            }
        }
    }
}

static void want(Chooser *chooser, Value *const *values, int count) {
    for (int k = 0; k < count; k++) {
        if (!is_bound(&chooser->sides, values[k])) {
            add(chooser, &chooser->sides.is_wanted_on_host, values[k]);
        }
    }
}

static bool is_scan_of_integers(const Op *loop) {
    EACH(k, loop->nests) {
        const Nest *nest = &loop->nests.items[k];
        if (!element_is_float(nest->value->element) && nest->extents.rank > 0 &&
            nest_independent_axes(nest) == 0) {
            return true;
        }
    }
    return false;
}

static void want_for_control(Chooser *chooser, const Op *op) {
    want(chooser, op->operands.items, 1);
    if (op->definition == &op_while) {
        want(chooser, op->blocks.items[0]->results.items, 1);
    }
    EACH(k, op->results) {
        if (!is_bound(&chooser->sides, op->results.items[k])) {
            const Values sources = sources_of(op, k);
            want(chooser, sources.items, sources.count);
        }
    }
}

static void want_for_op(Chooser *chooser, const Op *op) {
    if (op->definition == &op_loop && is_scan_of_integers(op)) {
        want(chooser, op->results.items, 1);
    }
    if (op->blocks.count > 0) {
        want_for_control(chooser, op);
    } else if (op->definition == &op_exchange) {
        EACH(k, op->operands) {
            want(chooser, &op->operands.items[k],
                 k == op->results.count || exchange_gives_ids(op, k));
        }
    } else if (op->definition->traits & OP_TAKES_ARRAYS) {
        const bool writes_to_device = op->definition == &op_array_write &&
                                      array_items_on_device(op->operands.items[2]->element);
        want(chooser, op->operands.items, op->operands.count - writes_to_device);
    } else if (op->definition == &op_bind || op->definition == &op_check_range ||
               (op->definition == &op_call && !call_runs_on_device(op)) ||
               (op->definition == &op_loop && !sides_on_device(&chooser->sides, op_result(op)))) {
        want(chooser, op->operands.items, op->operands.count);
    }
}

static void want_backwards(Chooser *chooser, const Block *block) {
    for (int n = block->ops.count - 1; n >= 0; n--) {
        const Op *op = block->ops.items[n];
        want_for_op(chooser, op);
        EACH(b, op->blocks) {
            want_backwards(chooser, op->blocks.items[b]);
        }
    }
}

Sides sides_choose(Module *module) {
    Chooser chooser = {{{.context = module->context}, {.context = module->context}}, true};
    while (chooser.has_changed) {
        chooser.has_changed = false;
        bind_forwards(&chooser, module->body);
    }
    EACH(k, module->outputs) {
        want(&chooser, module->outputs.items[k].lod, module->outputs.items[k].lod_levels);
    }
    want_backwards(&chooser, module->body);
    return chooser.sides;
}

bool sides_on_device(const Sides *sides, Value *value) {
    value = value_storage(value);
    return is_bound(sides, value) || (value_defined_by(value, &op_loop) &&
                                      !map_get_pointer(&sides->is_wanted_on_host, value));
}
