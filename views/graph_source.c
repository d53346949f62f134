/* The graph of a saved program. An op may assign a variable again, so an edge comes from the last
 * op that did. */
#include "views/graph.h"

#include "frontend/source_print.h"
#include "support/text.h"

typedef struct Builder {
    Graph graph;
    Map unsupported;
    Map read; /* the variables that anything reads */
} Builder;

/* A variable that nothing has written, such as a weight, gets a node of its own. */
static void link_variable(Builder *builder, GraphNode *node, const SourceVariable *variable) {
    Graph *graph = &builder->graph;
    if (variable && graph_find(graph, variable) < 0) {
        GraphNode source = {variable->is_persistable ? NODE_CONSTANT : NODE_PORT,
                            variable->is_persistable ? "persistable" : "feed",
                            .type = source_print_type(graph->context, variable)};
        source.text =
            string_printf(graph->context, "%s %s: %s", source.title, variable->name, source.type);
        PUSH(graph->context, &source.names, variable->name);
        graph_bind(graph, variable, graph_add(graph, source));
    }
    graph_link(graph, node, variable ? graph_find(graph, variable) : -1);
}

static Strings names_in(Context *context, const SourceSlots *slots) {
    Strings names = {0};
    EACH(i, *slots) {
        EACH(j, slots->items[i].variables) {
            PUSH(context, &names, slots->items[i].variables.items[j]);
        }
    }
    return names;
}

static Strings names_read(Context *context, const SourceOp *op) {
    Strings names = names_in(context, &op->inputs);
    EACH(i, op->attributes) {
        const SourceAttribute *attribute = &op->attributes.items[i];
        for (int k = 0; attribute->kind == SOURCE_VARIABLES && k < attribute->strings.count; k++) {
            PUSH(context, &names, attribute->strings.items[k]);
        }
    }
    return names;
}

static void note_read(Builder *builder, const SourceBlock *block, const char *name) {
    map_put_pointer(&builder->read, source_find_variable(block, name), block);
}

/* Adds a node that writes these variables. Those that are read lead, so that a batch norm goes by
 * its result and not by its statistics. */
static int add_writer(Builder *builder, GraphNode node, const SourceBlock *block, Strings names) {
    Graph *graph = &builder->graph;
    for (int leads = 1; leads >= 0; leads--) {
        EACH(i, names) {
            const SourceVariable *variable = source_find_variable(block, names.items[i]);
            if (variable &&
                leads == (!variable->is_persistable && map_get_pointer(&builder->read, variable))) {
                node.type = node.type ? node.type : source_print_type(graph->context, variable);
                PUSH(graph->context, &node.names, variable->name);
                graph_bind(graph, variable, graph->nodes.count);
            }
        }
    }
    return graph_add(graph, node);
}

static void add_block(Builder *builder, const SourceBlock *block, int depth);

static Strings arguments_of(const SourceOp *op) {
    const SourceAttribute *arguments = source_find_attribute(op, "arguments");
    return arguments ? arguments->strings : (Strings){0};
}

/* Whatever a block leaves behind, its end stands for. */
static void link_leaves(Graph *graph, GraphNode *end, int first) {
    bool *is_used = NEW_ARRAY(graph->context, bool, graph->nodes.count - first);
    for (int number = graph->nodes.count - 1; number >= first; number--) {
        const GraphNode *node = &graph->nodes.items[number];
        if (!is_used[number - first] && node->kind != NODE_CONSTANT) {
            PUSH(graph->context, &end->inputs, number);
        }
        EACH(i, node->inputs) {
            if (node->inputs.items[i] >= first) {
                is_used[node->inputs.items[i] - first] = true;
            }
        }
    }
}

static void add_op(Builder *builder, const SourceBlock *block, const SourceOp *op, int depth) {
    Graph *graph = &builder->graph;
    Context *context = graph->context;
    GraphNode node = {NODE_SAVED, op->saved_type, op->saved_type,
                      .text = source_print_op(context, block, op), .depth = depth};
    const Strings reads = names_read(context, op);
    EACH(i, reads) {
        const SourceVariable *variable = source_find_variable(block, reads.items[i]);
        if (variable && (variable->kind == SOURCE_TENSOR || graph_find(graph, variable) >= 0)) {
            link_variable(builder, &node, variable);
        }
    }
    if (map_get(&builder->unsupported, op->saved_type)) {
        node.kind = NODE_UNSUPPORTED;
    } else if (reads.count == 0 && string_starts_with(op->saved_type, "pd_op.full")) {
        node.kind = NODE_CONSTANT;
    }
    GraphNode end = {NODE_CONTROL, string_printf(context, "end %s", op->saved_type), op->saved_type,
                     .text = "}", .depth = depth};
    EACH(i, op->attributes) {
        EACH(j, op->attributes.items[i].blocks) {
            const SourceBlock *inner = op->attributes.items[i].blocks.items[j];
            node.kind = node.kind == NODE_SAVED ? NODE_CONTROL : node.kind;
            const int first = add_writer(builder, node, inner, arguments_of(op));
            add_block(builder, inner, depth + 1);
            link_leaves(graph, &end, first);
            node.title = node.text = "else";
        }
    }
    add_writer(builder, end.inputs.count > 0 ? end : node, block, names_in(context, &op->outputs));
}

static void add_block(Builder *builder, const SourceBlock *block, int depth) {
    EACH(i, block->ops) {
        add_op(builder, block, block->ops.items[i], depth);
    }
}

Graph graph_of_source(Context *context, const SourceProgram *program, Strings unsupported) {
    const Map empty = {.context = context};
    Builder builder = {{context, .numbers = empty}, empty, empty};
    const SourceBlock *main_block = program->blocks.items[0];
    EACH(i, unsupported) {
        map_put(&builder.unsupported, unsupported.items[i], program);
    }
    EACH(i, program->fetches) {
        note_read(&builder, main_block, program->fetches.items[i].variable);
    }
    EACH(i, program->blocks) {
        const SourceBlock *block = program->blocks.items[i];
        EACH(j, block->ops) {
            const Strings reads = names_read(context, block->ops.items[j]);
            EACH(k, reads) {
                note_read(&builder, block, reads.items[k]);
            }
        }
    }
    EACH(i, program->feeds) {
        link_variable(&builder, &(GraphNode){0},
                      source_find_variable(main_block, program->feeds.items[i]));
    }
    add_block(&builder, main_block, 0);
    EACH(i, program->fetches) {
        const SourceFetch *fetch = &program->fetches.items[i];
        const SourceVariable *variable = source_find_variable(main_block, fetch->variable);
        GraphNode node = {NODE_PORT, "fetch", .type = source_print_type(context, variable),
                          .text = string_printf(context, "fetch %s", fetch->name)};
        PUSH(context, &node.names, fetch->name);
        link_variable(&builder, &node, variable);
        graph_add(&builder.graph, node);
    }
    return builder.graph;
}
