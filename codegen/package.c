/* Gathers the generated files and the shipped ones that they need, and writes them out. */
#include "codegen/package.h"

#include <stdio.h>
#include <string.h>

#include "codegen/blob.h"
#include "codegen/c/interface.h"
#include "codegen/c/names.h"
#include "codegen/embedded.h"
#include "support/text.h"

#define ISA_HEADER "kernels/simd/isa.h"
#define BLAS_HEADER "kernels/cpu/blas_gemm.h"

/* Until it is added to the package, a file is known by its path in the project. */
typedef struct Gatherer {
    Context *context;
    Package *package;
    Map available; /* texts by path */
    Map added;     /* files by path */
    Map names;     /* paths by the name in the package */
} Gatherer;

/* The first line of each source, by which a later package knows it for one of its own. */
static const char *banner(const Package *package) {
    return string_printf(package->context, "/* Written by pdcc for the model \"%s\". */\n",
                         package->options.name);
}

static const char *flat_name(const Package *package, const char *path) {
    return string_printf(package->context, "%s_%s", package->options.name, path_name(path));
}

static PackageFile *ship(Gatherer *gatherer, const char *path);

typedef struct Includer {
    Gatherer *gatherer;
    PackageFile *file;
} Includer;

static const char *include(const char *path, void *state) {
    const Includer *includer = state;
    PackageFile *included = ship(includer->gatherer, path);
    if (!included) {
        context_fail(includer->gatherer->context,
                     "%s includes \"%s\", which is not part of pdcc's runtime or kernels",
                     includer->file->name, path);
    }
    PUSH(includer->gatherer->context, &includer->file->includes, included);
    return included->name;
}

static PackageFile *add_file(Gatherer *gatherer, const char *path, const char *name, FileRole role,
                             const char *text) {
    Context *context = gatherer->context;
    Package *package = gatherer->package;
    if (map_get(&gatherer->names, name)) {
        context_fail(context, "'%s' and '%s' would both be written as %s; rename one", path,
                     (const char *)map_get(&gatherer->names, name), name);
    }
    map_put(&gatherer->names, name, path);
    PackageFile *file = NEW(context, PackageFile);
    *file = (PackageFile){.name = name, .role = role, .is_compiled = string_ends_with(name, ".c")};
    map_put(&gatherer->added, path, file);
    PUSH(context, &package->files, file);
    Includer includer = {gatherer, file};
    const char *renamed = source_rename(context, text, package->options.name, include, &includer);
    file->text = string_printf(context, "%s%s", banner(package), renamed);
    return file;
}

static const char *fix_isa(Context *context, Isa isa, const char *header) {
    if (isa == ISA_PORTABLE) {
        return header;
    }
    const IsaDefinition *definition = &isa_table[isa];
    Text text = {.context = context};
    if (definition->condition) {
        text_printf(&text, "#if !(%s)\n", definition->condition);
        text_printf(&text, "#error \"These sources need %s. Emit them with --target portable.\"\n",
                    definition->title);
        text_append(&text, "#endif\n");
    }
    if (definition->macro) {
        text_printf(&text, "#define %s 1\n", definition->macro);
    }
    text_printf(&text, "\n%s", header);
    return text_string(&text);
}

/* Adds a shipped file unless it is there, and with a header its source. NULL if there is none. */
static PackageFile *ship(Gatherer *gatherer, const char *path) {
    PackageFile *file = map_get(&gatherer->added, path);
    const char *text = map_get(&gatherer->available, path);
    if (file || !text) {
        return file;
    }
    if (string_equals(path, ISA_HEADER)) {
        text = fix_isa(gatherer->context, gatherer->package->options.isa, text);
    }
    const FileRole role = string_starts_with(path, "runtime/") ? FILE_RUNTIME : FILE_KERNEL;
    file = add_file(gatherer, path, flat_name(gatherer->package, path), role, text);
    if (string_ends_with(path, ".h")) {
        ship(gatherer, string_printf(gatherer->context, "%.*sc", (int)strlen(path) - 1, path));
    }
    return file;
}

