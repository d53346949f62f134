/* The elements of tensor arrays on the device. Each index keeps its place from run to run.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_array.h"

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/cuda/device_context.h"

#include <string.h>

typedef struct item_place {
    int64_t offset;
    int64_t capacity;
    int64_t bytes;
} item_place;

static pdrt_cuda_array *elements_of(const pdrt_context *context, const pdrt_array *array) {
    return &context->device->arrays[array - context->arrays];
}

static item_place *place_at(const pdrt_cuda_array *elements, int64_t index) {
    return (item_place *)(void *)elements->places.data + index;
}

static int64_t tensor_bytes(pdrt_element element, int rank, const int64_t *shape) {
    return PDRT_PRODUCT(pdrt_product(rank, shape), pdrt_element_bytes(element));
}

static pdrt_status make_room(pdrt_context *context, pdrt_cuda_array *elements, int64_t index,
                             int64_t bytes) {
    if (index >= elements->place_count) {
        const int64_t used = elements->place_count * (int64_t)sizeof(item_place);
        const int64_t needed = (index + 1) * (int64_t)sizeof(item_place);
        PDRT_TRY(pdrt_context_grow(context, &elements->places, needed, used));
        memset(elements->places.data + used, 0, (size_t)(needed - used));
        elements->place_count = index + 1;
    }
    item_place *place = place_at(elements, index);
    if (bytes > place->capacity) {
        const int64_t doubled = 2 * place->capacity;
        const int64_t capacity = pdrt_block_round(bytes > doubled ? bytes : doubled);
        const int64_t end = pdrt_size_add(elements->stored_bytes, capacity);
        PDRT_TRY(pdrt_cuda_grow(context, &elements->store, end, elements->stored_bytes));
        place->offset = elements->stored_bytes;
        place->capacity = capacity;
        elements->stored_bytes = end;
    }
    place->bytes = bytes;
    return PDRT_OK;
}

pdrt_status pdrt_cuda_array_write(pdrt_context *context, pdrt_array *array, int64_t index,
                                  pdrt_element element, int rank, const int64_t *shape,
                                  const void *data) {
    pdrt_cuda_array *elements = elements_of(context, array);
    const int64_t bytes = tensor_bytes(element, rank, shape);
    PDRT_TRY(pdrt_array_write(context, array, index, element, rank, shape, NULL));
    const pdrt_status status = make_room(context, elements, index, bytes);
    if (status != PDRT_OK) {
        pdrt_array_truncate(array, index); /* the next run may resume the array */
        return status;
    }
    return bytes == 0
               ? PDRT_OK
               : pdrt_cuda_copy(context, elements->store.data + place_at(elements, index)->offset,
                                data, bytes);
}

pdrt_status pdrt_cuda_array_read(pdrt_context *context, const pdrt_array *array, int64_t index,
                                 int chunk, pdrt_element element, int rank, int64_t *shape,
                                 const void **data) {
    PDRT_TRY(pdrt_array_read(context, array, index, chunk, element, rank, shape, NULL));
    const pdrt_cuda_array *elements = elements_of(context, array);
    const item_place *place = place_at(elements, index);
    char *target = NULL;
    PDRT_TRY(pdrt_cuda_reserve(context, chunk, place->bytes, &target));
    *data = target;
    return place->bytes == 0 ? PDRT_OK
                             : pdrt_cuda_copy(context, target, elements->store.data + place->offset,
                                              place->bytes);
}

pdrt_status pdrt_cuda_array_take(pdrt_context *context, pdrt_array *array, int64_t index, int chunk,
                                 pdrt_element element, int rank, int64_t *shape,
                                 const void **data) {
    if (pdrt_array_has(array, index)) {
        PDRT_TRY(pdrt_cuda_array_read(context, array, index, chunk, element, rank, shape, data));
        return pdrt_array_take(context, array, index, chunk, element, rank, shape, NULL);
    }
    const int64_t bytes = tensor_bytes(element, rank, shape);
    char *zeros = NULL;
    PDRT_TRY(pdrt_cuda_reserve(context, chunk, bytes, &zeros));
    *data = zeros;
    return pdrt_cuda_zero(context, zeros, bytes);
}

/* Copies dense rows of `width` bytes to rows that are `pitch` apart. */
static pdrt_status copy_band(pdrt_context *context, char *target, int64_t pitch, const char *source,
                             int64_t width, int64_t rows) {
    if (rows > 1 && width > 0 && pitch <= INT32_MAX) {
        return pdrt_cuda_queued(context, cudaMemcpy2DAsync(target, (size_t)pitch, source,
                                                           (size_t)width, (size_t)width,
                                                           (size_t)rows, cudaMemcpyDeviceToDevice,
                                                           context->device->queue.stream));
    }
    for (int64_t row = 0; row < rows && width > 0; row++) {
        PDRT_TRY(pdrt_cuda_copy(context, target + row * pitch, source + row * width, width));
    }
    return PDRT_OK;
}

pdrt_status pdrt_cuda_array_join(pdrt_context *context, const pdrt_array *array, int axis,
                                 int stack, int chunk, pdrt_element element, int rank,
                                 int64_t *shape, const void **data) {
    PDRT_TRY(pdrt_array_join(context, array, axis, stack, chunk, element, rank, shape, NULL));
    const pdrt_cuda_array *elements = elements_of(context, array);
    const int64_t bytes = tensor_bytes(element, rank, shape);
    const int64_t rows = pdrt_product(axis, shape);
    char *target = NULL;
    PDRT_TRY(pdrt_cuda_reserve(context, chunk, bytes, &target));
    *data = target;
    for (int64_t index = 0; index < pdrt_array_length(array) && bytes > 0; index++) {
        const item_place *place = place_at(elements, index);
        PDRT_TRY(copy_band(context, target, bytes / rows, elements->store.data + place->offset,
                           place->bytes / rows, rows));
        target += place->bytes / rows;
    }
    return PDRT_OK;
}
