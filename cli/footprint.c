/* Links the firmware by itself, and reads the sizes of its sections and of its stack frames. */
#include "cli/footprint.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "cli/process.h"
#include "cli/toolchain.h"
#include "codegen/bare/firmware.h"
#include "support/text.h"

#define DEFAULT_COMPILER "arm-none-eabi-gcc"
#define DEFAULT_FLAGS "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"

/* A toolchain's own script may be for a device that is too small. */
#define LINKER_SCRIPT                                                                              \
    "SECTIONS {\n"                                                                                 \
    "    . = 0x10000 + SIZEOF_HEADERS;\n"                                                          \
    "    .text : { *(.text .text.*) }\n"                                                           \
    "    .rodata : { *(.rodata .rodata.*) }\n"                                                     \
    "    . = ALIGN(0x10000);\n"                                                                    \
    "    .data : { *(.data .data.*) }\n"                                                           \
    "    .dynamic : { *(.dynamic) }\n"                                                             \
    "}\n"

/* The C library's routines come without a record of their frames. These cover newlib and picolibc,
 * whose sine needs the most, to reduce a large angle. */
enum { LIBRARY_STACK = 128, MATH_STACK = 256, ANGLE_STACK = 640 };

static Strings choose_compiler(Context *context, Text *description) {
    Strings words = environment_command(context, "CC");
    const char *flags = environment_get("CFLAGS");
    if (words.count == 0) {
        const char *cross = process_find_program(context, DEFAULT_COMPILER);
        PUSH(context, &words, cross ? cross : toolchain_for_host(context).compiler.items[0]);
        flags = cross ? DEFAULT_FLAGS : NULL;
    }
    EACH(k, words) {
        text_printf(description, "%s ", k == 0 ? path_name(words.items[k]) : words.items[k]);
    }
    text_printf(description, "-O2%s%s", flags ? " " : "", flags ? flags : "");
    words_append(context, &words, "-std=c99 " FIRMWARE_COMPILER_FLAGS);
    words_append(context, &words, flags);
    return words;
}

static Strings copy_of(Context *context, Strings words) {
    return (Strings){COPY_ARRAY(context, const char *, words.items, words.count), words.count,
                     words.count};
}

/* A field of a little-endian ELF file of either width. */
static uint64_t read_field(Context *context, Bytes file, uint64_t offset, size_t size) {
    uint64_t value = 0;
    if (offset > file.size || size > file.size - offset) {
        context_fail(context, "the linker's output is no ELF file");
    }
    memcpy(&value, file.data + offset, size);
    return value;
}

