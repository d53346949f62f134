/* Tensor arrays. The items of one lie end to end in a store that is kept between runs.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/array.h"

#include "runtime/core/context.h"
#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/core/message.h"

#include <string.h>

/* The part of the store that an index has. That of an absent item has no capacity. */
typedef struct array_slot {
    int64_t offset;
    int64_t capacity;
} array_slot;

/* The start of a slot. The elements follow the shape. */
typedef struct array_item {
    pdrt_element element;
    int rank;
    int64_t shape[];
} array_item;

static array_slot *slot_at(const pdrt_array *array, int64_t index) {
    return (array_slot *)(void *)array->slots.data + index;
}

static array_item *item_at(const pdrt_array *array, int64_t index) {
    return (void *)(array->store.data + slot_at(array, index)->offset);
}

/* The rank of an item that was removed, whose slot can be used again. */
enum { TAKEN = -1 };

static bool is_present(const pdrt_array *array, int64_t index) {
    return slot_at(array, index)->capacity > 0 && item_at(array, index)->rank != TAKEN;
}

static int64_t tensor_bytes(pdrt_element element, int rank, const int64_t *shape) {
    return PDRT_PRODUCT(pdrt_product(rank, shape), pdrt_element_bytes(element));
}

pdrt_array *pdrt_array_resume(pdrt_context *context, int number) {
    return &context->arrays[number];
}

pdrt_array *pdrt_array_create(pdrt_context *context, int number) {
    pdrt_array *array = pdrt_array_resume(context, number);
    pdrt_array_truncate(array, 0);
    return array;
}

int64_t pdrt_array_length(const pdrt_array *array) {
    return array->length;
}

int pdrt_array_has(const pdrt_array *array, int64_t index) {
    return index >= 0 && index < array->length && is_present(array, index);
}

void pdrt_array_truncate(pdrt_array *array, int64_t length) {
    if (length <= 0) {
        array->length = 0;
        array->stored_bytes = 0;
    } else if (length < array->length) {
        array->length = length;
    }
}

static pdrt_status lengthen(pdrt_context *context, pdrt_array *array, int64_t length) {
    const int64_t used = array->length * (int64_t)sizeof(array_slot);
    const int64_t needed = length * (int64_t)sizeof(array_slot);
    PDRT_TRY(pdrt_context_grow(context, &array->slots, needed, used));
    memset(array->slots.data + used, 0, (size_t)(needed - used));
    array->length = length;
    return PDRT_OK;
}

/* Moves a slot to the end of the store. It at least doubles, so that the space abandoned by an
 * item that keeps growing stays below the space that it has. */
static pdrt_status enlarge(pdrt_context *context, pdrt_array *array, array_slot *slot,
                           int64_t bytes) {
    const int64_t doubled = 2 * slot->capacity;
    const int64_t capacity = pdrt_block_round(bytes > doubled ? bytes : doubled);
    const int64_t end = pdrt_size_add(array->stored_bytes, capacity);
    PDRT_TRY(pdrt_context_grow(context, &array->store, end, array->stored_bytes));
    *slot = (array_slot){array->stored_bytes, capacity};
    array->stored_bytes = end;
    return PDRT_OK;
}

pdrt_status pdrt_array_write(pdrt_context *context, pdrt_array *array, int64_t index,
                             pdrt_element element, int rank, const int64_t *shape,
                             const void *data) {
    if (index < 0 || index >= PDRT_MAX_EXTENT) {
        return pdrt_fail(context, PDRT_BAD_INPUT, "cannot write at index {} of an array", &index);
    }
    if (index >= array->length) {
        PDRT_TRY(lengthen(context, array, index + 1));
    }
    const int64_t bytes = data ? tensor_bytes(element, rank, shape) : 0;
    const int64_t header = (int64_t)(sizeof(array_item) + (size_t)rank * sizeof(int64_t));
    const int64_t needed = pdrt_size_add(header, bytes);
    if (needed > slot_at(array, index)->capacity) {
        PDRT_TRY(enlarge(context, array, slot_at(array, index), needed));
    }
    array_item *item = item_at(array, index);
    item->element = element;
    item->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        item->shape[axis] = shape[axis];
    }
    if (bytes > 0) {
        memcpy(item->shape + rank, data, (size_t)bytes);
    }
    return PDRT_OK;
}

