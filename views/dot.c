/* A graph in Graphviz's language. A node goes by its result's name, so that two passes' graphs
 * differ only where the ops do. Blocks are clusters. */
#include "views/graph.h"

#include "support/text.h"

static const char *const fills[NODE_KIND_COUNT] = {
    [NODE_PORT] = "#e2e8f0",      [NODE_SAVED] = "#dbeafe",    [NODE_UNSUPPORTED] = "#fecaca",
    [NODE_VIEW] = "#ffffff",      [NODE_MOVEMENT] = "#fef3c7", [NODE_ELEMENTWISE] = "#d1fae5",
    [NODE_REDUCTION] = "#cffafe", [NODE_DENSE] = "#dbeafe",    [NODE_CONTROL] = "#ede9fe",
};

/* Inside quotes, Graphviz reads escapes and also entities. */
static void append_escaped(Text *text, const char *string) {
    for (const char *at = string_printable(text->context, string); *at; at++) {
        if (*at == '&') {
            text_append(text, "&amp;");
        } else {
            text_printf(text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
        }
    }
}

static const char *choose_identifier(Map *counts, const GraphNode *node) {
    Text text = {.context = counts->context};
    append_escaped(&text, node->names.count > 0 ? node->names.items[0] : node->title);
    int *count = map_get(counts, text_string(&text));
    if (!count) {
        count = NEW(counts->context, int);
        map_put(counts, text_string(&text), count);
    }
    if (++*count > 1) {
        text_printf(&text, "&%d", *count); /* no name has a bare ampersand */
    }
    return text_string(&text);
}

static void print_node(Text *text, const GraphNode *node, const char *identifier) {
    text_printf(text, "%*s\"%s\" [label=\"", 2 * node->depth + 2, "", identifier);
    append_escaped(text, node->title);
    if (node->origin[0] && !string_equals(node->origin, node->title)) {
        text_append(text, " (");
        append_escaped(text, node->origin);
        text_append(text, ")");
    }
    if (node->names.count > 0) {
        text_append(text, "\\n");
        append_escaped(text, node->names.items[0]);
        text_append(text, " ");
        append_escaped(text, node->type);
    }
    text_printf(text, "\", fillcolor=\"%s\"];\n", fills[node->kind]);
}

const char *graph_print_dot(const Graph *graph, const char *name) {
    Context *context = graph->context;
    Text text = {.context = context};
    Text edges = {.context = context};
    Map counts = {.context = context};
    const char **identifiers = NEW_ARRAY(context, const char *, graph->nodes.count);
    int depth = 0;
    int clusters = 0;
    text_printf(&text,
                "digraph \"%s\" {\n"
                "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=10];\n",
                name);
    EACH(i, graph->nodes) {
        const GraphNode *node = &graph->nodes.items[i];
        if (!fills[node->kind]) {
            continue;
        }
        for (; depth < node->depth; depth++) {
            text_printf(&text, "%*ssubgraph cluster_%d {\n", 2 * depth + 2, "", clusters++);
        }
        for (; depth > node->depth; depth--) {
            text_printf(&text, "%*s}\n", 2 * depth, "");
        }
        identifiers[i] = choose_identifier(&counts, node);
        print_node(&text, node, identifiers[i]);
        EACH(k, node->inputs) {
            if (identifiers[node->inputs.items[k]]) {
                text_printf(&edges, "  \"%s\" -> \"%s\";\n", identifiers[node->inputs.items[k]],
                            identifiers[i]);
            }
        }
    }
    text_printf(&text, "%s}\n", text_string(&edges));
    return text_string(&text);
}