#define FIELD(kind, start, name)                                                                   \
    (is_wide ? read_field(context, file, (start) + offsetof(Elf64_##kind, name),                   \
                          sizeof((Elf64_##kind){0}.name))                                          \
             : read_field(context, file, (start) + offsetof(Elf32_##kind, name),                   \
                          sizeof((Elf32_##kind){0}.name)))

/* A hosted system's library is shared, and its variables are none of the model's. */
static void add_sections(Context *context, Bytes file, Footprint *footprint) {
    if (file.size < EI_NIDENT || memcmp(file.data, ELFMAG, SELFMAG) != 0 ||
        file.data[EI_DATA] != ELFDATA2LSB) {
        context_fail(context, "the linker's output is no little-endian ELF file");
    }
    const bool is_wide = file.data[EI_CLASS] == ELFCLASS64;
    bool is_hosted = false;
    for (uint64_t k = 0; k < FIELD(Ehdr, 0, e_shnum); k++) {
        const uint64_t section = FIELD(Ehdr, 0, e_shoff) + k * FIELD(Ehdr, 0, e_shentsize);
        const uint64_t type = FIELD(Shdr, section, sh_type);
        const uint64_t flags = FIELD(Shdr, section, sh_flags);
        const int64_t bytes = flags & SHF_ALLOC ? (int64_t)FIELD(Shdr, section, sh_size) : 0;
        footprint->flash += type == SHT_NOBITS ? 0 : bytes;
        footprint->library_ram += flags & SHF_WRITE ? bytes : 0;
        is_hosted |= type == SHT_DYNAMIC;
    }
    footprint->library_ram = is_hosted ? 0 : footprint->library_ram;
}

typedef struct Frames {
    int64_t total;
    int64_t largest;
    int64_t nested; /* among the steps: the function that runs them, and the helpers of loops */
} Frames;

/* Those of a source, or of a header's source. Each line of the compiler's record has a function's
 * place and name, its frame's size, and a remark. */
static Frames read_frames(const Package *package, const char *scratch, const PackageFile *file) {
    Context *context = package->context;
    const char *prefix = string_printf(context, ":%s_", package->options.name);
    const char *path =
        string_printf(context, "%s/%.*sc.su", scratch, (int)strlen(file->name) - 1, file->name);
    Frames frames = {0};
    const char *text = path_is_file(path) ? (const char *)file_read(context, path).data : "";
    for (const char *tab = strchr(text, '\t'); tab; tab = text ? strchr(text, '\t') : NULL) {
        const int64_t bytes = strtol(tab + 1, NULL, 10);
        if (file->role == FILE_STEPS &&
            strstr(string_copy(context, text, (size_t)(tab - text)), prefix)) {
            frames.nested += bytes;
        } else {
            frames.total += bytes;
            frames.largest = bytes > frames.largest ? bytes : frames.largest;
        }
        text = strchr(tab, '\n');
    }
    return frames;
}

static bool calls_any(const Package *package, const char *names) {
    Strings functions = {0};
    words_append(package->context, &functions, names);
    EACH(k, package->files) {
        const PackageFile *file = package->files.items[k];
        for (int f = 0; file->is_compiled && f < functions.count; f++) {
            if (strstr(file->text, string_printf(package->context, "%s(", functions.items[f]))) {
                return true;
            }
        }
    }
    return false;
}

/* A name also stands for its inverse, which ends in it. */
static int64_t library_stack(const Package *package) {
    if (calls_any(package, "sinf cosf tanf")) {
        return ANGLE_STACK;
    }
    return calls_any(package, "powf expm1f log1pf sinhf coshf tanhf atan2f") ? MATH_STACK
                                                                             : LIBRARY_STACK;
}

/* Nothing recurses, so a chain of calls holds a function once at most: the entry, the steps, one
 * kernel with the kernels whose headers it includes, and one function of each other file. */
static int64_t stack_bound(const Package *package, const char *scratch) {
    int64_t chain = library_stack(package);
    int64_t deepest = 0;
    EACH(k, package->files) {
        PackageFile *file = package->files.items[k];
        if (file->is_compiled && file->role != FILE_KERNEL) {
            const Frames frames = read_frames(package, scratch, file);
            chain += frames.nested + frames.largest;
        } else if (file->is_compiled) {
            const PackageFiles closure = package_closure(package, file);
            int64_t depth = 0;
            for (int c = 1; c < closure.count; c++) {
                depth += read_frames(package, scratch, closure.items[c]).total;
            }
            deepest = depth > deepest ? depth : deepest;
        }
    }
    return chain + deepest;
}

Footprint footprint_measure(const Package *package) {
    Context *context = package->context;
    Text description = {.context = context};
    const Strings compiler = choose_compiler(context, &description);
    const char *scratch = process_scratch_directory(context);
    const char *image = path_join(context, scratch, "firmware.elf");
    package_write(package, scratch);
    CommandLines commands = {0};
    Strings link = copy_of(context, compiler);
    EACH(k, package->files) {
        const PackageFile *file = package->files.items[k];
        if (file->is_compiled && file->role != FILE_PROGRAM) {
            const char *source = path_join(context, scratch, file->name);
            Strings command = copy_of(context, compiler);
            words_append(context, &command, "-fstack-usage -c");
            PUSH(context, &command, source);
            PUSH(context, &command, string_printf(context, "-o%s.o", source));
            PUSH(context, &commands, command);
            PUSH(context, &link, string_printf(context, "%s.o", source));
        }
    }
    PUSH(context, &link, string_printf(context, "-o%s", image));
    PUSH(context, &link, string_printf(context, "-Wl,--entry=%s_run", package->options.name));
    const char *script = path_join(context, scratch, "firmware.ld");
    file_write(context, script, LINKER_SCRIPT, strlen(LINKER_SCRIPT));
    PUSH(context, &link, string_printf(context, "-T%s", script));
    words_append(context, &link, "-nostartfiles -Wl,--gc-sections -lm");
    words_append(context, &link, environment_get("CC") ? environment_get("LDFLAGS") : NULL);
    if (process_run_all(context, commands, "measuring") >= 0 || process_run(context, link) != 0) {
        context_fail(context, "'%s' could not build the firmware", compiler.items[0]);
    }
    Footprint footprint = {.compiler = text_string(&description),
                           .stack = stack_bound(package, scratch)};
    add_sections(context, file_read(context, image), &footprint);
    return footprint;
}