/* Checks that an item is there and has the type and shape given, where -1 matches any extent. */
static pdrt_status check_item(pdrt_context *context, const pdrt_array *array, int64_t index,
                              pdrt_element element, int rank, const int64_t *shape) {
    if (index < 0 || index >= array->length) {
        return pdrt_fail(context, PDRT_BAD_INPUT, "index {} is outside an array of length {}",
                         PDRT_NUMBERS(index, array->length));
    }
    if (!is_present(array, index)) {
        return pdrt_fail(context, PDRT_BAD_INPUT, "item {} of the array was never written", &index);
    }
    const array_item *item = item_at(array, index);
    bool matches = item->element == element && item->rank == rank;
    for (int axis = 0; matches && axis < rank; axis++) {
        matches = shape[axis] < 0 || shape[axis] == item->shape[axis];
    }
    if (matches) {
        return PDRT_OK;
    }
    pdrt_fail(context, PDRT_BAD_INPUT, "item {} of the array is ", &index);
    pdrt_error_add(context->error, pdrt_element_name(item->element), NULL);
    pdrt_error_add_shape(context->error, item->rank, item->shape);
    pdrt_error_add(context->error, ", expected ", NULL);
    pdrt_error_add(context->error, pdrt_element_name(element), NULL);
    pdrt_error_add_shape(context->error, rank, shape);
    return PDRT_BAD_INPUT;
}

pdrt_status pdrt_array_read(pdrt_context *context, const pdrt_array *array, int64_t index,
                            int chunk, pdrt_element element, int rank, int64_t *shape,
                            const void **data) {
    PDRT_TRY(check_item(context, array, index, element, rank, shape));
    const array_item *item = item_at(array, index);
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = item->shape[axis];
    }
    const int64_t bytes = tensor_bytes(element, rank, shape);
    return data ? pdrt_keep(context, chunk, item->shape + rank, bytes, data) : PDRT_OK;
}

pdrt_status pdrt_array_take(pdrt_context *context, pdrt_array *array, int64_t index, int chunk,
                            pdrt_element element, int rank, int64_t *shape, const void **data) {
    if (pdrt_array_has(array, index)) {
        PDRT_TRY(pdrt_array_read(context, array, index, chunk, element, rank, shape, data));
        item_at(array, index)->rank = TAKEN;
        return PDRT_OK;
    }
    const int64_t bytes = tensor_bytes(element, rank, shape);
    char *zeros = NULL;
    PDRT_TRY(pdrt_reserve(context, chunk, bytes, &zeros));
    *data = memset(zeros, 0, (size_t)bytes);
    return PDRT_OK;
}

/* Checks that the items fit together, and completes the shape of the result. */
static pdrt_status measure_join(pdrt_context *context, const pdrt_array *array, int axis,
                                bool stack, pdrt_element element, int rank, int64_t *shape) {
    int64_t expected[PDRT_MAX_RANK] = {0};
    int item_rank = 0;
    for (int other = 0; other < rank; other++) {
        if (other != axis || !stack) {
            expected[item_rank++] = other == axis ? -1 : shape[other];
        }
    }
    int64_t joined = 0;
    for (int64_t index = 0; index < array->length; index++) {
        PDRT_TRY(check_item(context, array, index, element, item_rank, expected));
        const array_item *item = item_at(array, index);
        memcpy(expected, item->shape, (size_t)item_rank * sizeof(int64_t));
        if (!stack) {
            expected[axis] = -1;
        }
        joined = pdrt_size_add(joined, stack ? 1 : item->shape[axis]);
    }
    if (shape[axis] >= 0 ? joined != shape[axis] : joined > PDRT_MAX_EXTENT) {
        return pdrt_fail(context, PDRT_BAD_INPUT,
                         shape[axis] >= 0
                             ? "the array joins to an extent of {}, expected {}"
                             : "the array joins to an extent of {}, which is too large",
                         PDRT_NUMBERS(joined, shape[axis]));
    }
    for (int other = 0; other < rank; other++) {
        const int64_t extent =
            other == axis ? joined : expected[stack && other > axis ? other - 1 : other];
        shape[other] = extent > 0 ? extent : 0;
    }
    return PDRT_OK;
}

pdrt_status pdrt_array_join(pdrt_context *context, const pdrt_array *array, int axis, int stack,
                            int chunk, pdrt_element element, int rank, int64_t *shape,
                            const void **data) {
    PDRT_TRY(measure_join(context, array, axis, stack != 0, element, rank, shape));
    if (!data) {
        return PDRT_OK;
    }
    const int64_t bytes = tensor_bytes(element, rank, shape);
    char *target = NULL;
    PDRT_TRY(pdrt_reserve(context, chunk, bytes, &target));
    *data = target;
    if (bytes == 0) {
        return PDRT_OK;
    }
    /* Seen as [rows, axis and beyond], each item is a band of columns of the result. */
    const int64_t rows = pdrt_product(axis, shape);
    const int64_t slice_bytes = tensor_bytes(element, rank - axis - 1, shape + axis + 1);
    const int64_t row_bytes = shape[axis] * slice_bytes;
    for (int64_t index = 0; index < array->length; index++) {
        const array_item *item = item_at(array, index);
        const char *source = (const char *)(item->shape + item->rank);
        const int64_t band_bytes = (stack ? 1 : item->shape[axis]) * slice_bytes;
        for (int64_t row = 0; row < rows; row++) {
            memcpy(target + row * row_bytes, source + row * band_bytes, (size_t)band_bytes);
        }
        target += band_bytes;
    }
    return PDRT_OK;
}
