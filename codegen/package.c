/* Makes the package of a hosted target, and writes packages out. */
#include "codegen/package.h"

#include <stdio.h>
#include <string.h>

#include "codegen/blob.h"
#include "codegen/c/interface.h"
#include "codegen/cuda/steps.h"
#include "codegen/embedded.h"
#include "codegen/gatherer.h"
#include "support/text.h"

#define BLAS_HEADER "kernels/cpu/blas_gemm.h"
#define CUBLAS_HEADER "runtime/cuda/device_blas.h"

/* Whatever else is needed comes with the headers that include it. */
static void ship_runtime(Gatherer *gatherer, bool trains) {
    for (int i = 0; i < embedded_file_count; i++) {
        const char *path = embedded_files[i].path;
        if (string_starts_with(path, "runtime/core/") ||
            string_starts_with(path, "runtime/hosted/")) {
            gatherer_ship(gatherer, path);
        }
    }
    if (trains) {
        gatherer_ship(gatherer, "runtime/train/save.c");
    }
    if (gatherer->package->options.with_driver) {
        gatherer_ship(gatherer, trains ? "runtime/train/trainer.c" : "runtime/driver/main.c");
    }
}

static bool contains(PackageFiles files, const PackageFile *file) {
    EACH(i, files) {
        if (files.items[i] == file) {
            return true;
        }
    }
    return false;
}

PackageFiles package_closure(const Package *package, PackageFile *file) {
    PackageFiles closure = {0};
    PUSH(package->context, &closure, file);
    EACH(i, closure) {
        const PackageFiles includes = closure.items[i]->includes;
        EACH(j, includes) {
            if (!contains(closure, includes.items[j])) {
                PUSH(package->context, &closure, includes.items[j]);
            }
        }
    }
    return closure;
}

/* By itself a source gives the baseline code. A wrapper compiles it again for a wider set. */
static void add_wrapper(Gatherer *gatherer, const PackageFile *source, const IsaDefinition *isa) {
    Context *context = gatherer->context;
    const char *name = string_printf(context, "%.*s_%s.c", (int)strlen(source->name) - 2,
                                     source->name, isa->suffix);
    const char *text = string_printf(context,
                                     "/* %s again, for CPUs that have %s. */\n"
                                     "#if %s\n"
                                     "#define %s 1\n"
                                     "#include \"%s\"\n"
                                     "#else\n"
                                     "typedef int pdrt_nothing; /* C forbids an empty file. */\n"
                                     "#endif\n",
                                     source->name, isa->title, isa->condition, isa->macro,
                                     (const char *)map_get(&gatherer->names, source->name));
    gatherer_add(gatherer, name, name, source->role, text);
}

static void add_wrappers(Gatherer *gatherer) {
    const PackageFile *isa_header = map_get(&gatherer->added, ISA_HEADER);
    const PackageFiles sources = gatherer->package->files;
    EACH(i, sources) {
        if (!sources.items[i]->is_compiled ||
            !contains(package_closure(gatherer->package, sources.items[i]), isa_header)) {
            continue;
        }
        for (Isa isa = 0; isa < ISA_COUNT; isa++) {
            if (isa_table[isa].test) {
                add_wrapper(gatherer, sources.items[i], &isa_table[isa]);
            }
        }
    }
}

Package *package_create_around(const Module *module, const Steps *steps, const Package *inner,
                               PackageOptions options) {
    Context *context = module->context;
    Gatherer gatherer = gatherer_start(module, options);
    Package *package = gatherer.package;
    package->weights_name = string_printf(context, "%s.weights", options.name);
    package->weights = blob_create(context, steps);
    if (inner) {
        gatherer_adopt(&gatherer, inner);
    }
    const char *header = string_printf(context, "%s.h", options.name);
    const char *source = string_printf(context, "%s.c", options.name);
    if (steps->device_source) {
        gatherer_add(&gatherer, DEVICE_LOOPS_HEADER,
                     package_file_name(package, DEVICE_LOOPS_HEADER), FILE_STEPS,
                     steps->device_header);
        gatherer_add(&gatherer, "generated/device_loops.cu",
                     package_file_name(package, "device_loops.cu"), FILE_STEPS,
                     steps->device_source);
    }
    gatherer_add(&gatherer, "generated/steps.c", package_file_name(package, "steps.c"), FILE_STEPS,
                 steps->source);
    gatherer_add(&gatherer, header, header, FILE_PROGRAM,
                 interface_header(module, steps, options.name));
    gatherer_add(&gatherer, source, source, FILE_PROGRAM, interface_source(module, steps, package));
    package->needs_blas = map_get(&gatherer.added, BLAS_HEADER) != NULL;
    package->needs_cublas = map_get(&gatherer.added, CUBLAS_HEADER) != NULL;
    ship_runtime(&gatherer, steps->trains);
    if (options.isa == ISA_PORTABLE) {
        add_wrappers(&gatherer);
    }
    gatherer_add_build_script(&gatherer, interface_build_script(package));
    return package;
}

Package *package_create(Module *module, PackageOptions options) {
    const Steps steps =
        module->target == TARGET_CUDA ? device_steps_generate(module) : steps_generate(module);
    return package_create_around(module, &steps, NULL, options);
}

static bool starts_with_banner(const Package *package, const char *path) {
    const char *expected = package_banner(package);
    char *found = NEW_ARRAY(package->context, char, strlen(expected) + 1);
    FILE *file = path_is_file(path) ? fopen(path, "rb") : NULL;
    if (!file) {
        return false;
    }
    const size_t length = fread(found, 1, strlen(expected), file);
    fclose(file);
    return length > 0 && string_equals(found, expected);
}

void package_write(const Package *package, const char *directory) {
    Context *context = package->context;
    directory_create(context, directory);
    const Strings present = directory_list(context, directory);
    Map written = {.context = context};
    if (package->weights_name) {
        file_write(context, path_join(context, directory, package->weights_name),
                   package->weights.data, package->weights.size);
    }
    EACH(i, package->files) {
        const PackageFile *file = package->files.items[i];
        file_write(context, path_join(context, directory, file->name), file->text,
                   strlen(file->text));
        map_put(&written, file->name, file);
    }
    const char *prefix = package_file_name(package, "");
    EACH(i, present) {
        const char *path = path_join(context, directory, present.items[i]);
        if (string_starts_with(present.items[i], prefix) && !map_get(&written, present.items[i]) &&
            starts_with_banner(package, path) && remove(path) != 0) {
            context_fail(context, "cannot remove '%s', which is left from an earlier emit", path);
        }
    }
}
