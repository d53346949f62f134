/* The graph of a module: a node for each op and port. */
#include "views/graph.h"

#include "frontend/stand_in.h"
#include "ir/ops.h"
#include "ir/text.h"
#include "support/text.h"

typedef struct Builder {
    Graph graph;
    Printout printout;
} Builder;

static NodeKind loop_kind(const Op *loop) {
    NodeKind kind = NODE_MOVEMENT;
    EACH(i, loop->nests) {
        const Expr *value = loop->nests.items[i].value;
        if (value->has_reduce) {
            return NODE_REDUCTION;
        }
        kind = value->kind == EXPR_APPLY ? NODE_ELEMENTWISE : kind;
    }
    return kind;
}

static NodeKind kind_of(const Op *op) {
    const OpDefinition *definition = op->definition;
    if (definition == &op_constant || definition == &op_extents || definition == &op_variable) {
        return NODE_CONSTANT;
    }
    if (op->blocks.count > 0 || definition->traits & OP_TAKES_ARRAYS) {
        return NODE_CONTROL;
    }
    if (op->results.count == 0) {
        return definition == &op_store ? NODE_PORT : NODE_CHECK;
    }
    if (definition->traits & OP_IS_VIEW || definition == &op_bind) {
        return NODE_VIEW;
    }
    if (definition == &op_loop) {
        return loop_kind(op);
    }
    if (definition == &op_call && string_equals(op_string(op, "kernel"), STAND_IN_KERNEL)) {
        return NODE_UNSUPPORTED;
    }
    if (definition == &op_call || definition == &op_matmul || definition == &op_conv) {
        return NODE_DENSE;
    }
    if (definition == &op_reduce || definition == &op_pool || definition == &op_softmax ||
        definition == &op_layer_norm) {
        return NODE_REDUCTION;
    }
    return definition == &op_elementwise ? NODE_ELEMENTWISE : NODE_MOVEMENT;
}

static const char *title_of(const Op *op) {
    if (op->definition == &op_elementwise || op->definition == &op_reduce) {
        return string_printf(op->module->context, "%s%s",
                             op->definition == &op_reduce ? "reduce_" : "",
                             function_table[op->function].name);
    }
    return op->definition == &op_call ? op_string(op, "kernel") : op->definition->name;
}

static const char *printed_name(const Builder *builder, const Value *value) {
    return map_get_pointer(&builder->printout.names, value);
}

/* A drawing may be passed around, so it holds no parameter's value. */
static const char *statement_of(const Builder *builder, const Op *op) {
    if (op->definition != &op_constant || !value_is_weight(op_result(op))) {
        return map_get_pointer(&builder->printout.statements, op);
    }
    return string_printf(builder->graph.context, "%%%s = constant ... weight=1 : %s",
                         printed_name(builder, op_result(op)), value_type_string(op_result(op)));
}

static void link_values(Builder *builder, GraphNode *node, Values values) {
    EACH(i, values) {
        graph_link(&builder->graph, node, graph_find(&builder->graph, values.items[i]));
    }
}

/* Adds a node that gives these values. */
static int add_source(Builder *builder, GraphNode node, Values values) {
    EACH(i, values) {
        const Value *value = values.items[i];
        PUSH(builder->graph.context, &node.names,
             value->name ? value->name : printed_name(builder, value));
        graph_bind(&builder->graph, value, builder->graph.nodes.count);
    }
    node.type = values.count > 0 ? value_type_string(values.items[0]) : "";
    return graph_add(&builder->graph, node);
}

static void add_block(Builder *builder, const Block *block, int depth);

static void add_blocks(Builder *builder, const Op *op, GraphNode head) {
    GraphNode end = {NODE_CONTROL, string_printf(op->module->context, "end %s", head.title),
                     op->origin, .text = "}", .depth = head.depth};
    EACH(b, op->blocks) {
        const Block *block = op->blocks.items[b];
        const int number = add_source(builder, head, block->arguments);
        add_block(builder, block, head.depth + 1);
        graph_link(&builder->graph, &end, number);
        link_values(builder, &end, block->results);
        head.title = head.text = "else";
    }
    add_source(builder, end, op->results);
}

static void add_block(Builder *builder, const Block *block, int depth) {
    EACH(i, block->ops) {
        const Op *op = block->ops.items[i];
        GraphNode node = {kind_of(op), title_of(op), op->origin, .depth = depth,
                          .text = statement_of(builder, op)};
        link_values(builder, &node, op->operands);
        graph_bind(&builder->graph, op, builder->graph.nodes.count);
        if (op->definition == &op_store && op->operands.items[0]->name) {
            PUSH(builder->graph.context, &node.names, op->operands.items[0]->name);
        }
        if (op->blocks.count > 0) {
            add_blocks(builder, op, node);
        } else {
            add_source(builder, node, op->results);
        }
    }
}

static void add_port(Builder *builder, Port *port, bool is_input) {
    Context *context = builder->graph.context;
    const char *title = is_input ? "input" : "output";
    GraphNode node = {NODE_PORT, title, .type = value_type_string(port->value)};
    node.text = string_printf(context, "%s \"%s\" %%%s : %s", title, port->name,
                              printed_name(builder, port->value), node.type);
    PUSH(context, &node.names, port->name);
    for (int level = -1; level < port->lod_levels; level++) {
        const Value *value = level < 0 ? port->value : port->lod[level];
        if (is_input) {
            graph_bind(&builder->graph, value, builder->graph.nodes.count);
        } else {
            graph_link(&builder->graph, &node, graph_find(&builder->graph, value));
        }
    }
    graph_add(&builder->graph, node);
}

Graph graph_of_module(const Module *module) {
    Context *context = module->context;
    Builder builder = {{context, .numbers = {.context = context}}, module_print_stable(module)};
    EACH(i, module->inputs) {
        add_port(&builder, &module->inputs.items[i], true);
    }
    add_block(&builder, module->body, 0);
    EACH(i, module->outputs) {
        add_port(&builder, &module->outputs.items[i], false);
    }
    return builder.graph;
}
