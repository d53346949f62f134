/* Ops of graph networks: they send rows along edges, and pool the rows that reach each node. */
#include "frontend/indices.h"
#include "frontend/maths.h"

/* A node that no row reaches gets zeros. */
static Value *pool_rows(Import *import, const char *attribute, Value *rows, Value *nodes,
                        const Dim *node_count) {
    static const char *const names[] = {"SUM", "MEAN", "MIN", "MAX", NULL};
    static const Combination combinations[] = {COMBINE_ADD, COMBINE_MEAN, COMBINE_MIN, COMBINE_MAX};
    rows = ir_assume_dim(rows, 0, nodes->shape.dims[0], "the rows to pool");
    Value *zeros = ir_broadcast(ir_like(rows, 0), shape_with(rows->shape, 0, node_count));
    return scatter_slices(zeros, 0, nodes, rows,
                          combinations[attribute_choice(import, attribute, names)], OLD_IS_DROPPED);
}

static Value *input_nodes(Import *import, const char *slot) {
    return ir_flatten(input_index_list(import, slot));
}

static Value *rows_of_nodes(Import *import, const char *rows, const char *nodes) {
    return ir_gather(input_of_least_rank(import, rows, 1), 0, input_nodes(import, nodes), "a node");
}

/* Both have a row for each edge, and their other axes broadcast. */
static Value *make_messages(Import *import, Value *left, Value *right) {
    static const char *const names[] = {"ADD", "MUL", NULL};
    static const Function functions[] = {FUNCTION_ADD, FUNCTION_MULTIPLY};
    while (left->shape.rank < right->shape.rank) {
        left = ir_unsqueeze(left, 1);
    }
    while (right->shape.rank < left->shape.rank) {
        right = ir_unsqueeze(right, 1);
    }
    return ir_binary(functions[attribute_choice(import, "message_op", names)], left, right);
}

static void import_segment_pool(Import *import) {
    Value *segments = input_nodes(import, "SegmentIds");
    output(import, "Out",
           pool_rows(import, "pooltype", input_of_least_rank(import, "X", 1), segments,
                     extent_covering(segments, "a segment id")));
}

/* The number of nodes is `out_size` where that is above 0, or else the rows of X. */
static void import_send_receive(Import *import) {
    Value *messages = rows_of_nodes(import, "X", "Src_index");
    if (has_input(import, "Y")) {
        messages = make_messages(import, messages, input_of_least_rank(import, "Y", 1));
    }
    const Dim *zero = dim_constant(import->module, 0);
    const Dim *size = dim_max(attribute_dim(import, "out_size", "Out_size", 0), zero);
    const Dim *is_unset = dim_max(dim_plus(dim_times(size, -1), 1), zero);
    const Dim *count = dim_add(size, dim_multiply(is_unset, input(import, "X")->shape.dims[0]));
    Value *nodes = input_nodes(import, "Dst_index");
    ir_check_range(nodes, zero, count, "a node");
    const char *attribute = has_attribute(import, "pool_type") ? "pool_type" : "reduce_op";
    output(import, "Out", pool_rows(import, attribute, messages, nodes, count));
}

static void import_send_between(Import *import) {
    Value *sources = rows_of_nodes(import, "x", "src_index");
    output(import, "out", make_messages(import, sources, rows_of_nodes(import, "y", "dst_index")));
}

IMPORTERS(graphs) = {
    {"graph_send_recv", .import = import_send_receive},
    {"graph_send_ue_recv", .import = import_send_receive},
    {"graph_send_uv", .import = import_send_between},
    {"segment_pool", .import = import_segment_pool},
    {0},
};
