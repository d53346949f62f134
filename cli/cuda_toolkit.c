/* nvcc compiles only the .cu files. The C compiler does the rest, and links. */
#include "cli/cuda_toolkit.h"

#include <stdlib.h>
#include <string.h>

#include "cli/process.h"
#include "support/text.h"

#define DEFAULT_ARCHITECTURES "sm_75,sm_80,sm_90"
#define USUAL_NVCC "/usr/local/cuda/bin/nvcc"

enum { OLDEST_ARCHITECTURE = 50, NEWEST_ARCHITECTURE = 999 };

Integers cuda_architectures(Context *context, const char *list) {
    bool is_listed[NEWEST_ARCHITECTURE + 1] = {false};
    for (const char *at = list ? list : DEFAULT_ARCHITECTURES; at;) {
        at += string_starts_with(at, "sm_") ? strlen("sm_") : 0;
        const size_t digits = strspn(at, "0123456789");
        const long number = digits > 0 && digits <= 3 ? strtol(at, NULL, 10) : 0;
        if (number < OLDEST_ARCHITECTURE || (at[digits] != ',' && at[digits] != '\0')) {
            context_fail(context, "--arch takes a list such as sm_80,sm_90, not '%s'", list);
        }
        is_listed[number] = true;
        at = at[digits] == ',' ? at + digits + 1 : NULL;
    }
    Integers numbers = {0};
    for (int number = 0; number <= NEWEST_ARCHITECTURE; number++) {
        if (is_listed[number]) {
            PUSH(context, &numbers, number);
        }
    }
    return numbers;
}

/* The directory above that of nvcc, or of what it is a link to, if the headers are there. */
static const char *find_root(Context *context, const char *nvcc) {
    char *resolved = realpath(nvcc, NULL);
    const char *paths[] = {nvcc, resolved ? string_printf(context, "%s", resolved) : nvcc};
    free(resolved);
    for (size_t k = 0; k < COUNT_OF(paths); k++) {
        const char *root = path_parent(context, path_parent(context, paths[k]));
        if (path_is_file(path_join(context, root, "include/cuda_runtime_api.h"))) {
            return string_equals(root, "/usr") ? NULL : root;
        }
    }
    return NULL;
}

CudaToolkit cuda_toolkit_find(Context *context, Integers architectures) {
    CudaToolkit toolkit = {.compiler = environment_command(context, "CUDACXX")};
    if (toolkit.compiler.count == 0) {
        const char *path = process_find_program(context, "nvcc");
        path = path ? path : process_find_program(context, USUAL_NVCC);
        if (!path) {
            context_fail(context, "cannot find nvcc; install the CUDA toolkit, or name it in "
                                  "$CUDACXX. 'pdcc emit --target cuda' needs none");
        }
        PUSH(context, &toolkit.compiler, path);
    }
    toolkit.root = find_root(context, toolkit.compiler.items[0]);
    words_append(context, &toolkit.compiler, "-O2 -std=c++17 -Xcompiler -fPIC");
    /* The PTX of the newest serves the GPUs that come after it. */
    EACH(k, architectures) {
        const int number = (int)architectures.items[k];
        const char *format = k + 1 < architectures.count ? "sm_%d" : "[sm_%d,compute_%d]";
        PUSH(context, &toolkit.compiler,
             string_printf(context, "-gencode=arch=compute_%d,code=%s", number,
                           string_printf(context, format, number, number)));
    }
    words_append(context, &toolkit.compiler, environment_get("CUDAFLAGS"));
    return toolkit;
}

void cuda_add_include_flags(Context *context, const CudaToolkit *toolkit, Strings *command) {
    if (toolkit->root) {
        PUSH(context, command, "-isystem");
        PUSH(context, command, path_join(context, toolkit->root, "include"));
    }
}

void cuda_add_libraries(const CudaToolkit *toolkit, const Package *package, Strings *command) {
    Context *context = package->context;
    if (toolkit->root) {
        const char *directory = path_join(context, toolkit->root, "lib64");
        directory =
            path_is_directory(directory) ? directory : path_join(context, toolkit->root, "lib");
        PUSH(context, command, string_printf(context, "-L%s", directory));
        words_append(context, command, "-Xlinker -rpath -Xlinker");
        PUSH(context, command, directory);
    }
    words_append(context, command, package->needs_cublas ? "-lcublas" : "");
    words_append(context, command, "-lcudart_static -lstdc++ -lrt");
}
