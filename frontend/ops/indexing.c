/* Ops that read a tensor at positions that another holds: embeddings, gathers and selections; and
 * ops that make such positions. */
#include "frontend/extents.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"

static void import_lookup_table(Import *import) {
    Value *ids = input_ids(import, "Ids", import->variant);
    output(import, "Out", embedded_ids(import, "W", ids));
}

static void import_gather(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_tensor_axis(import, "axis", "Axis", 0, x->shape.rank);
    Value *indices = input_index_list(import, "Index");
    if (!saved_before(import, 3, 0)) {
        indices = indices_from_end(indices, x->shape.dims[axis]);
    }
    output_keeping_rows(import, "Out", 0, ir_gather(x, axis, indices, "an index"), "X");
}

static void import_index_select(Import *import) {
    Value *x = input_of_least_rank(import, "X", 1);
    int axis = attribute_axis(import, "dim", 0, x->shape.rank);
    Value *indices = ir_flatten(input_index_list(import, "Index"));
    Value *out = ir_gather(x, axis, indices_from_end(indices, x->shape.dims[axis]), "an index");
    output_keeping_rows(import, "Out", 0, out, "X");
}

static void import_gather_nd(Import *import) {
    Rows rows = rows_at_tuples(import, input(import, "X"), input_indices(import, "Index"));
    Value *out = ir_gather(rows.table, 0, rows.positions, "an index");
    output(import, "Out", scalar_as_declared(import, "Out", out));
}

static Value *take_indexed(Import *import, Value *x, int axis) {
    return take_along(x, axis,
                      indices_along(import, input_indices(import, "Index"), x->shape, axis));
}

static void import_index_sample(Import *import) {
    output(import, "Out", take_indexed(import, input_of_rank(import, "X", 2), 1));
}

static void import_take_along_axis(Import *import) {
    Value *x = input(import, "Input");
    output(import, "Result",
           take_indexed(import, x, attribute_axis(import, "Axis", 0, x->shape.rank)));
}

static void import_masked_select(Import *import) {
    Value *x = input(import, "X");
    Value *mask = ir_cast(input(import, "Mask"), ELEMENT_BOOL);
    Shape shape = ir_select(mask, x, x)->shape;
    Value *positions = positions_repeated(ir_flatten(ir_broadcast(mask, shape)));
    output(import, "Y", ir_gather(ir_flatten(ir_broadcast(x, shape)), 0, positions, "a position"));
}

static void import_where_index(Import *import) {
    output(import, "Out", nonzero_coordinates(input(import, "Condition")));
}

/* Row i of the result is row i of the candidate that id i names. */
static void import_multiplex(Import *import) {
    Shape shape = input_of_least_rank(import, "X", 1)->shape;
    Values candidates = inputs(import, "X");
    Value *ids = ir_flatten(input_index_list(import, "Ids"));
    ids = ir_assume_dim(ids, 0, shape.dims[0], "the ids");
    ir_check_range(ids, dim_constant(import->module, 0),
                   dim_constant(import->module, candidates.count), "an id");
    ids = vector_along(ids, 0, shape.rank);
    Value *out = candidates.items[0];
    for (int k = 1; k < candidates.count; k++) {
        Value *candidate = ir_assume(candidates.items[k], shape, "each candidate");
        out = ir_select(ir_equal(ids, ir_like(ids, k)), candidate, out);
    }
    output(import, "Out", out);
}

/* An id becomes its position within this shard, or else the value to ignore. */
static void import_shard_index(Import *import) {
    Value *ids = input_indices(import, "X");
    const Dim *count = dim_constant(import->module, attribute_count(import, "index_num", 0));
    const Dim *shards = dim_constant(import->module, attribute_count(import, "nshards", 0));
    ir_check_range(ids, dim_constant(import->module, 0), count, "an id");
    Value *size = ir_dim(ELEMENT_I64, dim_ceil_divide(count, shards));
    Value *is_here =
        ir_equal(ir_divide(ids, size), attribute_scalar(import, "shard_id", NULL, ELEMENT_I64, 0));
    Value *out = ir_select(is_here, ir_binary(FUNCTION_MODULO, ids, size),
                           attribute_scalar(import, "ignore_value", NULL, ELEMENT_I64, -1));
    output(import, "Out", ir_cast(out, input(import, "X")->element));
}

