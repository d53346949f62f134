/* NumPy's .npy format, versions 1 to 3.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/npy.h"

#include "runtime/core/describe.h"
#include "runtime/driver/failure.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = sizeof PDRT_NPY_MAGIC - 1, LENGTH_OFFSET = MAGIC_BYTES + 2, WORD_BYTES = 32 };

static const char type_codes[][3] = {
    [PDRT_BOOL] = "b1",  [PDRT_INT8] = "i1",  [PDRT_UINT8] = "u1",   [PDRT_INT16] = "i2",
    [PDRT_INT32] = "i4", [PDRT_INT64] = "i8", [PDRT_FLOAT32] = "f4", [PDRT_FLOAT64] = "f8",
};

/* How the elements lie in a file. */
typedef struct npy_layout {
    size_t start;
    size_t element_bytes;
    bool is_half;
    bool is_wide_unsigned;
    bool is_swapped;
    bool is_fortran;
} npy_layout;

typedef struct header_cursor {
    const uint8_t *next;
    const uint8_t *end;
} header_cursor;

static char native_order(void) {
    const uint16_t one = 1;
    return *(const uint8_t *)&one ? '<' : '>';
}

int64_t pdrt_tensor_elements(const pdrt_tensor *tensor) {
    /* Unsigned, as the other extents of an empty tensor may overflow. */
    uint64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        count *= (uint64_t)tensor->shape[axis];
    }
    return (int64_t)count;
}

/* Passes over spaces, and over `token` if that comes next. */
static bool accept(header_cursor *cursor, const char *token) {
    while (cursor->next < cursor->end && isspace(*cursor->next)) {
        cursor->next++;
    }
    const size_t length = strlen(token);
    if ((size_t)(cursor->end - cursor->next) < length || memcmp(cursor->next, token, length) != 0) {
        return false;
    }
    cursor->next += length;
    return true;
}

static bool parse_word(header_cursor *cursor, char word[WORD_BYTES]) {
    if (!accept(cursor, "'") && !accept(cursor, "\"")) {
        return false;
    }
    const uint8_t quote = cursor->next[-1];
    for (int length = 0; length < WORD_BYTES && cursor->next < cursor->end; length++) {
        const uint8_t letter = *cursor->next++;
        if (letter == quote) {
            word[length] = '\0';
            return true;
        }
        word[length] = (char)(isprint(letter) ? letter : '?');
    }
    return false;
}

/* Counts the axes past PDRT_MAX_RANK too, but does not store them. */
static bool parse_shape(header_cursor *cursor, pdrt_tensor *tensor) {
    if (!accept(cursor, "(")) {
        return false;
    }
    for (tensor->rank = 0; !accept(cursor, ")"); tensor->rank++) {
        const uint8_t *first = cursor->next;
        int64_t extent = 0;
        while (cursor->next < cursor->end && isdigit(*cursor->next)) {
            if (extent >= INT64_MAX / 10) {
                return false;
            }
            extent = extent * 10 + (*cursor->next++ - '0');
        }
        if (cursor->next == first || tensor->rank == INT16_MAX) {
            return false;
        }
        if (tensor->rank < PDRT_MAX_RANK) {
            tensor->shape[tensor->rank] = extent;
        }
        accept(cursor, "L"); /* from Python 2 */
        accept(cursor, ",");
    }
    return true;
}

static bool parse_dictionary(header_cursor *cursor, char type[WORD_BYTES], npy_layout *layout,
                             pdrt_tensor *tensor) {
    enum { TYPE = 1, ORDER = 2, SHAPE = 4 };
    int found = 0;
    bool valid = accept(cursor, "{");
    while (valid && !accept(cursor, "}")) {
        char key[WORD_BYTES];
        if (!parse_word(cursor, key) || !accept(cursor, ":")) {
            return false;
        }
        if (strcmp(key, "descr") == 0) {
            if (accept(cursor, "[")) {
                snprintf(type, WORD_BYTES, "structured");
                return true;
            }
            found |= TYPE;
            valid = parse_word(cursor, type);
        } else if (strcmp(key, "fortran_order") == 0) {
            found |= ORDER;
            layout->is_fortran = accept(cursor, "True");
            valid = layout->is_fortran || accept(cursor, "False");
        } else {
            found |= SHAPE;
            valid = strcmp(key, "shape") == 0 && parse_shape(cursor, tensor);
        }
        accept(cursor, ",");
    }
    return valid && found == (TYPE | ORDER | SHAPE);
}

