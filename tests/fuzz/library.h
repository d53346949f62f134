/* Compiled models, from `pdcc build --shared`: each model's directory may have a model.so. */
#ifndef TESTS_FUZZ_LIBRARY_H
#define TESTS_FUZZ_LIBRARY_H

#include "runtime/core/api.h"
#include "support/file.h"

typedef struct Library {
    void *handle;
    const pdrt_signature *signature;
    pdrt_model *model; /* with the library's own weights */
} Library;

/* The library's version of the API's function pdrt_NAME. */
#define CALL(library, name) ((__typeof__(&pdrt_##name))library_function(library, "model_" #name))

typedef void Function(void);
Function *library_function(const Library *library, const char *name);

/* All are loaded at the start, so that libFuzzer counts their coverage. */
void libraries_load(void);
/* Takes the model's name off the input. */
const Library *library_take(Context *context, Bytes *input);

/* A context with a cap on each allocation, and on the turns of loops. It goes with `context`. */
pdrt_context *library_context(Context *context, const Library *library, int threads);

#endif
