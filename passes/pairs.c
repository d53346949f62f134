/* Decides where a float module is quantised. A layer wants levels. If integer ops could make them,
 * those ops want levels in turn, and so on upwards; otherwise the floats are quantized for the
 * layer alone. */
#include "passes/pairs.h"

#include "passes/balance.h"
#include "support/text.h"

#include <float.h>
#include <math.h>

typedef struct Mark {
    bool is_integer; /* integer ops can compute it */
    bool is_wanted;  /* as levels */
    bool needs_grid; /* of its own, rather than that of its one reader */
    bool has_grid;
    bool is_port;
    Ops layers; /* that read it */
} Mark;

static Mark *mark_of(Map *marks, const Value *value) {
    Mark *mark = map_get_pointer(marks, value);
    if (!mark) {
        mark = NEW(marks->context, Mark);
        map_put_pointer(marks, value, mark);
    }
    return mark;
}

static void want(Map *marks, const Value *value, bool needs_grid) {
    Mark *mark = mark_of(marks, value);
    mark->is_wanted = true;
    mark->needs_grid |= needs_grid;
}

static bool can_be_integer(Map *marks, const Op *op) {
    const Role role = op_role(op);
    if (role == ROLE_NONE || role == ROLE_LAYER) {
        return role == ROLE_LAYER || op->definition == &op_dequantize;
    }
    const Values sources = role_sources(op);
    int count = 0;
    EACH(k, sources) {
        count += mark_of(marks, sources.items[k])->is_integer;
    }
    return role == ROLE_COPY ? count > 0 : count == sources.count;
}

static void pass_want_up(Map *marks, Op *op) {
    const Role role = op_role(op);
    if (role == ROLE_LAYER) {
        want(marks, op->operands.items[0], true);
        PUSH(marks->context, &mark_of(marks, op->operands.items[0])->layers, op);
        return;
    }
    const Mark *mark = role != ROLE_NONE ? mark_of(marks, op_result(op)) : NULL;
    if (!mark || !mark->is_wanted || !mark->is_integer) {
        return;
    }
    const Values sources = role_sources(op);
    EACH(k, sources) {
        const Value *source = sources.items[k];
        if (mark_of(marks, source)->is_integer) {
            want(marks, source, role == ROLE_SUM || role == ROLE_AVERAGE || source->uses > 1);
        }
    }
}

static bool inherits_grid(Map *marks, const Op *op) {
    if (op_role(op) != ROLE_COPY) {
        return op && op->definition == &op_dequantize;
    }
    const Values sources = role_sources(op);
    return sources.count == 1 && mark_of(marks, sources.items[0])->has_grid;
}

/* A maximum with 0 lets a gain through. Returns its source, or else `value`. */
static Value *before_rectifier(Value *value) {
    const Op *op = value->op;
    if (op_role(op) != ROLE_CLAMP || op->function != FUNCTION_MAX) {
        return value;
    }
    const Value *bound = role_constant(op);
    Value *source = role_sources(op).items[0];
    return !value_is_weight(bound) && source->uses == 1 &&
                   element_read(ELEMENT_F32, value_data(bound), 0).real == 0
               ? source
               : value;
}

/* Levels take gains if only layers read them, and the gains can be folded into the layer that makes
 * them. Reals are just multiplied, unless that would part them from a copy that could be on levels.
 */
static bool takes_gains(Value *value, const Mark *mark) {
    if (mark->is_port || mark->layers.count == 0) {
        return false;
    }
    if (!mark->is_integer) {
        return op_role(value->op) != ROLE_COPY;
    }
    const Role source = op_role(before_rectifier(value)->op);
    return mark->layers.count == value->uses && (source == ROLE_LAYER || source == ROLE_BIAS);
}

static void add_pair(Pairs *pairs, Map *marks, Value *value) {
    Mark *mark = mark_of(marks, value);
    mark->has_grid = inherits_grid(marks, value->op);
    if (!mark->needs_grid || mark->has_grid) {
        return;
    }
    mark->has_grid = mark->is_integer || mark->is_port;
    Pair pair = {value, !mark->has_grid, takes_gains(value, mark), .layers = mark->layers};
    const int64_t channels =
        mark->layers.count > 0 ? value->shape.dims[value->shape.rank - 1]->constant : 1;
    while (pair.channels.count < channels) {
        PUSH(marks->context, &pair.channels, (Channel){0});
    }
    PUSH(marks->context, pairs, pair);
}

static void want_port(Map *marks, const Value *value) {
    if (value->element == ELEMENT_F32) {
        want(marks, value, true);
        mark_of(marks, value)->is_port = true;
        mark_of(marks, value)->is_integer |= !value->op;
    }
}

