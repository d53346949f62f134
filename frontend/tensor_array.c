/* Tensor arrays: creates them where they are declared, and tracks the type of their items. */
#include "frontend/tensor_array.h"

#include "frontend/offsets.h"
#include "frontend/regions.h"

typedef struct ItemType {
    Element element;
    Shape shape; /* NULL for each extent that may differ between items */
    int lod_levels;
} ItemType;

struct TensorArray {
    Value *handle;
    const SourceVariable *declaration;
    int depth; /* of the frame that it belongs to */
    bool is_written;
    ItemType type;
    /* The lengths of the items' sequences, innermost level first. Unlike offsets, they join. */
    Value *lengths[MAX_LOD_LEVELS];
};

/* Frames further in are unfinished, so the end of this frame's block precedes their ops. */
static Value *create_handle(const Import *import, int depth) {
    Block *block = module_enter(import->module, import->state->frames[depth].target);
    Value *handle = ir_array_create(import->module);
    module_enter(import->module, block);
    return handle;
}

static TensorArray *create_in_frame(const Import *import, const SourceVariable *declaration,
                                    int depth) {
    TensorArray *array = NEW(import->context, TensorArray);
    array->handle = create_handle(import, depth);
    array->handle->name = declaration ? declaration->name : NULL;
    array->declaration = declaration;
    array->depth = depth;
    return array;
}

TensorArray *array_create(const Import *import, const SourceVariable *declaration) {
    return create_in_frame(import, declaration, import->state->depth);
}

TensorArray *variable_array(const Import *import, const FlowVariable *variable) {
    const Content content = variable_content(import, variable);
    if (content.array) {
        return content.array;
    }
    if (content.value || variable->declaration->kind != SOURCE_TENSOR_ARRAY) {
        import_fail(import, "%s is not a tensor array", variable->declaration->name);
    }
    ImportState *state = import->state;
    int depth = 0;
    while (depth < state->depth && state->frames[depth].block != variable->block) {
        depth++;
    }
    state->initial[variable->number].array = create_in_frame(import, variable->declaration, depth);
    return state->initial[variable->number].array;
}

TensorArray *input_array(const Import *import, const char *slot) {
    return variable_array(import, input_variable(import, slot, 0));
}

TensorArray *output_array(const Import *import, const char *slot) {
    const FlowVariable *variable = output_variable(import, slot, 0);
    if (!variable) {
        import_fail(import, "the output %s is missing", slot);
    }
    return variable_array(import, variable);
}

Value *array_length(const TensorArray *array) {
    return ir_array_length(array->handle);
}

const Dim *array_length_dim(const TensorArray *array) {
    return ir_bind(array_length(array), 0, MAX_EXTENT);
}

/* An extent defined further in than the array may differ each time that the item is written. */
static ItemType type_of_item(const Import *import, const TensorArray *array, Content item) {
    const ImportState *state = import->state;
    ItemType type = {item.value->element, item.value->shape, item.lod.levels};
    for (int axis = 0; axis < type.shape.rank && array->depth < state->depth; axis++) {
        if (!is_defined_before(type.shape.dims[axis], state->frames[array->depth + 1].first_atom)) {
            type.shape.dims[axis] = NULL;
        }
    }
    return type;
}

/* Returns whether the array's type changed. */
static bool widen(const Import *import, TensorArray *array, ItemType item) {
    ItemType *type = &array->type;
    if (!array->is_written) {
        array->is_written = true;
        *type = item;
        for (int level = 0; level < item.lod_levels; level++) {
            array->lengths[level] = create_handle(import, array->depth);
        }
        return true;
    }
    if (item.element != type->element || item.shape.rank != type->shape.rank) {
        import_fail(import,
                    "the items of an array must agree in type and rank, but one is %s of rank %d "
                    "and another %s of rank %d",
                    element_long_name(type->element), type->shape.rank,
                    element_long_name(item.element), item.shape.rank);
    }
    bool has_changed = item.lod_levels < type->lod_levels;
    type->lod_levels = has_changed ? item.lod_levels : type->lod_levels;
    for (int axis = 0; axis < item.shape.rank; axis++) {
        if (type->shape.dims[axis] && type->shape.dims[axis] != item.shape.dims[axis]) {
            type->shape.dims[axis] = NULL;
            has_changed = true;
        }
    }
    return has_changed;
}

