/* Tensor arrays. ProgramDesc's are values, which `assign` copies; PIR's are references. */
#include "frontend/extents.h"
#include "frontend/regions.h"
#include "frontend/tensor_array.h"

static void import_create_array(Import *import) {
    output_array(import, "Out");
}

static void import_write_to_array(Import *import) {
    array_write(import, output_array(import, "Out"), input(import, "I"),
                input_content(import, "X", 0));
}

static void import_read_from_array(Import *import) {
    output_content(import, "Out", 0,
                   array_read(import, input_array(import, "X"), input(import, "I")));
}

static void import_lod_array_length(Import *import) {
    Value *length = array_length(input_array(import, "X"));
    output(import, "Out", declared_output_rank(import, "Out") == 0 ? length : ir_flatten(length));
}

static void import_assign(Import *import) {
    TensorArray *from = input_array(import, "X");
    array_assign(import, output_array(import, "Out"), from);
}

typedef struct ItemMap {
    const TensorArray *from;
    TensorArray *to;
    int axis;
    Value *filler;
} ItemMap;

static void write_extent(Import *import, void *state, Value *index, Contents carried) {
    (void)carried;
    const ItemMap *map = state;
    const Shape shape = array_read(import, map->from, index).value->shape;
    const Dim *extent =
        map->axis < shape.rank ? shape.dims[map->axis] : dim_constant(index->module, 1);
    array_write(import, map->to, index, (Content){.value = ir_dim(ELEMENT_I32, extent)});
}

static void import_tensor_array_to_tensor(Import *import) {
    const TensorArray *array = input_array(import, "X");
    const bool stack = attribute_bool(import, "use_stack", false);
    const int axis = attribute_axis(import, "axis", 0, array_rank(import, array) + stack);
    output(import, "Out", array_join(import, array, axis, stack));
    if (needs_output(import, "OutIndex")) {
        static const SourceVariable extents = {.name = "extents", .element = ELEMENT_I32};
        ItemMap map = {array, array_create(import, &extents), axis, NULL};
        import_counted_loop(import, array_length_dim(array), (Contents){0}, write_extent, &map);
        output(import, "OutIndex", array_join(import, map.to, 0, true));
    }
}

static void write_filled(Import *import, void *state, Value *index, Contents carried) {
    (void)carried;
    const ItemMap *map = state;
    const Value *item = array_read(import, map->from, index).value;
    Value *filled = ir_broadcast(ir_cast(map->filler, item->element), item->shape);
    array_write(import, map->to, index, (Content){.value = filled});
}

static void import_create_array_like(Import *import) {
    ItemMap map = {input_array(import, "input"), output_array(import, "out"), 0,
                   attribute_scalar(import, "val", NULL, ELEMENT_F64, 0)};
    import_counted_loop(import, array_length_dim(map.from), (Contents){0}, write_filled, &map);
}

/* A position, counted from the end if it is negative, and clamped to [0, length]. */
static const Dim *position_in(const Dim *position, const Dim *length) {
    const Dim *zero = dim_constant(length->module, 0);
    const Dim *is_negative = dim_times(dim_max(dim_min(position, zero), dim_plus(zero, -1)), -1);
    return dim_min(dim_max(dim_add(position, dim_multiply(is_negative, length)), zero), length);
}

static void slice_array(Import *import, const char *input_slot, const char *output_slot) {
    const TensorArray *array = input_array(import, input_slot);
    const Dim *length = array_length_dim(array);
    const Dim *start =
        position_in(attribute_dim(import, "starts", "StartsTensor StartsTensorList", 0), length);
    const FlowVariable *result = output_variable(import, output_slot, 0);
    if (result && result->declaration->kind != SOURCE_TENSOR_ARRAY) {
        output_content(import, output_slot, 0,
                       array_read(import, array, ir_dim(ELEMENT_I64, start)));
        return;
    }
    const Dim *end =
        position_in(attribute_dim(import, "ends", "EndsTensor EndsTensorList", MAX_EXTENT), length);
    const Dim *count = dim_max(dim_subtract(end, start), dim_constant(import->module, 0));
    array_assign_items(import, output_array(import, output_slot), array, start, count, 1);
}

static void import_slice(Import *import) {
    slice_array(import, "Input", "Out");
}

static void import_slice_array(Import *import) {
    slice_array(import, "input", "out");
}

static void import_reverse(Import *import) {
    const TensorArray *array = input_array(import, "X");
    TensorArray *reversed = output_array(import, "Out");
    if (reversed == array) {
        import_fail(import, "reversing an array in place is not supported");
    }
    const Dim *length = array_length_dim(array);
    array_assign_items(import, reversed, array, dim_plus(length, -1), length, -1);
}

static void import_array_pop(Import *import) {
    TensorArray *array = input_array(import, "input");
    const Dim *length = array_length_dim(array);
    const Dim *index = attribute_dim(import, "index", NULL, -1);
    index = index->most < 0 ? dim_add(index, length) : index;
    output_content(import, "out", 0, array_read(import, array, ir_dim(ELEMENT_I64, index)));
    const Dim *next = dim_plus(index, 1);
    array_copy(import, (ArrayCopy){array, index, array, next, dim_subtract(length, next), 1});
    array_truncate(array, dim_plus(length, -1));
    output_content(import, "array_out", 0, (Content){.array = array});
}

static const char read_limits[] = "Reading an item that was never written is an error.";

IMPORTERS(arrays) = {
    {"create_array", .import = import_create_array},
    {"create_array_like", .import = import_create_array_like},
    {"write_to_array", import_write_to_array,
     .limits = "All items have one element type and rank. They keep the LoD levels that all have."},
    {"read_from_array", import_read_from_array, .limits = read_limits},
    {"lod_array_length", .import = import_lod_array_length},
    {"tensor_array_to_tensor", .import = import_tensor_array_to_tensor},
    {"array_pop", .import = import_array_pop},
    {"slice_array", .import = import_slice_array},
    {"slice_array_dense", .import = import_slice_array},
    {"assign[array]", .import = import_assign},
    {"memcpy[array]", .import = import_assign},
    {"memcpy_d2h[array]", .import = import_assign},
    {"share_data[array]", .import = import_assign},
    {"slice[array]", .import = import_slice},
    {"reverse[array]", .import = import_reverse},
    {0},
};