typedef struct Bindings {
    Map symbols; /* that ops define */
    bool is_found;
} Bindings;

static void note_bound_symbol(const Atom *symbol, void *state) {
    Bindings *bindings = state;
    bindings->is_found |= map_get_pointer(&bindings->symbols, symbol->dim) != NULL;
}

/* Some ports hold quantities that no one grid would suit, and stay in floats: an input that no
 * layer depends on, such as an image's size, and an output of as many rows as the data decide,
 * such as a detector's classes, scores and boxes. */
static void want_ports(Map *marks, const Module *module) {
    const Ops ops = module->body->ops;
    Map feeds_layer = {.context = module->context};
    Bindings bindings = {.symbols = {.context = module->context}};
    for (int k = ops.count - 1; k >= 0; k--) {
        const Op *op = ops.items[k];
        bool is_needed = op_role(op) == ROLE_LAYER;
        EACH(r, op->results) {
            is_needed |= map_get_pointer(&feeds_layer, op->results.items[r]) != NULL;
        }
        for (int i = 0; is_needed && i < op->operands.count; i++) {
            map_put_pointer(&feeds_layer, op->operands.items[i], op);
        }
        EACH(i, op->symbols) {
            map_put_pointer(&bindings.symbols, op->symbols.items[i], op);
        }
    }
    EACH(k, module->inputs) {
        if (map_get_pointer(&feeds_layer, module->inputs.items[k].value)) {
            want_port(marks, module->inputs.items[k].value);
        }
    }
    EACH(k, module->outputs) {
        const Value *value = module->outputs.items[k].value;
        bindings.is_found = false;
        dim_visit_symbols(value_count(value), note_bound_symbol, &bindings);
        if (!bindings.is_found) {
            want_port(marks, value);
        }
    }
}

Pairs pairs_choose(Module *module, bool at_ports) {
    Map marks = {.context = module->context};
    const Ops ops = module->body->ops;
    module_count_uses(module);
    if (at_ports) {
        want_ports(&marks, module);
    }
    EACH(k, ops) {
        if (can_be_integer(&marks, ops.items[k])) {
            mark_of(&marks, op_result(ops.items[k]))->is_integer = true;
        }
    }
    for (int k = ops.count - 1; k >= 0; k--) {
        pass_want_up(&marks, ops.items[k]);
    }
    Pairs pairs = {0};
    EACH(k, module->inputs) {
        add_pair(&pairs, &marks, module->inputs.items[k].value);
    }
    EACH(k, ops) {
        EACH(r, ops.items[k]->results) {
            add_pair(&pairs, &marks, ops.items[k]->results.items[r]);
        }
    }
    return pairs;
}

static const Op *applies(const Value *value, Function function) {
    const Op *op = value_defined_by(value, &op_elementwise);
    return op && op->function == function ? op : NULL;
}

bool pair_assume_range(Pair *pair) {
    Value *value = value_before_reshapes(pair->value);
    value = value_defined_by(value, &op_transpose) ? value->op->operands.items[0] : value;
    /* A narrow softmax has been written out. */
    const Op *share = applies(value, FUNCTION_DIVIDE);
    const Op *total = share ? value_defined_by(share->operands.items[1], &op_reduce) : NULL;
    const bool is_probability = value_defined_by(value, &op_softmax) ||
                                applies(value, FUNCTION_SIGMOID) ||
                                (total && total->function == FUNCTION_ADD &&
                                 total->operands.items[0] == share->operands.items[0] &&
                                 applies(share->operands.items[0], FUNCTION_EXP));
    pair->most = is_probability ? 1 : pair->most;
    return is_probability;
}

/* A tensor that was 0 in every sample is given the range of 0 to 1. */
Levels pair_levels(const Pair *pair) {
    const double span = pair->most > pair->least ? pair->most - pair->least : 1;
    const double scale = (float)fmax(span / UINT8_MAX, FLT_MIN);
    return (Levels){scale, INT8_MIN + (int)rint(-pair->least / scale), INT8_MIN, INT8_MAX};
}

typedef struct Insertion {
    Cloner cloner;
    Map pairs;      /* by value */
    Map for_layers; /* by value, what layers read in its place */
} Insertion;

static Value *gains_of(const Pair *pair) {
    Module *module = pair->value->module;
    const char *name = pair->value->name ? pair->value->name : "tensor";
    return ir_weight(module, string_printf(module->context, "%s.gains", name), ELEMENT_F32,
                     SHAPE(dim_constant(module, pair->channels.count)), pair->gains);
}

