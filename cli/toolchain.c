/* Compiles what the cache lacks, in parallel, and links. */
#include "cli/toolchain.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cache.h"
#include "cli/exports.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "support/text.h"

/* Tuning adds no instructions, so the check that a model makes of the CPU covers all that it runs.
 */
#if defined(__x86_64__)
/* Compilers tuning for Intel keep to 256 bits unless told otherwise. */
#define TUNING_FLAGS "-mtune=native -mprefer-vector-width=512"
#elif defined(__aarch64__)
#define TUNING_FLAGS "-mtune=native"
#else
#define TUNING_FLAGS ""
#endif

#if defined(__APPLE__)
#define LINKER_FLAGS "-Wl,-dead_strip -lm -lpthread"
#else
#define LINKER_FLAGS "-Wl,--gc-sections -lm -lpthread -ldl"
#endif

#define SHARED_FLAGS "-fPIC -fno-semantic-interposition"

/* One source to be compiled. */
typedef struct Unit {
    PackageFile *file;
    Digest key;
    const char *object;
} Unit;

typedef VECTOR(Unit) Units;

static Strings default_compiler(Context *context) {
    const char *path = process_find_program(context, "clang");
    path = path ? path : process_find_program(context, "cc");
    if (!path) {
        context_fail(context, "cannot find a C compiler; install clang, or name another in $CC");
    }
    Strings words = {0};
    PUSH(context, &words, path);
    return words;
}

/* An upgrade changes a program's size or date, which is far quicker to see than its version. */
static void identify_program(Context *context, Digest *digest, const char *name) {
    const char *path = name[0] == '-' ? NULL : process_find_program(context, name);
    struct stat status;
    if (path && stat(path, &status) == 0) {
        const int64_t facts[] = {status.st_size, status.st_mtime, (int64_t)status.st_ino};
        digest_add(digest, facts, sizeof facts);
    }
}

/* Machines may share a cache, and what one tuned for itself need not run on another. */
static void identify_cpu(Digest *digest) {
    static const char *const fields[] = {"model", "flags", "Features", "CPU part"};
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file) {
        return;
    }
    char line[8192];
    while (fgets(line, sizeof line, file) && line[0] != '\n') {
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            if (string_starts_with(line, fields[i])) {
                digest_add_string(digest, line);
            }
        }
    }
    fclose(file);
}

static Toolchain complete(Toolchain toolchain, const char *flags) {
    Context *context = toolchain.context;
    if (toolchain.compiler.count == 0) {
        toolchain.compiler = default_compiler(context);
    }
    EACH(i, toolchain.compiler) {
        identify_program(context, &toolchain.identity, toolchain.compiler.items[i]);
    }
    words_append(context, &toolchain.compiler,
                 PACKAGE_COMPILER_FLAGS " -ffunction-sections -fdata-sections");
    cuda_add_include_flags(context, &toolchain.cuda, &toolchain.compiler);
    words_append(context, &toolchain.compiler, flags);
    EACH(i, toolchain.cuda.compiler) {
        identify_program(context, &toolchain.identity, toolchain.cuda.compiler.items[i]);
        digest_add_string(&toolchain.identity, toolchain.cuda.compiler.items[i]);
    }
    EACH(i, toolchain.compiler) {
        digest_add_string(&toolchain.identity, toolchain.compiler.items[i]);
    }
    if (toolchain.is_tuned || flags) {
        identify_cpu(&toolchain.identity);
    }
    toolchain.scratch = process_scratch_directory(context);
    return toolchain;
}

Toolchain toolchain_find(Context *context, const Options *options) {
    const Isa isa = options_isa(options, "native");
    const bool is_cuda = options_target(options) == TARGET_CUDA;
    CudaToolkit cuda = {0};
    if (is_cuda) {
        cuda = cuda_toolkit_find(context, cuda_architectures(context, options->architectures));
    }
    return complete((Toolchain){.context = context,
                                .compiler = environment_command(context, "CC"),
                                .linker_flags = environment_get("LDFLAGS"),
                                .cuda = cuda,
                                .isa = isa,
                                .is_tuned = isa != ISA_PORTABLE && !options->isa && !is_cuda},
                    environment_get("CFLAGS"));
}

Toolchain toolchain_for_host(Context *context) {
    return complete((Toolchain){.context = context, .isa = ISA_NONE}, "-ffp-contract=off");
}