static bool choose_type(const char *type, npy_layout *layout, pdrt_tensor *tensor,
                        pdrt_error *error) {
    const char *code = type[0] != '\0' && strchr("<>|=", type[0]) ? type + 1 : type;
    layout->is_swapped = (type[0] == '<' || type[0] == '>') && type[0] != native_order();
    layout->is_half = strcmp(code, "f2") == 0;
    layout->is_wide_unsigned =
        strcmp(code, "u2") == 0 || strcmp(code, "u4") == 0 || strcmp(code, "u8") == 0;
    const char *held = layout->is_half ? "f4" : layout->is_wide_unsigned ? "i8" : code;
    for (size_t index = 0; index < sizeof type_codes / sizeof *type_codes; index++) {
        if (strcmp(held, type_codes[index]) == 0) {
            tensor->element = (pdrt_element)index;
            layout->element_bytes = (size_t)(code[1] - '0');
            return true;
        }
    }
    if (code[0] == 'O') {
        return PDRT_FAILURE(error, "it holds Python objects, such as a dict or ragged lists; save "
                                   "each input as one array, with its offsets as NAME.lod0");
    }
    return PDRT_FAILURE(error,
                        "its dtype is '%s', expected bool, an integer, float16, float32 or "
                        "float64; convert it with astype",
                        type);
}

static bool check_size(const npy_layout *layout, const pdrt_tensor *tensor, size_t available,
                       pdrt_error *error) {
    if (tensor->rank > PDRT_MAX_RANK) {
        return PDRT_FAILURE(error, "its rank is %d, expected at most %d", tensor->rank,
                            PDRT_MAX_RANK);
    }
    int64_t span = pdrt_element_bytes(tensor->element);
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t extent = tensor->shape[axis] > 0 ? tensor->shape[axis] : 1;
        if (span > INT64_MAX / extent) {
            return PDRT_FAILURE(error, "its shape is more than memory can hold");
        }
        span *= extent;
    }
    const uint64_t needed = (uint64_t)pdrt_tensor_elements(tensor) * layout->element_bytes;
    if (available < needed) {
        return PDRT_FAILURE(
            error, "it is truncated: it has %zu bytes of data, and its shape needs %" PRIu64,
            available, needed);
    }
    return true;
}

const char *pdrt_describe_other_format(const uint8_t *start, size_t bytes) {
    static const char *const formats[][2] = {
        {"version https://git-lfs", "it is a Git LFS pointer; fetch the file with git lfs pull"},
        {"\x1F\x8B", "it is compressed with gzip; unpack it first"},
        {"\xFF\xD8\xFF", "it is a JPEG image; decode and scale it, then write it with numpy.save"},
        {"\x89PNG", "it is a PNG image; decode and scale it, then write it with numpy.save"},
    };
    for (size_t index = 0; index < sizeof formats / sizeof *formats; index++) {
        const size_t length = strlen(formats[index][0]);
        if (bytes >= length && memcmp(start, formats[index][0], length) == 0) {
            return formats[index][1];
        }
    }
    if (bytes >= 2 && start[0] == 0x80 && start[1] >= 2 && start[1] <= 5) {
        return "it is a pickle, as from paddle.save; write the arrays with numpy.savez";
    }
    return bytes == 0 ? "it is empty" : NULL;
}

static bool reject_format(const uint8_t *contents, size_t bytes, pdrt_error *error) {
    if (bytes >= 4 && memcmp(contents, "PK\3\4", 4) == 0) {
        return PDRT_FAILURE(error,
                            "it is an archive, which names its own arrays; pass it without NAME=");
    }
    const char *other = pdrt_describe_other_format(contents, bytes);
    return PDRT_FAILURE(error, "%s",
                        other ? other : "it is not in .npy format; write it with numpy.save");
}

static bool read_header(const uint8_t *contents, size_t bytes, npy_layout *layout,
                        pdrt_tensor *tensor, pdrt_error *error) {
    if (bytes < LENGTH_OFFSET + 4 || memcmp(contents, PDRT_NPY_MAGIC, MAGIC_BYTES) != 0) {
        return reject_format(contents, bytes, error);
    }
    const int version = contents[MAGIC_BYTES];
    if (version < 1 || version > 3) {
        return PDRT_FAILURE(error, "its .npy version is %d, expected 1 to 3", version);
    }
    const int length_bytes = version == 1 ? 2 : 4;
    const size_t text_offset = (size_t)LENGTH_OFFSET + (size_t)length_bytes;
    const uint64_t text_bytes = pdrt_little_endian(contents + LENGTH_OFFSET, length_bytes);
    if (text_bytes > bytes - text_offset) {
        return PDRT_FAILURE(error, "it is truncated within its header");
    }
    layout->start = text_offset + (size_t)text_bytes;
    header_cursor cursor = {contents + text_offset, contents + layout->start};
    char type[WORD_BYTES] = "";
    if (!parse_dictionary(&cursor, type, layout, tensor)) {
        return PDRT_FAILURE(error, "its .npy header is malformed");
    }
    return choose_type(type, layout, tensor, error) &&
           check_size(layout, tensor, bytes - layout->start, error);
}

