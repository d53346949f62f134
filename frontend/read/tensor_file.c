/* Paddle's tensor streams. Every size is checked against what the file has left before anything
 * is allocated, and elements are read straight into the memory that they stay in. */
#include "frontend/read/tensor_file.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "frontend/read/assemble.h"
#include "frontend/read/content.h"
#include "frontend/read/program_desc.h"
#include "frontend/read/var_type.h"
#include "support/text.h"

enum { DESCRIPTION_LIMIT = 1024 };

struct TensorFile {
    Context *context;
    FILE *stream;
    const char *path;
    const char *variable; /* being read, or the last one read */
    uint64_t size;
    uint64_t offset;
};

#define MISMATCH "give the weights that were saved with this program"

static void release(void *resource) {
    TensorFile *file = resource;
    if (file->stream) {
        fclose(file->stream);
        file->stream = NULL;
    }
}

TensorFile *tensor_file_create(Context *context) {
    TensorFile *file = NEW(context, TensorFile);
    file->context = context;
    context_defer(context, release, file);
    return file;
}

static _Noreturn void fail_to_read(const TensorFile *file) {
    context_fail(file->context, "cannot read '%s': %s", file->path,
                 file->stream && feof(file->stream) ? "it shrank meanwhile" : strerror(errno));
}

void tensor_file_open(TensorFile *file, const char *path) {
    const Bytes head = content_head(file->context, path);
    const char *mistake = content_is_tensor(head) ? NULL : content_mistake(head);
    if (!mistake && (program_desc_is_recognized(head) || content_is_json(head))) {
        mistake = "a program; give the weights that were saved beside it";
    }
    if (mistake) {
        context_fail(file->context, "'%s' does not hold Paddle weights: it is %s", path, mistake);
    }
    *file = (TensorFile){.context = file->context, .stream = fopen(path, "rb"), .path = path};
    struct stat status;
    if (!file->stream || fstat(fileno(file->stream), &status) != 0) {
        fail_to_read(file);
    }
    file->size = (uint64_t)status.st_size;
}

void tensor_file_close(TensorFile *file) {
    release(file);
    if (file->offset < file->size) {
        context_fail(file->context,
                     "'%s' has %" PRIu64 " bytes left over after '%s', the last variable that the "
                     "program expects in it; " MISMATCH,
                     file->path, file->size - file->offset, file->variable);
    }
}

static _Noreturn void fail_as_damaged(const TensorFile *file, const char *what) {
    context_fail(file->context,
                 "'%s' is damaged, or not a weights file: variable '%s' has %s before byte %" PRIu64
                 "; copy the file again, or save the model again",
                 file->path, file->variable, what, file->offset);
}

/* Returns the size of `count` items, once it is known that the file has them. */
static size_t require(const TensorFile *file, uint64_t count, size_t item_size) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size)) {
        fail_as_damaged(file, "an impossible size");
    }
    if (size > file->size - file->offset) {
        context_fail(file->context,
                     "'%s' is truncated: variable '%s' needs %" PRIu64 " bytes at byte %" PRIu64
                     ", but the file has %" PRIu64 " in all; copy or download it again",
                     file->path, file->variable, size, file->offset, file->size);
    }
    return (size_t)size;
}

static void take(TensorFile *file, void *destination, size_t size) {
    if (fread(destination, 1, require(file, size, 1), file->stream) != size) {
        fail_to_read(file);
    }
    file->offset += size;
}

static void skip(TensorFile *file, uint64_t count, size_t item_size) {
    file->offset += require(file, count, item_size);
    if (fseeko(file->stream, (off_t)file->offset, SEEK_SET) != 0) {
        fail_to_read(file);
    }
}

/* A little-endian integer of up to 8 bytes. */
static uint64_t take_integer(TensorFile *file, size_t size) {
    unsigned char bytes[8] = {0};
    take(file, bytes, size);
    uint64_t value = 0;
    while (size > 0) {
        value = value << 8 | bytes[--size];
    }
    return value;
}

static void take_version(TensorFile *file) {
    if (take_integer(file, 4) != 0) {
        fail_as_damaged(file, "a version other than 0");
    }
}

/* Passes over what precedes the tensor itself: row ids and a height, or sequence offsets. */
static void skip_preamble(TensorFile *file, SourceKind kind) {
    take_version(file);
    const uint64_t count = take_integer(file, 8);
    if (kind == SOURCE_SELECTED_ROWS) {
        skip(file, count, 8);
        skip(file, 1, 8);
        return;
    }
    if (count > RANK_LIMIT) {
        fail_as_damaged(file, "too many levels of sequences");
    }
    for (uint64_t level = 0; level < count; level++) {
        skip(file, take_integer(file, 8), 1);
    }
}

typedef struct Description {
    const VarType *type;
    Integers shape;
    uint64_t count;
} Description;

static Description take_description(TensorFile *file) {
    take_version(file);
    unsigned char message[DESCRIPTION_LIMIT];
    const uint64_t size = take_integer(file, 4);
    if (size > sizeof message) {
        fail_as_damaged(file, "an oversized description");
    }
    take(file, message, size);
    Description stored = {.count = 1};
    int code = 0;
    if (!program_desc_read_tensor(file->context, (Bytes){message, size}, &code, &stored.shape)) {
        fail_as_damaged(file, "a description that cannot be decoded");
    }
    stored.type = var_type_from_code(code);
    if (!stored.type || stored.type->stored_size == 0) {
        fail_as_damaged(file, "an unknown element type");
    }
    /* Extents of zero are kept out of the product, so that it bounds every other. */
    int64_t bound = 1;
    EACH(axis, stored.shape) {
        const int64_t extent = stored.shape.items[axis];
        if (axis >= RANK_LIMIT || extent < 0 ||
            __builtin_mul_overflow(bound, extent ? extent : 1, &bound)) {
            fail_as_damaged(file, "an impossible shape");
        }
        stored.count *= (uint64_t)extent;
    }
    return stored;
}

