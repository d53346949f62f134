/* The element types of tensors. */
#ifndef SUPPORT_ELEMENT_H
#define SUPPORT_ELEMENT_H

#include "support/context.h"

/* Ordered so that the later of two types is the one that they promote to. */
typedef enum Element {
    ELEMENT_BOOL,
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_I16,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_COUNT
} Element;

size_t element_size(Element element);
/* As the IR spells it: "f32". */
const char *element_name(Element element);
/* As NumPy and Paddle spell it: "float32". */
const char *element_long_name(Element element);
const char *element_c_type(Element element);
bool element_is_float(Element element);

/* One element of any type: `real` for the float types, `integer` for the others. */
typedef union Scalar {
    int64_t integer;
    double real;
} Scalar;

/* Reads or writes item `index` of an array of elements, which need not be aligned. */
Scalar element_read(Element element, const void *data, int64_t index);
void element_write(Element element, void *data, int64_t index, Scalar value);

#endif
