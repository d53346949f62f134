/* Usage: random_graph SEED STEPS DIRECTORY
 *
 * Writes graph.pdir, and for each sample K its inputs and the evaluator's outputs, as K.in.npz and
 * K.out.npz. Sample 1 has a free extent of 1, and sample 2 one of 0. */
#include "tests/random_graphs/rules.h"

#include "ir/text.h"
#include "runtime/driver/npz_writer.h"
#include "support/file.h"
#include "support/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUT_COUNT = 3, LARGEST_FREE_EXTENT = 9, MOST_ELEMENTS = 20000, MOST_RANK = 5 };
static const double largest_element = 20;

typedef struct Graph {
    Context *context;
    char **arguments;
    Random random;
    Module *modules[WORLD_COUNT];
    Tensors tensors;
} Graph;

static void add_input(Graph *graph, const char *name, int rank) {
    Random *random = &graph->random;
    Shape shapes[WORLD_COUNT] = {0};
    const int special_axis = random_between(random, 0, rank - 2);
    const bool is_all_fixed = random_between(random, 0, 4) == 0;
    for (int axis = 0; axis < rank; axis++) {
        const bool is_last = axis == rank - 1;
        const int fixed = random_between(random, 1, is_last ? 20 : 7);
        const bool is_free =
            !is_all_fixed && (axis == special_axis || random_between(random, 0, 3) >= 2 + is_last);
        for (int world = 0; world < WORLD_COUNT; world++) {
            int extent = is_free ? random_between(random, 2, LARGEST_FREE_EXTENT) : fixed;
            if (is_free && axis == special_axis && (world == 1 || world == 2)) {
                extent = 2 - world;
            }
            Module *module = graph->modules[world];
            shapes[world] = shape_append(shapes[world], is_free && world == SYMBOLIC
                                                            ? dim_symbol(module, "n", 0, MAX_EXTENT)
                                                            : dim_constant(module, extent));
        }
    }
    Tensor input = {0};
    for (int world = 0; world < WORLD_COUNT; world++) {
        Module *module = graph->modules[world];
        input.in[world] = world == SYMBOLIC ? value_create(module, ELEMENT_F32, shapes[world])
                                            : random_tensor(random, module, shapes[world], 2);
        PUSH(graph->context, &module->inputs, (Port){.name = name, .value = input.in[world]});
    }
    PUSH(graph->context, &graph->tensors, input);
}

static const Dim *largest_extent(const Atom *symbol, void *state) {
    (void)state;
    return dim_constant(symbol->dim->module, LARGEST_FREE_EXTENT);
}

/* Large values would make tanh and softmax magnify rounding. */
static bool is_moderate(const Value *value) {
    const float *data = value_data(value);
    if (!data) {
        module_fail(value->module, "the evaluator did not compute %s", value->op->definition->name);
    }
    for (int64_t i = 0; i < value_count(value)->constant; i++) {
        if (!(fabsf(data[i]) <= largest_element)) {
            return false;
        }
    }
    return true;
}

/* A step that is dropped leaves dead code, which the passes must cope with too. */
static void try_step(Graph *graph) {
    const int last = graph->tensors.count - 1;
    const int operand =
        random_between(&graph->random, 0, 4) ? last : random_between(&graph->random, 0, last);
    const Random start = graph->random;
    Tensor result = {0};
    const Value *symbolic = result.in[SYMBOLIC] =
        random_step(&graph->random, graph->tensors, operand, SYMBOLIC);
    if (!symbolic || symbolic->shape.rank > MOST_RANK ||
        dim_substitute(value_count(symbolic), largest_extent, NULL)->constant > MOST_ELEMENTS) {
        return;
    }
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        Random same = start;
        result.in[sample] = random_step(&same, graph->tensors, operand, sample);
        if (!is_moderate(result.in[sample])) {
            return;
        }
    }
    graph->tensors.items[operand].is_used = true;
    PUSH(graph->context, &graph->tensors, result);
}

static void add_outputs(Graph *graph) {
    EACH(i, graph->tensors) {
        const Tensor *tensor = &graph->tensors.items[i];
        if (tensor->is_used && random_between(&graph->random, 0, 9) > 0) {
            continue;
        }
        const char *name = string_printf(graph->context, "t%d", i);
        for (int world = 0; world < WORLD_COUNT; world++) {
            PUSH(graph->context, &graph->modules[world]->outputs,
                 (Port){.name = name, .value = tensor->in[world]});
        }
    }
}

static void write_ports(Context *context, const char *path, Ports ports) {
    pdrt_port *names = NEW_ARRAY(context, pdrt_port, ports.count);
    pdrt_tensor *tensors = NEW_ARRAY(context, pdrt_tensor, ports.count);
    EACH(i, ports) {
        const Value *value = ports.items[i].value;
        names[i].name = ports.items[i].name;
        tensors[i] = (pdrt_tensor){
            .data = value_data(value), .element = PDRT_FLOAT32, .rank = value->shape.rank};
        for (int axis = 0; axis < value->shape.rank; axis++) {
            tensors[i].shape[axis] = value->shape.dims[axis]->constant;
        }
    }
    pdrt_error error = {0};
    if (!pdrt_npz_write(path, ports.count, names, tensors, &error)) {
        context_fail(context, "%s", error.message);
    }
}

static void generate(void *argument) {
    Graph *graph = argument;
    Context *context = graph->context;
    graph->random.state = strtoull(graph->arguments[1], NULL, 10);
    for (int world = 0; world < WORLD_COUNT; world++) {
        graph->modules[world] = module_create(context);
        if (world != SYMBOLIC) {
            graph->modules[world]->fold_limit = INT64_MAX;
        }
    }
    for (int i = 0; i < INPUT_COUNT; i++) {
        add_input(graph, string_printf(context, "x%d", i), 2 + i);
    }
    for (long step = strtol(graph->arguments[2], NULL, 10); step > 0; step--) {
        try_step(graph);
    }
    add_outputs(graph);

    const char *directory = graph->arguments[3];
    const char *text = module_print_whole(graph->modules[SYMBOLIC]);
    directory_create(context, directory);
    file_write(context, path_join(context, directory, "graph.pdir"), text, strlen(text));
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        const Module *module = graph->modules[sample];
        const char *stem = string_printf(context, "%s/%d", directory, sample);
        write_ports(context, string_printf(context, "%s.in.npz", stem), module->inputs);
        write_ports(context, string_printf(context, "%s.out.npz", stem), module->outputs);
    }
}

int main(int count, char **arguments) {
    Graph graph = {.context = count == 4 ? context_create() : NULL, .arguments = arguments};
    if (!graph.context) {
        fputs("usage: random_graph SEED STEPS DIRECTORY\n", stderr);
        return 2;
    }
    const bool is_done = context_try(graph.context, generate, &graph);
    if (!is_done) {
        fprintf(stderr, "%s\n", context_message(graph.context));
    }
    context_destroy(graph.context);
    return is_done ? 0 : 1;
}
