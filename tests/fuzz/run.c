/* Compiled models, under hostile shapes, ids and LoD.
 *
 * After the model's name, an input has a byte for the threads, and then up to three runs of one
 * context. A run starts with two pairs of extents: the first of a pair becomes the second in every
 * shape, which keeps the tensors in step with one another. Each tensor then has
 *
 *     an extent for each axis
 *     its count of LoD levels, plus 128 if they are to be made valid
 *     for each level, a count, and that many lengths as signed bytes
 *     two bytes for a count, and that many bytes, which repeat to fill the tensor
 *
 * An extent is a byte, of which the highest values stand for huge numbers. Missing bytes are 0. */
#include "tests/fuzz/fuzz.h"

#include "support/element.h"
#include "tests/fuzz/library.h"

enum { MAX_RUNS = 3, MAX_INPUT_BYTES = 1 << 16, MAKE_VALID = 128 };

static int take_byte(Bytes *input) {
    if (input->size == 0) {
        return 0;
    }
    input->size--;
    return *input->data++;
}

static int64_t widen(int byte) {
    static const int64_t huge[] = {1000, 1 << 16, 1 << 30, INT32_MAX, INT64_MAX, -1};
    const int first = 256 - (int)COUNT_OF(huge);
    return byte < first ? byte : huge[byte - first];
}

static void take_lod(Context *context, Bytes *input, pdrt_tensor *tensor) {
    const int levels = take_byte(input);
    tensor->lod_levels = levels % MAKE_VALID % (PDRT_MAX_LOD_LEVELS + 1);
    for (int level = 0; level < tensor->lod_levels; level++) {
        const int count = take_byte(input) + 1;
        int64_t *offsets = NEW_ARRAY(context, int64_t, count);
        for (int i = 1; i < count; i++) {
            const int length = take_byte(input);
            offsets[i] =
                offsets[i - 1] + (levels >= MAKE_VALID || length < 128 ? length : length - 256);
        }
        tensor->lod[level] = (pdrt_offsets){offsets, count};
    }
    int64_t end = tensor->shape[0];
    for (int level = tensor->lod_levels - 1; levels >= MAKE_VALID && level >= 0; level--) {
        const int64_t last = tensor->lod[level].count - 1;
        int64_t *offsets = (int64_t *)tensor->lod[level].values;
        for (int64_t i = 1; i <= last; i++) {
            offsets[i] = i == last || offsets[i] > end ? end : offsets[i];
        }
        end = last;
    }
}

/* Returns 0 for a shape that is not valid, of which no data may be read. */
static size_t data_size(const pdrt_tensor *tensor, size_t most) {
    size_t size = element_size((Element)tensor->element);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] <= 0 || tensor->shape[axis] > PDRT_MAX_EXTENT) {
            return 0;
        }
        size = size > most ? size : size * (size_t)tensor->shape[axis];
    }
    return size;
}

static pdrt_tensor take_tensor(Context *context, Bytes *input, const pdrt_port *port,
                               const int swaps[4]) {
    pdrt_tensor tensor = {.element = port->element, .rank = port->rank};
    for (int axis = 0; axis < port->rank; axis++) {
        const int byte = take_byte(input);
        const bool is_free = port->shape[axis].least != port->shape[axis].most;
        tensor.shape[axis] = !is_free ? port->shape[axis].least
                                      : widen(byte == swaps[0]   ? swaps[1]
                                              : byte == swaps[2] ? swaps[3]
                                                                 : byte);
    }
    take_lod(context, input, &tensor);
    size_t given = (size_t)take_byte(input);
    given += (size_t)take_byte(input) << 8;
    given = given < input->size ? given : input->size;
    const size_t size = data_size(&tensor, MAX_INPUT_BYTES);
    if (size > MAX_INPUT_BYTES) {
        context_fail(context, "the input would take too long");
    }
    unsigned char *data = context_allocate(context, size, 1);
    for (size_t i = 0; given > 0 && i < size; i++) {
        data[i] = input->data[i % given];
    }
    *input = (Bytes){input->data + given, input->size - given};
    tensor.data = data;
    return tensor;
}

static void check_output(const pdrt_port *port, const pdrt_tensor *tensor) {
    PROMISE(tensor->element == port->element && tensor->rank == port->rank);
    for (int axis = 0; axis < port->rank; axis++) {
        PROMISE(tensor->shape[axis] >= port->shape[axis].least);
        PROMISE(tensor->shape[axis] <= port->shape[axis].most);
    }
    fuzz_touch(tensor->data, data_size(tensor, UINT32_MAX));
    for (int level = 0; level < tensor->lod_levels; level++) {
        const pdrt_offsets lod = tensor->lod[level];
        PROMISE(lod.count > 0 && lod.values[0] == 0);
        for (int64_t i = 1; i < lod.count; i++) {
            PROMISE(lod.values[i] >= lod.values[i - 1]);
        }
    }
}

static void test(Context *context, Bytes input) {
    const Library *library = library_take(context, &input);
    const pdrt_signature *signature = library->signature;
    pdrt_context *instance = library_context(context, library, take_byte(&input) % 3 + 1);
    pdrt_tensor *inputs = NEW_ARRAY(context, pdrt_tensor, signature->input_count);
    pdrt_tensor *outputs = NEW_ARRAY(context, pdrt_tensor, signature->output_count);
    pdrt_error error = {0};
    for (int run = 0; run < MAX_RUNS && input.size > 0; run++) {
        int swaps[4];
        for (size_t i = 0; i < COUNT_OF(swaps); i++) {
            swaps[i] = take_byte(&input);
        }
        for (int i = 0; i < signature->input_count; i++) {
            inputs[i] = take_tensor(context, &input, &signature->inputs[i], swaps);
        }
        const pdrt_status status = CALL(library, run_tensors)(instance, inputs, outputs, &error);
        if (status == PDRT_OK) {
            for (int i = 0; i < signature->output_count; i++) {
                check_output(&signature->outputs[i], &outputs[i]);
            }
        } else {
            PROMISE(status == PDRT_BAD_INPUT || status == PDRT_OUT_OF_MEMORY ||
                    status == PDRT_CANCELLED);
            PROMISE(error.status == status && error.message[0]);
        }
    }
    if (error.status != PDRT_OK) {
        context_fail(context, "%s", error.message);
    }
}

const FuzzTarget target_run = {"run", test, NULL, libraries_load};
