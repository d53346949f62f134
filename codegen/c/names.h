/* The names that users of emitted C see: the model's prefix, and the fields of its ports. */
#ifndef CODEGEN_C_NAMES_H
#define CODEGEN_C_NAMES_H

#include "ir/ir.h"

/* Why `name` cannot be a model's prefix, or NULL if it can. */
const char *name_problem(const char *name);
const char *name_in_capitals(Context *context, const char *name);

/* A distinct identifier for each port, made from its name, that is safe as a field in C and C++. */
Strings name_fields(Context *context, Ports ports, const char *prefix);

/* Gives the name under which a file is to be included. */
typedef const char *IncludeRenamer(const char *path, void *state);
/* C source with `prefix` in place of pdrt, and its capitals in place of PDRT, at the start of each
 * word outside string literals, and with each #include "path" renamed. */
const char *source_rename(Context *context, const char *source, const char *prefix,
                          IncludeRenamer *rename_include, void *state);

#endif