static void offer_user_kernel(Gatherer *gatherer, const UserKernel *kernel) {
    Context *context = gatherer->context;
    const char *header = string_printf(context, "kernels/cpu/%s.h", kernel->name);
    if (map_get(&gatherer->available, header)) {
        context_fail(context, "there is already a kernel named '%s'", kernel->name);
    }
    map_put(&gatherer->available, header, kernel->header);
    map_put(&gatherer->available, string_printf(context, "kernels/cpu/%s.c", kernel->name),
            kernel->source);
}

/* Whatever else is needed comes with the headers that include it. */
static void ship_runtime(Gatherer *gatherer, bool trains) {
    for (int i = 0; i < embedded_file_count; i++) {
        const char *path = embedded_files[i].path;
        if (string_starts_with(path, "runtime/core/") ||
            string_starts_with(path, "runtime/hosted/")) {
            ship(gatherer, path);
        }
    }
    if (trains) {
        ship(gatherer, "runtime/train/save.c");
    }
    if (gatherer->package->options.with_driver) {
        ship(gatherer, trains ? "runtime/train/trainer.c" : "runtime/driver/main.c");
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
    add_file(gatherer, name, name, source->role, text);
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

Package *package_create(Module *module, PackageOptions options) {
    Context *context = module->context;
    const Steps steps = steps_generate(module);
    Package *package = NEW(context, Package);
    *package = (Package){.context = context,
                         .options = options,
                         .macro_prefix = name_in_capitals(context, options.name),
                         .weights_name = string_printf(context, "%s.weights", options.name),
                         .weights = blob_create(context, &steps)};
    Gatherer gatherer = {
        context, package, {.context = context}, {.context = context}, {.context = context}};
    for (int i = 0; i < embedded_file_count; i++) {
        map_put(&gatherer.available, embedded_files[i].path, embedded_files[i].text);
    }
    EACH(i, module->user_kernels) {
        offer_user_kernel(&gatherer, &module->user_kernels.items[i]);
    }

    const char *header = string_printf(context, "%s.h", options.name);
    const char *source = string_printf(context, "%s.c", options.name);
    add_file(&gatherer, "generated/steps.c", flat_name(package, "steps.c"), FILE_STEPS,
             steps.source);
    add_file(&gatherer, header, header, FILE_PROGRAM,
             interface_header(module, &steps, options.name));
    add_file(&gatherer, source, source, FILE_PROGRAM, interface_source(module, &steps, package));
    package->needs_blas = map_get(&gatherer.added, BLAS_HEADER) != NULL;
    ship_runtime(&gatherer, steps.trains);
    if (options.isa == ISA_PORTABLE) {
        add_wrappers(&gatherer);
    }

    PackageFile *script = NEW(context, PackageFile);
    *script = (PackageFile){
        .name = "CMakeLists.txt", .text = interface_build_script(package), .role = FILE_PROGRAM};
    PUSH(context, &package->files, script);
    return package;
}

static bool starts_with_banner(const Package *package, const char *path) {
    const char *expected = banner(package);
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
    file_write(context, path_join(context, directory, package->weights_name), package->weights.data,
               package->weights.size);
    EACH(i, package->files) {
        const PackageFile *file = package->files.items[i];
        file_write(context, path_join(context, directory, file->name), file->text,
                   strlen(file->text));
        map_put(&written, file->name, file);
    }
    const char *prefix = flat_name(package, "");
    EACH(i, present) {
        const char *path = path_join(context, directory, present.items[i]);
        if (string_starts_with(present.items[i], prefix) && !map_get(&written, present.items[i]) &&
            starts_with_banner(package, path) && remove(path) != 0) {
            context_fail(context, "cannot remove '%s', which is left from an earlier emit", path);
        }
    }
}
