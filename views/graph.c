/* Adding and finding nodes. */
#include "views/graph.h"

const char *const node_kind_names[NODE_KIND_COUNT] = {
    [NODE_CONSTANT] = "constant",
    [NODE_CHECK] = "check",
    [NODE_PORT] = "port",
    [NODE_SAVED] = "saved",
    [NODE_UNSUPPORTED] = "unsupported",
    [NODE_VIEW] = "view",
    [NODE_MOVEMENT] = "movement",
    [NODE_ELEMENTWISE] = "elementwise",
    [NODE_REDUCTION] = "reduction",
    [NODE_DENSE] = "dense",
    [NODE_CONTROL] = "control",
};

int graph_add(Graph *graph, GraphNode node) {
    const char **strings[] = {&node.title, &node.origin, &node.type, &node.text};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = *strings[i] ? *strings[i] : "";
    }
    PUSH(graph->context, &graph->nodes, node);
    return graph->nodes.count - 1;
}

void graph_bind(Graph *graph, const void *key, int number) {
    map_put_pointer(&graph->numbers, key, COPY_ARRAY(graph->context, int, &number, 1));
}

int graph_find(const Graph *graph, const void *key) {
    const int *number = map_get_pointer(&graph->numbers, key);
    return number ? *number : -1;
}

void graph_link(Graph *graph, GraphNode *node, int input) {
    EACH(i, node->inputs) {
        if (node->inputs.items[i] == input) {
            return;
        }
    }
    if (input >= 0) {
        PUSH(graph->context, &node->inputs, input);
    }
}