Digest toolchain_digest(const Toolchain *toolchain) {
    Digest digest = toolchain->identity;
    digest_add(&digest, &toolchain->isa, sizeof toolchain->isa);
    digest_add_string(&digest, toolchain->linker_flags ? toolchain->linker_flags : "");
    return digest;
}

static const char *role_flags(const Toolchain *toolchain, FileRole role) {
    return toolchain->is_tuned && (role == FILE_KERNEL || role == FILE_STEPS) ? TUNING_FLAGS : "";
}

/* The steps take longest, so they come first. */
static Units list_units(const Toolchain *toolchain, const Package *package) {
    static const FileRole order[] = {FILE_STEPS, FILE_KERNEL, FILE_PROGRAM, FILE_RUNTIME};
    Context *context = toolchain->context;
    Map digests = {.context = context};
    EACH(i, package->files) {
        Digest *digest = NEW(context, Digest);
        digest_add_string(digest, package->files.items[i]->text);
        map_put_pointer(&digests, package->files.items[i], digest);
    }
    Units units = {0};
    for (size_t rank = 0; rank < COUNT_OF(order); rank++) {
        EACH(i, package->files) {
            PackageFile *file = package->files.items[i];
            if (!file->is_compiled || file->role != order[rank]) {
                continue;
            }
            Unit unit = {.file = file, .key = toolchain->identity};
            digest_add_string(&unit.key, role_flags(toolchain, file->role));
            const PackageFiles closure = package_closure(package, file);
            EACH(j, closure) {
                digest_add(&unit.key, map_get_pointer(&digests, closure.items[j]), sizeof(Digest));
            }
            PUSH(context, &units, unit);
        }
    }
    return units;
}

static Strings copy_words(Context *context, Strings words) {
    Strings copy = {0};
    EACH(i, words) {
        PUSH(context, &copy, words.items[i]);
    }
    return copy;
}

static Strings start_command(const Toolchain *toolchain) {
    return copy_words(toolchain->context, toolchain->compiler);
}

static const char *quote(Context *context, const char *string) {
    Text text = {.context = context};
    text_append_quoted(&text, string);
    return text_string(&text);
}

static void embed_weights(const Toolchain *toolchain, const Package *package, Strings *command) {
    Context *context = toolchain->context;
    const char *path = path_join(context, toolchain->scratch, package->weights_name);
    file_write(context, path, package->weights.data, package->weights.size);
    /* Escaped once for the assembler and once for C. */
    const char *quoted = quote(context, path);
    const char *escaped = quote(context, string_copy(context, quoted + 1, strlen(quoted) - 2));
    PUSH(context, command, string_printf(context, "-D%s_EMBED_WEIGHTS", package->macro_prefix));
    PUSH(context, command,
         string_printf(context, "-D%s_WEIGHTS_PATH=%s", package->macro_prefix, escaped));
}

static void write_sources(const Toolchain *toolchain, const Package *package, const Unit *unit,
                          Map *written) {
    const PackageFiles closure = package_closure(package, unit->file);
    EACH(i, closure) {
        const PackageFile *file = closure.items[i];
        if (!map_get_pointer(written, file)) {
            map_put_pointer(written, file, file);
            file_write(toolchain->context,
                       path_join(toolchain->context, toolchain->scratch, file->name), file->text,
                       strlen(file->text));
        }
    }
}

/* The model's interface may embed the weights, which its key does not cover. */
static bool is_cacheable(const Unit *unit) {
    return unit->file->role != FILE_PROGRAM;
}

