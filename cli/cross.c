/* Reads the compiler's words, as asking it would cost each cached run a process. */
#include "cli/cross.h"

#include <string.h>

#include "cli/process.h"
#include "support/text.h"

static const char *const other_architectures[] = {
#if !defined(__x86_64__)
    "x86_64",
#endif
#if !defined(__aarch64__)
    "aarch64", "arm64",
#endif
    "arm-",    "armv",    "i386", "i486",  "i586", "i686",  "loongarch",
    "mips",    "powerpc", "ppc",  "riscv", "s390", "sparc", "wasm"};

static bool starts_triple(const char *word) {
    for (size_t k = 0; k < COUNT_OF(other_architectures); k++) {
        if (string_starts_with(word, other_architectures[k])) {
            return true;
        }
    }
    return false;
}

static bool has_triple(const char *words) {
    static const char spaces[] = " \t\n";
    static const char flag[] = "--target=";
    while (words && *(words += strspn(words, spaces))) {
        const char *end = words + strcspn(words, spaces);
        const char *name = string_starts_with(words, flag) ? words + strlen(flag) : words;
        for (const char *letter = words; *words != '-' && letter < end; letter++) {
            name = *letter == '/' ? letter + 1 : name;
        }
        if (starts_triple(name)) {
            return true;
        }
        words = end;
    }
    return false;
}

bool compiler_is_cross(void) {
    return has_triple(environment_get("CC")) || has_triple(environment_get("CFLAGS"));
}
