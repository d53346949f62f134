/* Loads the compiled models. */
#include "tests/fuzz/library.h"

#include <dlfcn.h>
#include <string.h>

#include "support/map.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_ALLOCATION = 4 << 20, MAX_TURNS = 200 }; /* which keep each run short */

static Map libraries;

Function *library_function(const Library *library, const char *name) {
    const void *symbol = dlsym(library->handle, name);
    PROMISE(symbol);
    Function *function = NULL;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

void libraries_load(void) {
    Context *context = libraries.context = context_create();
    const Strings names = directory_list(context, fuzz_models());
    EACH(i, names) {
        const char *path =
            path_join(context, path_join(context, fuzz_models(), names.items[i]), "model.so");
        if (path_is_file(path)) {
            Library *library = NEW(context, Library);
            library->handle = dlopen(path, RTLD_NOW);
            if (!library->handle) {
                fuzz_break(dlerror(), __FILE__, __LINE__);
            }
            library->signature = CALL(library, get_signature)();
            PROMISE(CALL(library, model_open_embedded)(&library->model, NULL) == PDRT_OK);
            map_put(&libraries, names.items[i], library);
        }
    }
}

const Library *library_take(Context *context, Bytes *input) {
    const Library *library = map_get(&libraries, fuzz_take_model(context, input));
    if (!library) {
        context_fail(context, "there is no such model");
    }
    return library;
}

static void *allocate(void *state, size_t bytes) {
    (void)state;
    return bytes <= MAX_ALLOCATION ? malloc(bytes) : NULL;
}

static void release(void *state, void *memory) {
    (void)state;
    free(memory);
}

/* The shares of the work, in turn, so that a finding can be repeated. */
static void run_shares(void *state, int count, void (*task)(void *, int), void *argument) {
    (void)state;
    while (count-- > 0) {
        task(argument, count);
    }
}

typedef struct Instance {
    const Library *library;
    pdrt_context *context;
    int turns;
} Instance;

static int has_turned_enough(void *state) {
    Instance *instance = state;
    return ++instance->turns % MAX_TURNS == 0;
}

static void destroy(void *resource) {
    const Instance *instance = resource;
    CALL(instance->library, context_destroy)(instance->context);
}

pdrt_context *library_context(Context *context, const Library *library, int threads) {
    Instance *instance = NEW(context, Instance);
    const pdrt_options options = {.threads = threads,
                                  .allocator = {allocate, release, NULL},
                                  .parallel_for = {run_shares, NULL},
                                  .cancellation = {has_turned_enough, instance}};
    instance->library = library;
    PROMISE(CALL(library, context_create)(library->model, &options, &instance->context, NULL) == 0);
    context_defer(context, destroy, instance);
    return instance->context;
}
