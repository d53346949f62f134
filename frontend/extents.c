/* Shapes and axes given by a program. */
#include "frontend/extents.h"

#include <inttypes.h>

static void note_signed(const Atom *symbol, void *found) {
    *(bool *)found |= symbol->least < 0;
}

bool extent_may_be_marker(const Dim *extent) {
    bool has_signed_symbol = false;
    dim_visit_symbols(extent, note_signed, &has_signed_symbol);
    return has_signed_symbol && extent->least < 0;
}

const Dim *extent_computed(const Expr *expr) {
    return ir_bind(ir_generate((Shape){0}, expr), 0, MAX_EXTENT);
}

Shape attribute_shape(Import *import, const char *name, const char *slots) {
    Dims dims = attribute_dims(import, name, slots);
    Shape shape = {0};
    EACH(axis, dims) {
        shape = shape_append(shape, dims.items[axis]);
    }
    return shape;
}

Shape attribute_batch_shape(Import *import) {
    Shape from = input_of_least_rank(import, "Input", 1)->shape;
    Shape shape = attribute_shape(import, "shape", NULL);
    if (shape.rank == 0) {
        import_fail(import, "shape must not be empty");
    }
    int source = attribute_axis(import, "input_dim_idx", 0, from.rank);
    Lod lod = input_lod(import, "Input", 0);
    const Dim *batch = source == 0 && lod.levels > 0
                           ? dim_plus(lod.offsets[lod.levels - 1]->shape.dims[0], -1)
                           : from.dims[source];
    return shape_with(shape, attribute_axis(import, "output_dim_idx", 0, shape.rank), batch);
}

int attribute_tensor_axis(Import *import, const char *name, const char *slots, int64_t otherwise,
                          int rank) {
    Integers axes = attribute_fixed_integers(import, name, slots);
    if (axes.count > 1) {
        import_fail(import, "%s must be one number, but it holds %d", name, axes.count);
    }
    return import_axis(import, axes.count == 1 ? axes.items[0] : otherwise, rank);
}

const Dim *attribute_dim(Import *import, const char *name, const char *slots, int64_t otherwise) {
    Dims dims = attribute_dims(import, name, slots);
    if (dims.count > 1) {
        import_fail(import, "%s must be one number, but it holds %d", name, dims.count);
    }
    return dims.count == 1 ? dims.items[0] : dim_constant(import->module, otherwise);
}

int64_t attribute_count(Import *import, const char *name, int64_t otherwise) {
    int64_t count = attribute_integer(import, name, otherwise);
    if (count < 1 || count > MAX_EXTENT) {
        import_fail(import, "%s must be from 1 to %" PRId64 ", but it is %" PRId64, name,
                    MAX_EXTENT, count);
    }
    return count;
}

Value *attribute_tensor(Import *import, Element element) {
    static const char *const names[] = {"values",      "fp32_values",  "fp64_values",
                                        "fp16_values", "int32_values", "int64_values",
                                        "bool_values", "int8_values",  "value"};
    const char *name = names[0];
    for (size_t k = 1; k < COUNT_OF(names) && attribute_reals(import, name).count == 0; k++) {
        name = names[k];
    }
    Reals reals = attribute_reals(import, name);
    Value *values = element_is_float(element) || element == ELEMENT_BOOL
                        ? ir_reals(import->module, element, reals.count, reals.items)
                        : ir_integers(import->module, element, reals.count,
                                      attribute_integers(import, name).items);
    return ir_reshape(values, attribute_shape(import, "shape", NULL));
}

Value *input_of_least_rank(Import *import, const char *slot, int rank) {
    Value *value = input(import, slot);
    if (value->shape.rank < rank) {
        import_fail(import, "%s must have a rank of at least %d, but it is %s", slot, rank,
                    value_type_string(value));
    }
    return value;
}

void output_keeping_rows(Import *import, const char *slot, int index, Value *value,
                         const char *source) {
    Shape from = input(import, source)->shape;
    bool keeps_rows =
        from.rank > 0 && value->shape.rank > 0 && from.dims[0] == value->shape.dims[0];
    output_with_lod(import, slot, index, value,
                    keeps_rows ? input_lod(import, source, 0) : (Lod){0});
}

Value *scalar_as_declared(const Import *import, const char *slot, Value *value) {
    int declared = declared_output_rank(import, slot);
    bool is_vector = declared == 1 || (declared < 0 && saved_before(import, 2, 5));
    return value->shape.rank == 0 && is_vector ? ir_unsqueeze(value, 0) : value;
}

Value *squeeze_as_declared(const Import *import, const char *slot, Value *value, unsigned axes) {
    value = ir_squeeze(value, axes);
    return declared_output_rank(import, slot) == 1 ? scalar_as_declared(import, slot, value)
                                                   : value;
}

Value *vector_along(Value *vector, int axis, int rank) {
    Shape shape = {0};
    while (shape.rank < rank) {
        shape = shape_append(shape, shape.rank == axis ? value_count(vector)
                                                       : dim_constant(vector->module, 1));
    }
    return ir_reshape(vector, shape);
}

Value *expand_to(const Import *import, Value *value, Shape shape) {
    int added = shape.rank - value->shape.rank;
    if (added < 0) {
        import_fail(import, "%s cannot be expanded to %s, which has fewer axes",
                    value_type_string(value), shape_string(import->module, shape));
    }
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const Dim *from = value->shape.dims[axis];
        const Dim *to = shape.dims[added + axis];
        if (from == to || from->least > 1 || from->most < 1 || dim_is(from, 1)) {
            continue;
        }
        Value *extent = ir_dim(ELEMENT_I64, from);
        ir_check(ir_binary(FUNCTION_OR, ir_equal(extent, ir_like(extent, 1)),
                           ir_equal(extent, ir_dim(ELEMENT_I64, to))),
                 "an axis to expand must be 1 or as long as the result's");
        Shape expanded = shape_with(value->shape, axis, to);
        Index i = index_of(expanded);
        const Expr *stride = expr_dim(dim_min(dim_plus(from, -1), dim_constant(import->module, 1)));
        value = ir_generate(
            expanded, expr_load(value, index_with(i, axis, expr_multiply(i.at[axis], stride))));
    }
    return ir_broadcast(value, shape);
}
