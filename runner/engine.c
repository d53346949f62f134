/* Finds a model's functions with dlopen. Each library has its own runtime, so several can coexist.
 */
#include "runner/engine.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/core/blob.h"
#include "support/text.h"

typedef struct Library {
    Engine engine; /* first, so that each leads to the other */
    void *handle;
    pdrt_model *model;
    const pdrt_signature *(*get_signature)(void);
    pdrt_status (*model_open_memory)(const void *, size_t, pdrt_model **, pdrt_error *);
    void (*model_close)(pdrt_model *);
    pdrt_status (*context_create)(const pdrt_model *, const pdrt_options *, pdrt_context **,
                                  pdrt_error *);
    void (*context_destroy)(pdrt_context *);
} Library;

void engine_check(Context *context, pdrt_status status, const pdrt_error *error) {
    if (status != PDRT_OK) {
        context_fail(context, "%s", error->message);
    }
}

static void unload(void *argument) {
    Library *library = argument;
    if (library->engine.context) {
        library->context_destroy(library->engine.context);
    }
    if (library->model) {
        library->model_close(library->model);
    }
    if (library->handle) {
        dlclose(library->handle);
    }
}

/* ISO C has no cast from an object's address to a function's. */
static void bind_function(Context *context, const Library *library, const char *name,
                          void *function) {
    void *address = dlsym(library->handle, name);
    if (!address) {
        context_fail(context, "the compiled model does not export %s; check $CFLAGS", name);
    }
    memcpy(function, &address, sizeof address);
}

static void bind_all(Context *context, Library *library, bool trains) {
#define BIND(owner, function)                                                                      \
    bind_function(context, library, ENGINE_NAME "_" #function, &(owner)->function)
    Engine *engine = &library->engine;
    BIND(library, get_signature);
    BIND(library, model_open_memory);
    BIND(library, model_close);
    BIND(library, context_create);
    BIND(library, context_destroy);
    bind_function(context, library,
                  trains ? ENGINE_NAME "_train_tensors" : ENGINE_NAME "_run_tensors",
                  &engine->step);
    if (trains) {
        BIND(engine, get_variable);
        BIND(engine, get_progress);
        BIND(engine, set_collective);
        BIND(engine, ranks_agree);
        BIND(engine, checkpoint_save);
        BIND(engine, checkpoint_load);
    }
#undef BIND
}

Engine *engine_load(Context *context, Context *owner, const char *path, Bytes weights,
                    bool trains) {
    char *blob = NEW_ARRAY(owner, char, weights.size + PDRT_BLOB_ALIGNMENT);
    blob += PDRT_BLOB_ALIGNMENT - (uintptr_t)blob % PDRT_BLOB_ALIGNMENT;
    memcpy(blob, weights.data, weights.size);
    Library *library = NEW(owner, Library);
    context_defer(owner, unload, library);
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle) {
        context_fail(context, "cannot load the compiled model: %s; check $CC and $CFLAGS",
                     dlerror());
    }
    bind_all(context, library, trains);
    Engine *engine = &library->engine;
    pdrt_error error = {0};
    engine_check(context, library->model_open_memory(blob, weights.size, &library->model, &error),
                 &error);
    engine->signature = library->get_signature();
    engine->outputs = NEW_ARRAY(owner, pdrt_tensor, engine->signature->output_count + 1);
    return engine;
}

void engine_start(Context *context, Engine *engine, int threads) {
    const Library *library = (const Library *)engine;
    const pdrt_options options = {.threads = threads};
    pdrt_error error = {0};
    engine_check(context,
                 library->context_create(library->model, &options, &engine->context, &error),
                 &error);
}

pdrt_tensor engine_result(Context *context, const Engine *engine, const char *name) {
    for (int i = 0; i < engine->signature->output_count; i++) {
        if (string_equals(engine->signature->outputs[i].name, name)) {
            return engine->outputs[i];
        }
    }
    if (!engine->get_variable) {
        context_fail(context, "the model has no output '%s'", name);
    }
    pdrt_tensor tensor = {0};
    pdrt_error error = {0};
    engine_check(context, engine->get_variable(engine->context, name, &tensor, &error), &error);
    return tensor;
}
