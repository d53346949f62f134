/* Each measurement is a program of its own: copies of the module's body, whose outputs are
 * reductions of the tensors of interest. No tensor has to leave that program. */
#include "cli/calibrate.h"

#include <math.h>
#include <stdio.h>

#include "passes/balance.h"
#include "support/text.h"

enum { MOST_REPORTED_RUNS = 32 };

/* What a module has put aside while it holds a measurement. */
typedef struct Original {
    Block *body;
    Ports outputs;
} Original;

static Original start_measuring(Module *module) {
    const Original original = {module->body, module->outputs};
    module_count_uses(module);
    module->body = module->block = block_create(module);
    module->outputs = (Ports){0};
    return original;
}

static void stop_measuring(Module *module, Original original) {
    module->body = module->block = original.body;
    module->outputs = original.outputs;
    module_count_uses(module);
}

static void add_output(Value *value) {
    Module *module = value->module;
    const Port port = {.name = string_printf(module->context, "%d", module->outputs.count),
                       .value = value};
    PUSH(module->context, &module->outputs, port);
}

static void measure_squares(Value *tensor) {
    add_output(ir_reduce(FUNCTION_ADD, ir_flatten(ir_multiply(tensor, tensor)), 1));
}

/* The number of rows, and then each channel's minimum, maximum and sum. */
static void measure_channels(Value *tensor, int channels) {
    Module *module = tensor->module;
    const Shape shape = tensor->shape;
    const Dim *rows = shape_count(module, shape_part(shape, 0, shape.rank - (channels > 1)));
    Value *matrix = ir_reshape(tensor, SHAPE(rows, dim_constant(module, channels)));
    add_output(ir_dim(ELEMENT_F32, rows));
    add_output(ir_reduce(FUNCTION_MIN, matrix, 1));
    add_output(ir_reduce(FUNCTION_MAX, matrix, 1));
    add_output(ir_reduce(FUNCTION_ADD, matrix, 1));
}

static const char *printable_name(Context *context, const char *name) {
    Text text = {.context = context};
    text_append_json(&text, name ? name : "?");
    return string_copy(context, text_string(&text) + 1, text.length - 2);
}

/* A transposition that a pass has made has the name of what it reads. */
static const char *tensor_name(const Value *value) {
    while (!value->name && op_role(value->op) != ROLE_NONE) {
        value = role_sources(value->op).items[0];
    }
    return printable_name(value->module->context, value->name);
}

/* An empty tensor has a minimum of infinity, and a maximum of minus that. */
static void add_to_channels(const double *measures, void *state) {
    const Pairs *pairs = state;
    EACH(k, *pairs) {
        Pair *pair = &pairs->items[k];
        const int64_t count = pair->channels.count;
        pair->rows += *measures++;
        EACH(c, pair->channels) {
            const Channel seen = {measures[c], measures[count + c], measures[2 * count + c]};
            if (!(seen.least > -INFINITY && seen.most < INFINITY && isfinite(seen.sum))) {
                module_fail(pair->value->module, "the samples give '%s' an infinity or a NaN",
                            tensor_name(pair->value));
            }
            Channel *channel = &pair->channels.items[c];
            *channel = (Channel){fmin(channel->least, seen.least), fmax(channel->most, seen.most),
                                 channel->sum + seen.sum};
        }
        measures += 3 * count;
    }
}

void calibrate_ranges(Module *module, const Samples *samples, Pairs pairs) {
    const Original original = start_measuring(module);
    const Cloner floats = pairs_insert(module, original.body, (Pairs){0});
    EACH(k, pairs) {
        measure_channels(cloned_value(&floats, pairs.items[k].value),
                         pairs.items[k].channels.count);
    }
    samples_run(samples, module, INT64_MAX, add_to_channels, &pairs);
    stop_measuring(module, original);
    const Pair *idle = NULL;
    EACH(k, pairs) {
        Pair *pair = &pairs.items[k];
        pair_balance(pair);
        idle = !idle && pair->least == pair->most ? pair : idle;
    }
    if (idle) {
        fprintf(stderr,
                "pdcc: warning: the samples give '%s' no value but 0, so its range is unknown; "
                "calibrate on inputs like the real ones\n",
                tensor_name(idle->value));
    }
}

/* A line of the report. */
typedef struct Row {
    Value *value;
    const char *name;
    const char *kind;
    const Pair *pair; /* or NULL */
    double signal;    /* sums of squares */
    double noise;
} Row;

typedef VECTOR(Row) Rows;

static const char *kind_of(const Op *op, Role role) {
    return role == ROLE_SUM             ? "add"
           : role == ROLE_AVERAGE       ? "average"
           : op->definition == &op_conv ? "conv"
                                        : "dense";
}

