/* Paddle's element types: their codes in the VarType enum, and their names in PIR. */
#ifndef FRONTEND_READ_VAR_TYPE_H
#define FRONTEND_READ_VAR_TYPE_H

#include "frontend/source.h"

enum { VAR_TYPE_FLOAT16 = 4, VAR_TYPE_BFLOAT16 = 22 };

typedef struct VarType {
    const char *name;     /* as in a dtype attribute: "float32" */
    const char *pir_name; /* as in a PIR type: "0.t_f32" */
    int code;
    int stored_size; /* bytes of an element in a weights file; 0 if it has no fixed size */
    Element element; /* what pdcc holds it as; ELEMENT_COUNT if it lacks the type */
} VarType;

/* Each returns NULL for a type that it does not know. */
const VarType *var_type_from_code(int64_t code);
/* Takes either of a type's names. */
const VarType *var_type_from_name(const char *name);

/* Sets a variable's `element`, `unsupported_element` and `is_complex`. `type` may be NULL. */
void var_type_declare(const VarType *type, SourceVariable *variable);

#endif