/* Sets `object` of each unit. */
static void compile(const Toolchain *toolchain, const Package *package, Units units, bool embeds) {
    Context *context = toolchain->context;
    Map written = {.context = context};
    CommandLines commands = {0};
    VECTOR(const Unit *) compiled = {0};
    EACH(i, units) {
        Unit *unit = &units.items[i];
        unit->object = is_cacheable(unit) ? cache_find(context, unit->key, ".o") : NULL;
        if (unit->object) {
            continue;
        }
        write_sources(toolchain, package, unit, &written);
        const char *source = path_join(context, toolchain->scratch, unit->file->name);
        unit->object = string_printf(context, "%s.o", source);
        Strings command = string_ends_with(source, ".cu")
                              ? copy_words(context, toolchain->cuda.compiler)
                              : start_command(toolchain);
        words_append(context, &command, role_flags(toolchain, unit->file->role));
        if (embeds && unit->file->role == FILE_PROGRAM) {
            embed_weights(toolchain, package, &command);
        }
        words_append(context, &command, "-c -o");
        PUSH(context, &command, unit->object);
        PUSH(context, &command, source);
        PUSH(context, &commands, command);
        PUSH(context, &compiled, unit);
    }
    const int failed = process_run_all(context, commands, "compiling C");
    progress_clear();
    EACH(i, compiled) {
        if (i == failed) {
            context_fail(context, "'%s' could not compile %s; 'pdcc emit' writes that file",
                         commands.items[i].items[0], compiled.items[i]->file->name);
        }
        if (failed < 0 && is_cacheable(compiled.items[i])) {
            cache_store(context, compiled.items[i]->key, ".o", compiled.items[i]->object);
        }
    }
}

static const char *link_program(const Toolchain *toolchain, const Package *package, Units units,
                                Strings flags) {
    Context *context = toolchain->context;
    progress_show("linking");
    const char *program = path_join(context, toolchain->scratch, "program");
    Strings command = start_command(toolchain);
    PUSH(context, &command, "-o");
    PUSH(context, &command, program);
    EACH(i, units) {
        PUSH(context, &command, units.items[i].object);
    }
    EACH(i, flags) {
        PUSH(context, &command, flags.items[i]);
    }
    words_append(context, &command, package->needs_blas ? "-lopenblas" : "");
    if (toolchain->cuda.compiler.count > 0) {
        cuda_add_libraries(&toolchain->cuda, package, &command);
    }
    words_append(context, &command, LINKER_FLAGS);
    words_append(context, &command, toolchain->linker_flags);
    const int status = process_run(context, command);
    progress_clear();
    if (status != 0) {
        context_fail(context, "'%s' could not link the program", toolchain->compiler.items[0]);
    }
    return program;
}

const char *toolchain_build(const Toolchain *toolchain, const Package *package) {
    const Units units = list_units(toolchain, package);
    compile(toolchain, package, units, true);
    return link_program(toolchain, package, units, (Strings){0});
}

static Toolchain for_libraries(const Toolchain *toolchain) {
    Toolchain shared = *toolchain;
    shared.compiler = start_command(toolchain);
    words_append(shared.context, &shared.compiler, SHARED_FLAGS);
    digest_add_string(&shared.identity, SHARED_FLAGS);
    return shared;
}

const char *toolchain_build_shared(const Toolchain *toolchain, const Package *package,
                                   const char *file_name) {
    Context *context = toolchain->context;
    const Toolchain shared = for_libraries(toolchain);
    const Units units = list_units(&shared, package);
    compile(&shared, package, units, true);

    const char *script = exports_script(package);
    const char *script_path = path_join(context, shared.scratch, "exports.map");
    file_write(context, script_path, script, strlen(script));
    Strings flags = {0};
    words_append(context, &flags, "-shared -Xlinker");
    PUSH(context, &flags, string_printf(context, "--version-script=%s", script_path));
    PUSH(context, &flags, "-Xlinker");
    PUSH(context, &flags, string_printf(context, "-soname=%s", file_name));
    return link_program(&shared, package, units, flags);
}

static const char *link_cached(const Toolchain *toolchain, const Package *package, Strings flags) {
    const Units units = list_units(toolchain, package);
    Digest key = toolchain_digest(toolchain);
    EACH(i, units) {
        digest_add(&key, &units.items[i].key, sizeof(Digest));
    }
    const char *program = cache_find(toolchain->context, key, ".run");
    if (!program) {
        compile(toolchain, package, units, false);
        program = link_program(toolchain, package, units, flags);
        cache_store(toolchain->context, key, ".run", program);
    }
    return program;
}

const char *toolchain_build_cached(const Toolchain *toolchain, const Package *package) {
    return link_cached(toolchain, package, (Strings){0});
}

const char *toolchain_build_loadable(const Toolchain *toolchain, const Package *package) {
    const Toolchain shared = for_libraries(toolchain);
    Strings flags = {0};
    words_append(shared.context, &flags, "-shared -Wl,-Bsymbolic");
    return link_cached(&shared, package, flags);
}