/* A row for each layer, at the end of what it absorbs, and for each other op that gives levels. */
static Rows list_rows(Module *module, Pairs pairs) {
    Context *context = module->context;
    Map pair_of = {.context = context};
    Map row_of = {.context = context};
    EACH(k, pairs) {
        map_put_pointer(&pair_of, pairs.items[k].value, &pairs.items[k]);
    }
    VECTOR(Row *) candidates = {0};
    EACH(k, module->body->ops) {
        const Op *op = module->body->ops.items[k];
        const Role role = op_role(op);
        const Values sources = role == ROLE_NONE ? (Values){0} : role_sources(op);
        Row *row = NULL;
        if (role != ROLE_NONE && !role_continues_layer(role)) {
            row = NEW(context, Row);
            row->kind = kind_of(op, role);
            PUSH(context, &candidates, row);
        } else if (sources.count == 1 && sources.items[0]->uses == 1) {
            row = map_get_pointer(&row_of, sources.items[0]);
        }
        if (row && !row->pair) {
            row->value = op_result(op);
            row->pair = map_get_pointer(&pair_of, row->value);
            row->pair = row->pair && row->pair->is_only_for_layers ? NULL : row->pair;
            map_put_pointer(&row_of, row->value, row);
        }
    }
    Rows rows = {0};
    EACH(k, candidates) {
        Row row = *candidates.items[k];
        row.name = tensor_name(row.value);
        if (row.pair || string_equals(row.kind, "conv") || string_equals(row.kind, "dense")) {
            PUSH(context, &rows, row);
        }
    }
    EACH(k, module->outputs) {
        const Port *port = &module->outputs.items[k];
        if (port->value->element == ELEMENT_F32) {
            PUSH(context, &rows,
                 (Row){.value = port->value,
                       .name = printable_name(context, port->name),
                       .kind = "output",
                       .pair = map_get_pointer(&pair_of, port->value)});
        }
    }
    return rows;
}

static void add_squares(const double *squares, void *state) {
    const Rows *rows = state;
    EACH(k, *rows) {
        rows->items[k].signal += *squares++;
        rows->items[k].noise += *squares++;
    }
}

static int count_float_layers(const Block *block, bool is_outermost) {
    int count = 0;
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        count += (op->definition == &op_conv || op->definition == &op_matmul) &&
                 !(is_outermost && op_role(op) == ROLE_LAYER);
        EACH(b, op->blocks) {
            count += count_float_layers(op->blocks.items[b], false);
        }
    }
    return count;
}

static void print_rows(Context *context, Rows rows) {
    fprintf(stderr, "%-36s %-8s %-24s %8s %9s\n", "tensor", "layer", "int8 range", "error", "SQNR");
    EACH(k, rows) {
        const Row *row = &rows.items[k];
        const char *range =
            row->pair ? string_printf(context, "%.4g to %.4g", row->pair->least, row->pair->most)
                      : "(it gives floats)";
        fprintf(stderr, "%-36s %-8s %-24s ", row->name, row->kind, range);
        const double error = sqrt(row->noise / row->signal);
        if (isfinite(error)) {
            fprintf(stderr, "%7.2f%% %6.1f dB\n", 100 * error, -20 * log10(error));
        } else {
            fprintf(stderr, "%8s %9s\n", "-", "-");
        }
    }
}

void calibrate_report(Module *module, const Samples *samples, Pairs pairs) {
    module_count_uses(module);
    Rows rows = list_rows(module, pairs);
    const Original original = start_measuring(module);
    const Cloner floats = pairs_insert(module, original.body, (Pairs){0});
    const Cloner integers = pairs_insert(module, original.body, pairs);
    EACH(k, rows) {
        Value *exact = cloned_value(&floats, rows.items[k].value);
        Value *rounded = cloned_value(&integers, rows.items[k].value);
        /* Where the data decide a size, the two cannot be compared. */
        if (!value_same_type(exact, rounded)) {
            exact = rounded = ir_like(exact, 0);
        }
        measure_squares(exact);
        measure_squares(ir_subtract(rounded, exact));
    }
    samples_run(samples, module, MOST_REPORTED_RUNS, add_squares, &rows);
    stop_measuring(module, original);
    fputs("The error of the int8 network up to each layer, as a share of the float tensor's RMS:\n",
          stderr);
    print_rows(module->context, rows);
    const int left = count_float_layers(module->body, true);
    if (left > 0) {
        fprintf(stderr, "%d more product%s in floats.\n", left, left == 1 ? " stays" : "s stay");
    }
}
