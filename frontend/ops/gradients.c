/* The gradient ops that are not derived from their forward op: `gradients`, which stands for a
 * whole backward part, and those whose result in Paddle is no true derivative. */
#include "frontend/backward.h"
#include "frontend/indices.h"
#include "frontend/operands.h"
#include "ir/gradient.h"

static void import_gradients(Import *import) {
    Module *module = import->module;
    Value *loss = input(import, "Loss");
    if (!element_is_float(loss->element)) {
        import_fail(import, "the loss must hold reals, but is %s", value_type_string(loss));
    }
    Gradients *gradients = gradients_create(module);
    const Values sources = inputs(import, "X");
    EACH(k, sources) {
        gradients_watch(gradients, sources.items[k]);
    }
    const Ops ops = module->block->ops;
    gradients_add(gradients, loss,
                  has_input(import, "Loss" GRADIENT_SUFFIX)
                      ? input_as(import, "Loss" GRADIENT_SUFFIX, loss->element, loss->shape)
                      : ir_broadcast(ir_like(loss, 1), loss->shape));
    gradients_propagate(gradients, module->block, ops);
    EACH(k, sources) {
        output_with_lod(import, "X" GRADIENT_SUFFIX, k, gradient_of(gradients, sources.items[k]),
                        input_lod(import, "X", k));
    }
}

/* Only the dense gradient skips the padding row. */
static void import_lookup_table_grad(Import *import) {
    Value *table = input_of_rank(import, "W", 2);
    Value *ids = ir_flatten(input_indices(import, "Ids"));
    ir_check_range(ids, dim_constant(import->module, 0), table->shape.dims[0], "an id");
    Value *rows = input_as(import, "Out" GRADIENT_SUFFIX, table->element,
                           shape_with(table->shape, 0, ids->shape.dims[0]));
    const int64_t padding = attribute_integer(import, "padding_idx", -1);
    if (padding != -1 && !attribute_bool(import, "is_sparse", false)) {
        Value *is_padding =
            ir_equal(ids, ir_scalar(import->module, ELEMENT_I64, (Scalar){padding}));
        rows = ir_select(ir_unsqueeze(is_padding, 1), ir_like(rows, 0), rows);
    }
    output(import, "W" GRADIENT_SUFFIX, ir_scatter_rows(ids, rows, table->shape.dims[0]));
}

IMPORTERS(gradients) = {
    {"gradients", import_gradients,
     .limits = "It is pdcc's own, and stands for a backward part with loops or branches. Any other "
               "`T_grad` is derived from its `T`."},
    {"lookup_table_grad", .import = import_lookup_table_grad},
    {"lookup_table_v2_grad", .import = import_lookup_table_grad},
    {0},
};