/* A row of the tree holds a node's item, its layer, its parent and its children. Node 0 pads. */
static void import_tdm_child(Import *import) {
    enum { FIRST_CHILD = 3 };
    Module *module = import->module;
    Value *tree = ir_cast(input_of_rank(import, "TreeInfo", 2), ELEMENT_I64);
    Value *nodes = input_indices(import, "X");
    int last = nodes->shape.rank;
    const Dim *count = dim_constant(module, attribute_count(import, "child_nums", 1));
    ir_require_at_most(dim_plus(count, FIRST_CHILD), tree->shape.dims[1],
                       "the tree needs {} columns, but it has {}");
    const Dim *start = dim_constant(module, 0);
    const Dim *one = dim_constant(module, 1);
    Value *children =
        ir_gather(ir_slice(tree, 1, dim_plus(start, FIRST_CHILD), count, 1), 0, nodes, "a node");
    Value *zero = ir_like(tree, 0);
    Value *is_barren = ir_binary(FUNCTION_OR, ir_equal(ir_unsqueeze(nodes, last), zero),
                                 ir_equal(ir_slice(children, last, start, one, 1), zero));
    children = ir_select(is_barren, zero, children);
    Value *items = ir_gather(ir_flatten(ir_slice(tree, 1, start, one, 1)), 0, children, "a child");
    Value *is_leaf = ir_cast(ir_select(is_barren, zero, items), ELEMENT_BOOL);
    Element element = attribute_element(import, "dtype", ELEMENT_I32);
    output(import, "Child", ir_cast(children, element));
    output(import, "LeafMask", ir_cast(is_leaf, element));
}

/* Each row of ids becomes `num_hash` new ones: [..., k] -> [..., num_hash, 1]. */
static void import_hash(Import *import) {
    Module *module = import->module;
    Value *x = input_of_least_rank(import, "X", 2);
    const int64_t seeds = attribute_at_least(import, "num_hash", 1, 1);
    const int64_t modulus = attribute_integer(import, "mod_by", 100000);
    if (x->element != ELEMENT_I32 && x->element != ELEMENT_I64) {
        import_fail(import, "X is %s, expected int32 or int64", value_type_string(x));
    }
    if (modulus < 1) {
        import_fail(import, "mod_by must be positive");
    }
    const Shape rows = shape_part(x->shape, 0, x->shape.rank - 1);
    Op *call = ir_call(module, "hash_rows");
    op_add_argument(call, x);
    op_add_result(call, ELEMENT_I64, shape_append(rows, dim_constant(module, seeds)));
    op_set_dim(call, "rows", shape_count(module, rows));
    op_set_dim(call, "row_size",
               dim_times(x->shape.dims[rows.rank], (int64_t)element_size(x->element)));
    op_set_integer(call, "seeds", seeds);
    op_set_integer(call, "modulus", modulus);
    output(import, "Out", ir_cast(ir_unsqueeze(op_finish(call), x->shape.rank), x->element));
}

IMPORTERS(indexing) = {
    {"gather", import_gather, .limits = "The axis must be a constant."},
    {"gather_nd", .import = import_gather_nd},
    {"hash", import_hash, .lod_from = "X"},
    {"index_sample", .import = import_index_sample},
    {"index_select", .import = import_index_select},
    {"lookup_table", import_lookup_table, .variant = IDS_IN_COLUMN, .lod_from = "Ids"},
    {"lookup_table_v2", import_lookup_table, .variant = IDS_PLAIN, .lod_from = "Ids"},
    {"masked_select", .import = import_masked_select},
    {"multiplex", .import = import_multiplex},
    {"shard_index", import_shard_index, .lod_from = "X"},
    {"take_along_axis", .import = import_take_along_axis},
    {"tdm_child", import_tdm_child, .lod_from = "X"},
    {"where_index", .import = import_where_index},
    {0},
};