static void swap_bytes(uint8_t *data, size_t count, size_t size) {
    for (uint8_t *element = data; element < data + count * size; element += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            const uint8_t byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

static void widen_half(const uint8_t *source, uint8_t *target) {
    uint16_t half = 0;
    memcpy(&half, source, sizeof half);
    const uint32_t exponent = half >> 10 & 31;
    const uint32_t fraction = half & 1023;
    uint32_t bits = (exponent == 31 ? 255 : exponent + 127 - 15) << 23 | fraction << 13;
    if (exponent == 0) {
        const float subnormal = (float)fraction * 0x1p-24F;
        memcpy(&bits, &subnormal, sizeof bits);
    }
    bits |= (uint32_t)(half >> 15) << 31;
    memcpy(target, &bits, sizeof bits);
}

static void widen_unsigned(const uint8_t *source, size_t bytes, uint8_t *target) {
    memset(target, 0, sizeof(int64_t));
    memcpy(target + (native_order() == '<' ? 0 : sizeof(int64_t) - bytes), source, bytes);
}

/* A uint64 above the range of int64 has come out negative. */
static bool check_unsigned(const int64_t *values, size_t count, pdrt_error *error) {
    for (size_t index = 0; index < count; index++) {
        if (values[index] < 0) {
            return PDRT_FAILURE(error,
                                "it has %" PRIu64 " at position %zu, which int64 cannot hold",
                                (uint64_t)values[index], index);
        }
    }
    return true;
}

/* Copies the elements in the file's order, each to its row-major place. */
static void rearrange(const uint8_t *source, const npy_layout *layout, const pdrt_tensor *tensor,
                      uint8_t *target) {
    const int64_t count = pdrt_tensor_elements(tensor);
    int64_t strides[PDRT_MAX_RANK];
    int64_t stride = pdrt_element_bytes(tensor->element);
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= tensor->shape[axis];
    }
    int64_t position[PDRT_MAX_RANK] = {0};
    int64_t offset = 0;
    for (int64_t index = 0; index < count; index++, source += layout->element_bytes) {
        if (layout->is_half) {
            widen_half(source, target + offset);
        } else if (layout->is_wide_unsigned) {
            widen_unsigned(source, layout->element_bytes, target + offset);
        } else {
            memcpy(target + offset, source, layout->element_bytes);
        }
        for (int turn = 0; turn < tensor->rank; turn++) {
            const int axis = layout->is_fortran ? turn : tensor->rank - 1 - turn;
            offset += strides[axis];
            if (++position[axis] < tensor->shape[axis]) {
                break;
            }
            offset -= strides[axis] * tensor->shape[axis];
            position[axis] = 0;
        }
    }
}

bool pdrt_npy_decode(uint8_t *contents, size_t bytes, pdrt_tensor *tensor, pdrt_error *error) {
    npy_layout layout = {0};
    *tensor = (pdrt_tensor){0};
    if (!read_header(contents, bytes, &layout, tensor, error)) {
        free(contents);
        return false;
    }
    const size_t count = (size_t)pdrt_tensor_elements(tensor);
    if (layout.is_swapped) {
        swap_bytes(contents + layout.start, count, layout.element_bytes);
    }
    if (!layout.is_half && !layout.is_wide_unsigned && !(layout.is_fortran && tensor->rank > 1)) {
        tensor->data = memmove(contents, contents + layout.start, count * layout.element_bytes);
        return true;
    }
    uint8_t *data =
        pdrt_allocate_or_fail(count * (uint64_t)pdrt_element_bytes(tensor->element), error);
    if (data) {
        rearrange(contents + layout.start, &layout, tensor, data);
    }
    free(contents);
    if (data && layout.is_wide_unsigned && !check_unsigned((const void *)data, count, error)) {
        free(data);
        data = NULL;
    }
    tensor->data = data;
    return data != NULL;
}

size_t pdrt_npy_encode_header(const pdrt_tensor *tensor, char header[PDRT_NPY_MAX_HEADER]) {
    enum { TEXT_OFFSET = LENGTH_OFFSET + 2, ROOM = PDRT_NPY_MAX_HEADER };
    const char order = (char)(pdrt_element_bytes(tensor->element) == 1 ? '|' : native_order());
    size_t used = TEXT_OFFSET;
    used += (size_t)snprintf(header + used, ROOM - used,
                             "{'descr': '%c%s', 'fortran_order': False, 'shape': (", order,
                             type_codes[tensor->element]);
    for (int axis = 0; axis < tensor->rank; axis++) {
        used += (size_t)snprintf(header + used, ROOM - used, "%" PRId64 ", ", tensor->shape[axis]);
    }
    used += (size_t)snprintf(header + used, ROOM - used, "), }");
    const size_t padded = (used | 63) + 1;
    memset(header + used, ' ', padded - used);
    header[padded - 1] = '\n';
    memcpy(header, PDRT_NPY_MAGIC "\1\0", LENGTH_OFFSET);
    header[LENGTH_OFFSET] = (char)((padded - TEXT_OFFSET) & 255);
    header[LENGTH_OFFSET + 1] = (char)((padded - TEXT_OFFSET) >> 8);
    return padded;
}
