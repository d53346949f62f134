/* A saved program or a module as nodes and edges, which is all that its drawings need. */
#ifndef VIEWS_GRAPH_H
#define VIEWS_GRAPH_H

#include "frontend/source.h"
#include "ir/ir.h"

typedef enum NodeKind {
    NODE_CONSTANT, /* listed, but not drawn */
    NODE_CHECK,    /* the same; also what reserves memory */
    NODE_PORT,
    NODE_SAVED, /* an op of Paddle's */
    NODE_UNSUPPORTED,
    NODE_VIEW,
    NODE_MOVEMENT,
    NODE_ELEMENTWISE,
    NODE_REDUCTION,
    NODE_DENSE,
    NODE_CONTROL,
    NODE_KIND_COUNT
} NodeKind;

extern const char *const node_kind_names[NODE_KIND_COUNT];

/* An op that has blocks is a node before them, a node for each further block, and one after them
 * that gives its results. No string is NULL. */
typedef struct GraphNode {
    NodeKind kind;
    const char *title;  /* the op, or the kernel that it calls */
    const char *origin; /* the Paddle ops that it does */
    Strings names;      /* of its results: Paddle's where they have one */
    const char *type;   /* of the first */
    const char *text;
    int depth;       /* in blocks */
    Integers inputs; /* earlier nodes, each once */
} GraphNode;

typedef struct Graph {
    Context *context;
    VECTOR(GraphNode) nodes;
    Map numbers; /* by op, value or variable: see graph_find */
} Graph;

/* `unsupported` lists op types as they were saved. */
Graph graph_of_source(Context *context, const SourceProgram *program, Strings unsupported);
Graph graph_of_module(const Module *module);
/* The node that an op begins with or that a value comes from, or -1. */
int graph_find(const Graph *graph, const void *key);

/* In Graphviz's language. */
const char *graph_print_dot(const Graph *graph, const char *name);

/* For the two builders. Adding a node returns its number. */
int graph_add(Graph *graph, GraphNode node);
void graph_bind(Graph *graph, const void *key, int number);
/* Adds an input to a node that is about to be added. -1 adds none. */
void graph_link(Graph *graph, GraphNode *node, int input);

#endif
