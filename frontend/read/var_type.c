/* The table of Paddle's element types. */
#include "frontend/read/var_type.h"

#include "support/text.h"

enum { COMPLEX64 = 23, COMPLEX128 = 24 };

static const VarType var_types[] = {
    {"bool", "0.t_bool", 0, 1, ELEMENT_BOOL},
    {"int16", "0.t_i16", 1, 2, ELEMENT_I16},
    {"int32", "0.t_i32", 2, 4, ELEMENT_I32},
    {"int64", "0.t_i64", 3, 8, ELEMENT_I64},
    {"int64", "0.t_index", 3, 8, ELEMENT_I64},
    {"float16", "0.t_f16", VAR_TYPE_FLOAT16, 2, ELEMENT_F32},
    {"float32", "0.t_f32", 5, 4, ELEMENT_F32},
    {"float64", "0.t_f64", 6, 8, ELEMENT_F64},
    {"size_t", NULL, 19, 8, ELEMENT_COUNT},
    {"uint8", "0.t_ui8", 20, 1, ELEMENT_U8},
    {"int8", "0.t_i8", 21, 1, ELEMENT_I8},
    {"bfloat16", "0.t_bf16", VAR_TYPE_BFLOAT16, 2, ELEMENT_F32},
    {"complex64", "0.t_c64", COMPLEX64, 8, ELEMENT_COUNT},
    {"complex128", "0.t_c128", COMPLEX128, 16, ELEMENT_COUNT},
    {"pstring", NULL, 29, 0, ELEMENT_COUNT},
    {"float8_e4m3fn", "0.t_f8e4m3fn", 32, 1, ELEMENT_COUNT},
    {"float8_e5m2", "0.t_f8e5m2", 33, 1, ELEMENT_COUNT},
    {"uint32", NULL, 37, 4, ELEMENT_COUNT},
    {"uint64", NULL, 38, 8, ELEMENT_COUNT},
};

const VarType *var_type_from_code(int64_t code) {
    for (size_t index = 0; index < COUNT_OF(var_types); index++) {
        if (var_types[index].code == code) {
            return &var_types[index];
        }
    }
    return NULL;
}

const VarType *var_type_from_name(const char *name) {
    for (size_t index = 0; index < COUNT_OF(var_types); index++) {
        const VarType *type = &var_types[index];
        if (string_equals(type->name, name) ||
            (type->pir_name && string_equals(type->pir_name, name))) {
            return type;
        }
    }
    return NULL;
}

void var_type_declare(const VarType *type, SourceVariable *variable) {
    variable->is_complex = type && (type->code == COMPLEX64 || type->code == COMPLEX128);
    if (type && type->element != ELEMENT_COUNT) {
        variable->element = type->element;
        variable->unsupported_element = NULL;
    } else {
        variable->element = ELEMENT_F32;
        variable->unsupported_element = type ? type->name : "unknown";
    }
}

bool source_element(int64_t code, Element *element) {
    if (code == COMPLEX64 || code == COMPLEX128) {
        *element = code == COMPLEX64 ? ELEMENT_F32 : ELEMENT_F64;
        return true;
    }
    const VarType *type = var_type_from_code(code);
    if (!type || type->element == ELEMENT_COUNT) {
        return false;
    }
    *element = type->element;
    return true;
}
