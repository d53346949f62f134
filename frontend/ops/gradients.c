/* The gradient ops that are not derived from their forward op: `gradients`, which stands for a
 * whole backward part, and those whose result in Paddle is no true derivative. */
#include "frontend/backward.h"
#include "frontend/indices.h"
#include "frontend/offsets.h"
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

/* The shows and clicks themselves go back in place of their gradient, for a table to add up. */
static void import_cvm_grad(Import *import) {
    Value *x = input_of_rank(import, "X", 2);
    const Dim *two = dim_constant(import->module, 2);
    const Dim *width = dim_plus(x->shape.dims[1], -2);
    const bool has_counts = attribute_bool(import, "use_cvm", true);
    Value *rest = input_as(import, "Y" GRADIENT_SUFFIX, x->element,
                           shape_with(x->shape, 1, has_counts ? x->shape.dims[1] : width));
    Value *counts = ir_assume_dim(input_of_rank(import, "CVM", 2), 1, two, "CVM");
    const Lod lod = input_lod(import, "X", 0);
    if (lod.levels > 0) {
        Value *owners = offsets_owners(lod.offsets[lod.levels - 1], x->shape.dims[0]);
        counts = ir_gather(counts, 0, owners, "a sequence");
    }
    Value *parts[] = {counts, has_counts ? ir_slice(rest, 1, two, width, 1) : rest};
    output(import, "X" GRADIENT_SUFFIX, ir_concat(parts, 2, 1));
}

/* The batch's own statistics go back in place of the gradients of the running ones. */
static void import_data_norm_grad(Import *import) {
    if (!needs_output(import, "BatchSize" GRADIENT_SUFFIX) &&
        !needs_output(import, "BatchSum" GRADIENT_SUFFIX) &&
        !needs_output(import, "BatchSquareSum" GRADIENT_SUFFIX)) {
        return;
    }
    if (attribute_integer(import, "slot_dim", -1) > 0) {
        import_fail(import, "slot_dim is not supported where the statistics are trained");
    }
    Value *x = input_of_rank(import, "X", 2);
    const Shape row = SHAPE(x->shape.dims[1]);
    Value *count = ir_dim(x->element, x->shape.dims[0]);
    Value *centred = ir_subtract(x, input_as(import, "Means", x->element, row));
    Value *squares = ir_reduce(FUNCTION_ADD, ir_multiply(centred, centred), 1U);
    output(import, "BatchSize" GRADIENT_SUFFIX, ir_broadcast(count, row));
    output(import, "BatchSum" GRADIENT_SUFFIX, ir_flatten(ir_reduce(FUNCTION_ADD, x, 1U)));
    output(import, "BatchSquareSum" GRADIENT_SUFFIX,
           ir_add(ir_flatten(squares), ir_times(count, attribute_real(import, "epsilon", 1e-4))));
}

/* Quantisation-aware training passes the gradient through the rounding as it is. */
static void import_straight_through(Import *import) {
    output(import, "X" GRADIENT_SUFFIX, input(import, "Out" GRADIENT_SUFFIX));
}

IMPORTERS(gradients) = {
    {"fake_quantize_dequantize_grad", .import = import_straight_through},
    {"stright_throuth_estimator_grad", .import = import_straight_through},
    {"cvm_grad", import_cvm_grad, .lod_from = "X"},
    {"data_norm_grad", import_data_norm_grad, .variant = AMENDS_GRADIENT},
    {"gradients", import_gradients,
     .limits = "It is pdcc's own, and stands for a backward part with loops or branches. Any other "
               "`T_grad` is derived from its `T`."},
    {"lookup_table_grad", .import = import_lookup_table_grad},
    {"lookup_table_v2_grad", .import = import_lookup_table_grad},
    {0},
};
