/* Sizes and names of the element types, and access to untyped arrays. */
#include "support/element.h"

#include <string.h>

static const struct {
    size_t size;
    const char *name;
    const char *long_name;
    const char *c_type;
} elements[ELEMENT_COUNT] = {
    [ELEMENT_BOOL] = {1, "bool", "bool", "uint8_t"},
    [ELEMENT_I8] = {1, "i8", "int8", "int8_t"},
    [ELEMENT_U8] = {1, "u8", "uint8", "uint8_t"},
    [ELEMENT_I16] = {2, "i16", "int16", "int16_t"},
    [ELEMENT_I32] = {4, "i32", "int32", "int32_t"},
    [ELEMENT_I64] = {8, "i64", "int64", "int64_t"},
    [ELEMENT_F32] = {4, "f32", "float32", "float"},
    [ELEMENT_F64] = {8, "f64", "float64", "double"},
};

size_t element_size(Element element) {
    return elements[element].size;
}

const char *element_name(Element element) {
    return elements[element].name;
}

const char *element_long_name(Element element) {
    return elements[element].long_name;
}

const char *element_c_type(Element element) {
    return elements[element].c_type;
}

bool element_is_float(Element element) {
    return element == ELEMENT_F32 || element == ELEMENT_F64;
}

#define READ(Type, member)                                                                         \
    do {                                                                                           \
        Type item;                                                                                 \
        memcpy(&item, (const char *)data + (size_t)index * sizeof item, sizeof item);              \
        return (Scalar){.member = item};                                                           \
    } while (0)

Scalar element_read(Element element, const void *data, int64_t index) {
    switch (element) {
    case ELEMENT_BOOL:
        return (Scalar){.integer = ((const uint8_t *)data)[index] != 0};
    case ELEMENT_I8:
        READ(int8_t, integer);
    case ELEMENT_U8:
        READ(uint8_t, integer);
    case ELEMENT_I16:
        READ(int16_t, integer);
    case ELEMENT_I32:
        READ(int32_t, integer);
    case ELEMENT_I64:
        READ(int64_t, integer);
    case ELEMENT_F32:
        READ(float, real);
    default:
        READ(double, real);
    }
}

#define WRITE(Type, member)                                                                        \
    do {                                                                                           \
        const Type item = (Type)value.member;                                                      \
        memcpy((char *)data + (size_t)index * sizeof item, &item, sizeof item);                    \
        return;                                                                                    \
    } while (0)

void element_write(Element element, void *data, int64_t index, Scalar value) {
    switch (element) {
    case ELEMENT_BOOL:
    case ELEMENT_I8:
    case ELEMENT_U8:
        WRITE(uint8_t, integer);
    case ELEMENT_I16:
        WRITE(uint16_t, integer);
    case ELEMENT_I32:
        WRITE(uint32_t, integer);
    case ELEMENT_I64:
        WRITE(int64_t, integer);
    case ELEMENT_F32:
        WRITE(float, real);
    default:
        WRITE(double, real);
    }
}