static Value *as_index(Value *index) {
    return ir_cast(ir_reshape(index, (Shape){0}), ELEMENT_I64);
}

void array_write(const Import *import, TensorArray *array, Value *index, Content item) {
    if (widen(import, array, type_of_item(import, array, item))) {
        for (int depth = array->depth + 1; depth <= import->state->depth; depth++) {
            import->state->frames[depth].is_stale = true;
        }
    }
    index = as_index(index);
    ir_array_write(array->handle, index, item.value);
    for (int level = 0; level < array->type.lod_levels; level++) {
        Value *offsets = item.lod.offsets[item.lod.levels - 1 - level];
        ir_array_write(array->lengths[level], index, offsets_lengths(offsets));
    }
}

static ItemType item_type(const Import *import, const TensorArray *array) {
    if (array->is_written) {
        return array->type;
    }
    const SourceVariable *declaration = array->declaration;
    if (!declaration || declaration->shape.count > MAX_RANK) {
        import_fail(import, "an array is read, but nothing writes it");
    }
    ItemType type = {.element = declaration->element, .shape.rank = declaration->shape.count};
    EACH(axis, declaration->shape) {
        const int64_t extent = declaration->shape.items[axis];
        if (extent >= 0 && extent <= MAX_EXTENT) {
            type.shape.dims[axis] = dim_constant(import->module, extent);
        }
    }
    return type;
}

int array_rank(const Import *import, const TensorArray *array) {
    return item_type(import, array).shape.rank;
}

static const Shape any_vector = {.rank = 1};

Content array_read(const Import *import, const TensorArray *array, Value *index) {
    const ItemType type = item_type(import, array);
    index = as_index(index);
    Content item = {.value = ir_array_read(array->handle, index, type.element, type.shape),
                    .lod.levels = type.lod_levels};
    for (int level = 0; level < type.lod_levels; level++) {
        item.lod.offsets[type.lod_levels - 1 - level] = offsets_from_lengths(
            ir_array_read(array->lengths[level], index, ELEMENT_I64, any_vector));
    }
    return item;
}

Value *array_join(const Import *import, const TensorArray *array, int axis, bool stack) {
    const ItemType type = item_type(import, array);
    if (!stack && type.shape.rank == 0) {
        import_fail(import, "the items of the array have rank 0, so they can only be stacked");
    }
    const Shape shape =
        stack ? shape_insert(type.shape, axis, NULL) : shape_with(type.shape, axis, NULL);
    return ir_array_join(array->handle, axis, stack, type.element, shape);
}

Content array_join_sequences(const Import *import, const TensorArray *array) {
    const int levels = array->type.lod_levels;
    Content joined = {.value = array_join(import, array, 0, false), .lod.levels = levels};
    for (int level = 0; level < levels; level++) {
        joined.lod.offsets[levels - 1 - level] = offsets_from_lengths(
            ir_array_join(array->lengths[level], 0, false, ELEMENT_I64, any_vector));
    }
    return joined;
}

void array_truncate(TensorArray *array, const Dim *length) {
    Value *count = ir_dim(ELEMENT_I64, length);
    ir_array_truncate(array->handle, count);
    for (int level = 0; level < array->type.lod_levels; level++) {
        ir_array_truncate(array->lengths[level], count);
    }
}

static void copy_item(Import *import, void *state, Value *index, Contents carried) {
    (void)carried;
    const ArrayCopy *copy = state;
    Value *from = ir_add(ir_times(index, (double)copy->step), ir_dim(ELEMENT_I64, copy->start));
    array_write(import, copy->to, ir_add(index, ir_dim(ELEMENT_I64, copy->offset)),
                array_read(import, copy->from, from));
}

void array_copy(Import *import, ArrayCopy copy) {
    /* If that changes later in a loop, the loop is imported again. */
    if (copy.from->is_written) {
        import_counted_loop(import, copy.count, (Contents){0}, copy_item, &copy);
    }
}

void array_assign_items(Import *import, TensorArray *to, const TensorArray *from, const Dim *start,
                        const Dim *count, int64_t step) {
    array_copy(import, (ArrayCopy){to, dim_constant(import->module, 0), from, start, count, step});
    array_truncate(to, count);
}

void array_assign(Import *import, TensorArray *to, const TensorArray *from) {
    if (to != from) {
        array_assign_items(import, to, from, dim_constant(import->module, 0),
                           array_length_dim(from), 1);
    }
}
