/* Renames each file, and follows its includes. */
#include "codegen/gatherer.h"

#include <string.h>

#include "codegen/c/names.h"
#include "codegen/embedded.h"
#include "support/text.h"

const char *package_banner(const Package *package) {
    return string_printf(package->context, "/* Written by pdcc for the model \"%s\". */\n",
                         package->options.name);
}

const char *package_file_name(const Package *package, const char *path) {
    return string_printf(package->context, "%s_%s", package->options.name, path_name(path));
}

typedef struct Includer {
    Gatherer *gatherer;
    PackageFile *file;
} Includer;

static const char *include(const char *path, void *state) {
    const Includer *includer = state;
    PackageFile *included = gatherer_ship(includer->gatherer, path);
    if (!included) {
        context_fail(includer->gatherer->context,
                     "%s includes \"%s\", which is not part of pdcc's runtime or kernels",
                     includer->file->name, path);
    }
    PUSH(includer->gatherer->context, &includer->file->includes, included);
    return included->name;
}

PackageFile *gatherer_add(Gatherer *gatherer, const char *path, const char *name, FileRole role,
                          const char *text) {
    Context *context = gatherer->context;
    Package *package = gatherer->package;
    if (map_get(&gatherer->names, name)) {
        context_fail(context, "'%s' and '%s' would both be written as %s; rename one", path,
                     (const char *)map_get(&gatherer->names, name), name);
    }
    map_put(&gatherer->names, name, path);
    PackageFile *file = NEW(context, PackageFile);
    *file =
        (PackageFile){.name = name,
                      .role = role,
                      .is_compiled = string_ends_with(name, ".c") || string_ends_with(name, ".cu")};
    map_put(&gatherer->added, path, file);
    PUSH(context, &package->files, file);
    Includer includer = {gatherer, file};
    const char *renamed = source_rename(context, text, package->options.name, include, &includer);
    file->text = string_printf(context, "%s%s", package_banner(package), renamed);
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

static const char *substitute(const Gatherer *gatherer, const char *path) {
    EACH(i, gatherer->substitutes) {
        const char *other =
            path_join(gatherer->context, gatherer->substitutes.items[i], path_name(path));
        if (map_get(&gatherer->available, other)) {
            return other;
        }
    }
    return path;
}

PackageFile *gatherer_ship(Gatherer *gatherer, const char *path) {
    path = substitute(gatherer, path);
    PackageFile *file = map_get(&gatherer->added, path);
    const char *text = map_get(&gatherer->available, path);
    if (file || !text) {
        return file;
    }
    if (string_equals(path, ISA_HEADER)) {
        text = fix_isa(gatherer->context, gatherer->package->options.isa, text);
    }
    const FileRole role = string_starts_with(path, "runtime/") ? FILE_RUNTIME : FILE_KERNEL;
    file = gatherer_add(gatherer, path, package_file_name(gatherer->package, path), role, text);
    if (string_ends_with(path, ".h")) {
        gatherer_ship(gatherer,
                      string_printf(gatherer->context, "%.*sc", (int)strlen(path) - 1, path));
        gatherer_ship(gatherer,
                      string_printf(gatherer->context, "%.*scu", (int)strlen(path) - 1, path));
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

Gatherer gatherer_start(const Module *module, PackageOptions options) {
    Context *context = module->context;
    Package *package = NEW(context, Package);
    *package = (Package){.context = context,
                         .options = options,
                         .macro_prefix = name_in_capitals(context, options.name)};
    Gatherer gatherer = {.context = context,
                         .package = package,
                         .available = {.context = context},
                         .added = {.context = context},
                         .names = {.context = context}};
    for (int i = 0; i < embedded_file_count; i++) {
        map_put(&gatherer.available, embedded_files[i].path, embedded_files[i].text);
    }
    EACH(i, module->user_kernels) {
        offer_user_kernel(&gatherer, &module->user_kernels.items[i]);
    }
    return gatherer;
}

void gatherer_adopt(Gatherer *gatherer, const Package *inner) {
    EACH(i, inner->files) {
        map_put(&gatherer->added, inner->files.items[i]->name, inner->files.items[i]);
        PUSH(gatherer->context, &gatherer->package->files, inner->files.items[i]);
    }
}

void gatherer_add_build_script(Gatherer *gatherer, const char *text) {
    PackageFile *script = NEW(gatherer->context, PackageFile);
    *script = (PackageFile){.name = "CMakeLists.txt", .text = text, .role = FILE_PROGRAM};
    PUSH(gatherer->context, &gatherer->package->files, script);
}
