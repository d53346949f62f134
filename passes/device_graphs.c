/* Brackets each run of the body's ops that do nothing but queue work on the device, so that it can
 * be replayed as a graph. The `key` of a bracket is every size that might change that work or its
 * addresses, and its operands are the tensors whose addresses vary by themselves. Memory must have
 * been planned. */
#include "passes/device.h"
#include "support/text.h"

enum { FEWEST_STEPS = 2 };

typedef struct Marker {
    Module *module;
    Map is_used;  /* by symbol */
    Dims symbols; /* those of them that are defined so far */
    int graph_count;
} Marker;

static bool is_step(const Op *op) {
    return op_is_on_device(op) &&
           (op->definition == &op_loop || op->definition == &op_check_range ||
            op->definition == &op_check_finite ||
            (op->definition == &op_call &&
             !string_equals(op_string(op, "kernel"), "cuda_random_uniform")));
}

static bool suits_graph(const Op *op) {
    return is_step(op) || op->definition == &op_store || op->definition->traits & OP_IS_VIEW;
}

static void note_use(const Atom *symbol, void *is_used) {
    map_put_pointer(is_used, symbol, symbol);
}

static void note_definition(const Atom *symbol, void *state) {
    Marker *marker = state;
    if (map_get_pointer(&marker->is_used, symbol)) {
        PUSH(marker->module->context, &marker->symbols, symbol->dim);
    }
}

static void define_inputs(Marker *marker) {
    EACH(k, marker->module->inputs) {
        const Port *port = &marker->module->inputs.items[k];
        for (int level = -1; level < port->lod_levels; level++) {
            const Shape *shape = level < 0 ? &port->value->shape : &port->lod[level]->shape;
            for (int axis = 0; axis < shape->rank; axis++) {
                dim_visit_symbols(shape->dims[axis], note_definition, marker);
            }
        }
    }
}

/* Whether it lies in a chunk that the run chooses, rather than in a planned place. */
static bool wanders(const Value *storage) {
    return storage->op &&
           (storage->op->blocks.count > 0 || storage->op->definition == &op_exchange);
}

static void begin_graph(const Marker *marker, Op *const *ops, int count) {
    Op *begin = op_create(marker->module, &op_graph_begin);
    Map seen = {.context = marker->module->context};
    for (int n = 0; n < count; n++) {
        EACH(k, ops[n]->operands) {
            Value *storage = value_storage(ops[n]->operands.items[k]);
            if (wanders(storage) && !map_get_pointer(&seen, storage)) {
                map_put_pointer(&seen, storage, storage);
                op_add_argument(begin, storage);
            }
        }
    }
    op_set_integer(begin, "number", marker->graph_count);
    if (marker->symbols.count > 0) {
        op_set_dims(begin, "key", marker->symbols.count, marker->symbols.items);
    }
    op_finish(begin);
}

static void append_run(Marker *marker, Op *const *ops, int count) {
    int steps = 0;
    for (int n = 0; n < count; n++) {
        steps += is_step(ops[n]);
    }
    if (steps >= FEWEST_STEPS) {
        begin_graph(marker, ops, count);
    }
    for (int n = 0; n < count; n++) {
        PUSH(marker->module->context, &marker->module->body->ops, ops[n]);
        EACH(s, ops[n]->symbols) {
            note_definition(dim_as_atom(ops[n]->symbols.items[s]), marker);
        }
    }
    if (steps >= FEWEST_STEPS) {
        Op *end = op_create(marker->module, &op_graph_end);
        op_set_integer(end, "number", marker->graph_count++);
        op_finish(end);
    }
}

void mark_graphs(Module *module) {
    Marker marker = {.module = module, .is_used = {.context = module->context}};
    Ops ops = {0};
    EACH(n, module->body->ops) {
        Op *op = module->body->ops.items[n];
        if (op->definition != &op_graph_begin && op->definition != &op_graph_end) {
            op_visit_symbols(op, note_use, &marker.is_used);
            PUSH(module->context, &ops, op);
        }
    }
    define_inputs(&marker);
    module->body->ops = (Ops){0};
    module_enter(module, module->body);
    for (int first = 0, end = 1; first < ops.count; first = end++) {
        while (suits_graph(ops.items[first]) && end < ops.count && suits_graph(ops.items[end])) {
            end++;
        }
        append_run(&marker, ops.items + first, end - first);
    }
}