static Integers without_ones(Context *context, Integers shape) {
    Integers rest = {0};
    EACH(axis, shape) {
        if (shape.items[axis] != 1) {
            PUSH(context, &rest, shape.items[axis]);
        }
    }
    return rest;
}

static bool is_instance(Integers stored, Integers declared) {
    bool matches = stored.count == declared.count;
    for (int axis = 0; matches && axis < stored.count; axis++) {
        matches = declared.items[axis] < 0 || declared.items[axis] == stored.items[axis];
    }
    return matches;
}

/* What was saved before the first step is read as that step would leave it. */
static Description cut_to_declaration(const SourceVariable *variable, Description stored) {
    if (variable->first_length > 0 && stored.shape.count == 1 &&
        stored.shape.items[0] == variable->first_length) {
        stored.shape = variable->shape;
    }
    return stored;
}

/* Paddle's own ops add and drop extents of one in their state. Tools that halve or quantise
 * weights leave the declared type alone, so only integers of 32 bits and more exclude floats. */
static void check_declaration(Context *context, const char *path, const SourceVariable *variable,
                              const Description *stored) {
    const Element element = stored->type->element;
    const bool shapes_agree =
        is_instance(stored->shape, variable->shape) ||
        is_instance(without_ones(context, stored->shape), without_ones(context, variable->shape));
    const bool types_agree = element == ELEMENT_COUNT || variable->unsupported_element ||
                             element < ELEMENT_I32 || variable->element < ELEMENT_I32 ||
                             element_is_float(element) == element_is_float(variable->element);
    if (!shapes_agree || !types_agree) {
        context_fail(
            context, "'%s' holds %s%s for variable '%s', but the program declares %s%s; " MISMATCH,
            path, stored->type->name, source_print_shape(context, stored->shape), variable->name,
            element_long_name(variable->element), source_print_shape(context, variable->shape));
    }
}

static float widen_float16(uint16_t bits) {
    const int exponent = bits >> 10 & 0x1f;
    const int fraction = bits & 0x3ff;
    float magnitude = 0;
    if (exponent == 0x1f) {
        magnitude = fraction ? NAN : INFINITY;
    } else if (exponent == 0) {
        magnitude = (float)fraction * 0x1p-24F;
    } else {
        magnitude = (float)(fraction | 0x400) * (float)(1 << exponent) * 0x1p-25F;
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}

static float widen_bfloat16(uint16_t bits) {
    const uint32_t wide = (uint32_t)bits << 16;
    float value = 0;
    memcpy(&value, &wide, sizeof value);
    return value;
}

/* Widens in place, from the last element down, so that none is overwritten before its turn. */
static void widen(unsigned char *data, size_t count, int code) {
    while (count-- > 0) {
        uint16_t bits = 0;
        memcpy(&bits, data + count * sizeof bits, sizeof bits);
        const float value = code == VAR_TYPE_FLOAT16 ? widen_float16(bits) : widen_bfloat16(bits);
        memcpy(data + count * sizeof value, &value, sizeof value);
    }
}

/* Turns stored elements, in memory with room for the result, into those that pdcc holds. */
static const void *convert(unsigned char *data, const Description *stored) {
    const VarType *type = stored->type;
    if (type->code == VAR_TYPE_FLOAT16 || type->code == VAR_TYPE_BFLOAT16) {
        widen(data, stored->count, type->code);
    }
    for (size_t index = 0; type->element == ELEMENT_BOOL && index < stored->count; index++) {
        data[index] = data[index] != 0;
    }
    return data;
}

static const void *take_elements(TensorFile *file, const Description *stored) {
    const size_t size = require(file, stored->count, (size_t)stored->type->stored_size);
    unsigned char *data =
        context_allocate(file->context, stored->count, element_size(stored->type->element));
    take(file, data, size);
    return convert(data, stored);
}

void tensor_adopt(Context *context, const char *path, SourceVariable *variable, const VarType *type,
                  Integers shape, Bytes elements) {
    const Description stored = cut_to_declaration(
        variable, (Description){type, shape, elements.size / (size_t)type->stored_size});
    check_declaration(context, path, variable, &stored);
    var_type_declare(type, variable);
    variable->shape = stored.shape;
    unsigned char *data = context_allocate(context, stored.count, element_size(type->element));
    if (elements.size > 0) {
        memcpy(data, elements.data, elements.size);
    }
    variable->data = convert(data, &stored);
}

void tensor_file_read(TensorFile *file, SourceVariable *variable) {
    if (file->offset == file->size) {
        context_fail(file->context,
                     "'%s' ends before variable '%s': it is truncated, or from another "
                     "model; " MISMATCH,
                     file->path, variable->name);
    }
    file->variable = variable->name;
    skip_preamble(file, variable->kind);
    const Description stored = cut_to_declaration(variable, take_description(file));
    if (variable->kind == SOURCE_TENSOR) {
        check_declaration(file->context, file->path, variable, &stored);
        var_type_declare(stored.type, variable);
        variable->shape = stored.shape;
    }
    if (variable->kind == SOURCE_TENSOR && !variable->unsupported_element) {
        variable->data = take_elements(file, &stored);
    } else {
        skip(file, stored.count, (size_t)stored.type->stored_size);
    }
}
