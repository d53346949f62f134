/* Paddle's file of one tensor: a version, the levels of LoD, another version, the length of a
 * TensorDesc, that protobuf message, and the elements. Numbers are little-endian.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/tensor_file.h"

#include "runtime/core/checksum.h"
#include "runtime/core/describe.h"

#include <string.h>

enum { PREFIX_BYTES = 20 };
enum { TYPE_TAG = 0x08, EXTENT_TAG = 0x10, PACKED_EXTENTS_TAG = 0x12 };

static const uint8_t type_codes[] = {
    [PDRT_BOOL] = 0,    [PDRT_INT16] = 1,   [PDRT_INT32] = 2,  [PDRT_INT64] = 3,
    [PDRT_FLOAT32] = 5, [PDRT_FLOAT64] = 6, [PDRT_UINT8] = 20, [PDRT_INT8] = 21,
};

size_t pdrt_tensor_bytes(const pdrt_tensor *tensor) {
    size_t bytes = (size_t)pdrt_element_bytes(tensor->element);
    for (int axis = 0; axis < tensor->rank; axis++) {
        const size_t extent = (size_t)tensor->shape[axis];
        bytes = extent > 0 && bytes > SIZE_MAX / extent ? SIZE_MAX : bytes * extent;
    }
    return bytes;
}

size_t pdrt_tensor_file_header(const pdrt_tensor *tensor,
                               uint8_t header[PDRT_TENSOR_HEADER_BYTES]) {
    memset(header, 0, PREFIX_BYTES);
    size_t size = PREFIX_BYTES;
    header[size++] = TYPE_TAG;
    header[size++] = type_codes[tensor->element];
    for (int axis = 0; axis < tensor->rank; axis++) {
        header[size++] = EXTENT_TAG;
        uint32_t rest = (uint32_t)tensor->shape[axis];
        for (; rest > 0x7F; rest >>= 7) {
            header[size++] = (uint8_t)(rest | 0x80);
        }
        header[size++] = (uint8_t)rest;
    }
    header[PREFIX_BYTES - 4] = (uint8_t)(size - PREFIX_BYTES);
    return size;
}

pdrt_status pdrt_tensor_file_write(const char *directory, const char *name,
                                   const pdrt_tensor *tensor, uint32_t *checksum,
                                   pdrt_error *error) {
    uint8_t header[PDRT_TENSOR_HEADER_BYTES];
    const pdrt_bytes parts[] = {{header, pdrt_tensor_file_header(tensor, header)},
                                {tensor->data, pdrt_tensor_bytes(tensor)}};
    if (checksum) {
        *checksum = pdrt_crc32(pdrt_crc32(0, header, parts[0].size), parts[1].data, parts[1].size);
    }
    const int failure = pdrt_file_write(directory, name, 2, parts);
    return failure == 0 ? PDRT_OK
                        : pdrt_file_failure(error, "cannot write ", directory, name, failure);
}

/* Reading past the end gives zeros, and is remembered. */
typedef struct reader {
    const uint8_t *next;
    size_t left;
    bool has_failed;
} reader;

static reader take(reader *from, uint64_t size) {
    if (from->has_failed || size == 0 || size > from->left) {
        from->has_failed |= size > 0;
        return (reader){.has_failed = from->has_failed};
    }
    from->next += size;
    from->left -= (size_t)size;
    return (reader){from->next - size, (size_t)size, false};
}

static uint64_t take_integer(reader *from, size_t size) {
    reader bytes = take(from, size);
    uint64_t value = 0;
    while (bytes.left > 0) {
        value = value << 8 | bytes.next[--bytes.left];
    }
    return value;
}

static uint64_t take_varint(reader *from) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = take_integer(from, 1);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    from->has_failed = true;
    return 0;
}

static bool take_extent(reader *from, pdrt_tensor *tensor) {
    const uint64_t extent = take_varint(from);
    if (from->has_failed || extent > PDRT_MAX_EXTENT || tensor->rank == PDRT_MAX_RANK) {
        return false;
    }
    tensor->shape[tensor->rank++] = (int64_t)extent;
    return true;
}

static bool take_type(reader *from, pdrt_tensor *tensor) {
    const uint64_t code = take_varint(from);
    for (size_t element = 0; element < sizeof type_codes; element++) {
        if (type_codes[element] == code) {
            tensor->element = (pdrt_element)element;
            return !from->has_failed;
        }
    }
    return false;
}

static bool parse_description(reader message, pdrt_tensor *tensor) {
    bool has_type = false;
    bool is_sound = true;
    while (is_sound && message.left > 0) {
        const uint64_t tag = take_varint(&message);
        if (tag == TYPE_TAG) {
            is_sound = has_type = take_type(&message, tensor);
        } else if (tag == PACKED_EXTENTS_TAG) {
            reader extents = take(&message, take_varint(&message));
            for (is_sound = !extents.has_failed; is_sound && extents.left > 0;) {
                is_sound = take_extent(&extents, tensor);
            }
        } else {
            is_sound = tag == EXTENT_TAG && take_extent(&message, tensor);
        }
    }
    return is_sound && has_type;
}

bool pdrt_tensor_file_parse(pdrt_bytes file, pdrt_tensor *tensor) {
    reader rest = {file.data, file.size, false};
    *tensor = (pdrt_tensor){0};
    if (take_integer(&rest, 4) != 0) {
        return false;
    }
    for (uint64_t levels = take_integer(&rest, 8); levels > 0 && !rest.has_failed; levels--) {
        take(&rest, take_integer(&rest, 8));
    }
    if (take_integer(&rest, 4) != 0 ||
        !parse_description(take(&rest, take_integer(&rest, 4)), tensor)) {
        return false;
    }
    tensor->data = rest.next;
    return pdrt_tensor_bytes(tensor) == rest.left;
}