static Value *apply_gains(const Cloner *cloner, const Pair *pair) {
    Value *source = pair->is_only_for_layers ? pair->value : before_rectifier(pair->value);
    Module *module = source->module;
    module->origin =
        pair->value->op && !pair->is_only_for_layers ? pair->value->op->origin : "quantize";
    Value *scaled = ir_multiply(cloned_value(cloner, source), gains_of(pair));
    scaled = source == pair->value ? scaled : ir_max(scaled, ir_like(scaled, 0));
    scaled->name = pair->value->name;
    return scaled;
}

static void insert_pair(Insertion *insertion, Value *value) {
    const Pair *pair = map_get_pointer(&insertion->pairs, value);
    if (!pair) {
        return;
    }
    Module *module = value->module;
    Cloner *cloner = &insertion->cloner;
    const IntGrid grid = grid_create(module, value->name, pair_levels(pair));
    Value *exact = pair->gains ? apply_gains(cloner, pair) : cloned_value(cloner, value);
    module->origin = "quantize";
    Value *levels = ir_quantize(exact, grid);
    module->origin = "dequantize";
    Value *reals = ir_dequantize(levels, grid);
    module->origin = NULL;
    levels->name = reals->name = value->name;
    map_put_pointer(&insertion->for_layers, value, reals);
    if (!pair->is_only_for_layers) {
        map_put_pointer(&cloner->copies, value,
                        pair->gains ? ir_divide(reals, gains_of(pair)) : reals);
    }
}

static void insert_copy(Insertion *insertion, const Op *op) {
    Module *module = op->module;
    Op *copy = clone_op(&insertion->cloner, op);
    const Pair *pair = op_role(op) == ROLE_LAYER
                           ? map_get_pointer(&insertion->pairs, op->operands.items[0])
                           : NULL;
    Value *correction = NULL;
    if (pair) {
        copy->operands.items[0] = map_get_pointer(&insertion->for_layers, pair->value);
        correction = balance_layer(copy, pair);
    }
    PUSH(module->context, &module->block->ops, copy);
    if (correction) {
        module->origin = op->origin;
        Value *corrected = ir_add(op_result(copy), correction);
        module->origin = NULL;
        corrected->name = op_result(op)->name;
        map_put_pointer(&insertion->cloner.copies, op_result(op), corrected);
    }
}

Cloner pairs_insert(Module *module, const Block *body, Pairs pairs) {
    const Map empty = {.context = module->context};
    Insertion insertion = {{module, empty}, empty, empty};
    EACH(k, pairs) {
        map_put_pointer(&insertion.pairs, pairs.items[k].value, &pairs.items[k]);
    }
    EACH(k, module->inputs) {
        insert_pair(&insertion, module->inputs.items[k].value);
    }
    EACH(k, body->ops) {
        const Op *op = body->ops.items[k];
        insert_copy(&insertion, op);
        EACH(r, op->results) {
            insert_pair(&insertion, op->results.items[r]);
        }
    }
    return insertion.cloner;
}

Ports cloned_ports(const Cloner *cloner, Ports ports) {
    Ports copies = {0};
    EACH(k, ports) {
        Port port = ports.items[k];
        port.value = cloned_value(cloner, port.value);
        for (int level = 0; level < port.lod_levels; level++) {
            port.lod[level] = cloned_value(cloner, port.lod[level]);
        }
        PUSH(cloner->module->context, &copies, port);
    }
    return copies;
}

static bool set_levels(Port *port, const Op *conversion, Value *value) {
    Levels levels;
    if (!grid_read(op_grid(conversion), &levels)) {
        return false;
    }
    port->value = value;
    port->scale = levels.scale;
    port->zero = levels.zero;
    return true;
}

static bool expose_input(Op *op, void *state) {
    (void)state;
    Module *module = op->module;
    for (int k = 0; op->definition == &op_quantize && k < module->inputs.count; k++) {
        Port *port = &module->inputs.items[k];
        const Value *reals = port->value;
        if (reals == op->operands.items[0] && reals->uses == 1 &&
            set_levels(port, op, value_create(module, ELEMENT_I8, reals->shape))) {
            port->value->name = reals->name;
            return op_replace(op, port->value);
        }
    }
    return false;
}

void expose_levels(Module *module) {
    module_rewrite(module, expose_input, NULL);
    EACH(k, module->outputs) {
        Port *port = &module->outputs.items[k];
        const Op *op = value_defined_by(port->value, &op_dequantize);
        if (op) {
            set_levels(port, op, op->operands.items[0]);
        }
    }
}
