/* Makes safe C names, and gives shipped sources the model's prefix. */
#include "codegen/c/names.h"

#include <ctype.h>
#include <string.h>

#include "support/text.h"

enum { MAX_NAME_LENGTH = 64 };

/* The keywords of C and C++, and the macros in lower case of common compilers and headers. */
static const char reserved_words[] =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char16_t"
    " char32_t char8_t class co_await co_return co_yield compl complex concept const const_cast"
    " consteval constexpr constinit continue decltype default delete do double dynamic_cast else"
    " enum environ errno explicit export extern false far float for friend goto h_addr h_errno i386"
    " if imaginary inline int interface linux long math_errhandling mips mutable namespace near new"
    " noexcept noreturn not not_eq nullptr operator or or_eq pascal private protected public"
    " register reinterpret_cast requires restrict return s6_addr sa_handler sa_sigaction short"
    " si_addr si_pid si_status si_uid si_value signed sizeof small sparc st_atime st_ctime st_mtime"
    " static static_assert static_cast stderr stdin stdout struct sun switch template this"
    " thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned"
    " using virtual void volatile wchar_t while xor xor_eq ";

/* With the output on the include path, NAME.h would hide these from the runtime. */
static const char system_headers[] =
    " alloca arm_neon assert cpuid ctype dirent dlfcn endian errno fcntl features fenv float"
    " immintrin inttypes limits locale math pthread sched signal stdarg stdatomic stdbool stddef"
    " stdint stdio stdlib string strings time unistd wchar ";

static bool is_listed(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = strstr(list, word); length > 0 && at; at = strstr(at + 1, word)) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

static bool is_identifier_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

const char *name_problem(const char *name) {
    const char *end = name;
    while (is_identifier_character(*end)) {
        end++;
    }
    if (*end || !isalpha((unsigned char)name[0]) || end - name > MAX_NAME_LENGTH) {
        return "it must be a letter followed by up to 63 letters, digits and underscores";
    }
    return is_listed(system_headers, name) ? "its header would hide a system header" : NULL;
}

const char *name_in_capitals(Context *context, const char *name) {
    char *capitals = string_copy(context, name, strlen(name));
    for (char *at = capitals; *at; at++) {
        *at = (char)toupper((unsigned char)*at);
    }
    return capitals;
}

/* Lower case keeps clear of nearly all macros, and single underscores of reserved names. */
static const char *lower_case_words(Context *context, const char *name) {
    Text text = {.context = context};
    bool is_after_gap = false;
    for (const char *at = name; *at && text.length < MAX_NAME_LENGTH; at++) {
        if (isalnum((unsigned char)*at)) {
            text_printf(&text, "%s%c", is_after_gap && text.length > 0 ? "_" : "",
                        tolower((unsigned char)*at));
        }
        is_after_gap = !isalnum((unsigned char)*at);
    }
    return text_string(&text);
}

static const char *safe_field(Context *context, const char *name, const char *prefix) {
    const char *words = lower_case_words(context, name);
    if (!words[0]) {
        return "tensor";
    }
    const bool is_unsafe = isdigit((unsigned char)words[0]) || is_listed(reserved_words, words) ||
                           string_starts_with(words, "pdrt") ||
                           string_equals(words, string_printf(context, "%s_tensor", prefix));
    return is_unsafe ? string_printf(context, "tensor_%s", words) : words;
}

Strings name_fields(Context *context, Ports ports, const char *prefix) {
    Strings fields = {0};
    Map taken = {.context = context}; /* each entry counts the names that were derived from it */
    EACH(i, ports) {
        const char *base = safe_field(context, ports.items[i].name, prefix);
        const char *field = base;
        for (int *copies = map_get(&taken, base); map_get(&taken, field);) {
            field = string_printf(context, "%s_%d", base, 1 + ++*copies);
        }
        map_put(&taken, field, NEW(context, int));
        PUSH(context, &fields, field);
    }
    return fields;
}

/* The length of the string or character literal at `start`. */
static size_t literal_length(const char *start) {
    const char *at = start + 1;
    while (*at && *at != *start && *at != '\n') {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return (size_t)(at - start) + (*at == *start);
}

static size_t word_length(const char *start) {
    size_t length = 1;
    while (is_identifier_character(start[0]) && is_identifier_character(start[length])) {
        length++;
    }
    return length;
}

const char *source_rename(Context *context, const char *source, const char *prefix,
                          IncludeRenamer *rename_include, void *state) {
    const char *directive = "#include \"";
    const char *capitals = name_in_capitals(context, prefix);
    const char *comment_end = NULL; /* what ends the current comment */
    Text text = {.context = context};
    const char *copied = source; /* up to here */
    for (const char *at = source; *at;) {
        const char *replacement = NULL;
        size_t length = word_length(at);
        if (length > 4 && (string_starts_with(at, "pdrt_") || string_starts_with(at, "PDRT_"))) {
            replacement = string_printf(context, "%s%.*s", *at == 'p' ? prefix : capitals,
                                        (int)length - 4, at + 4);
        } else if (comment_end) {
            if (*at == *comment_end && string_starts_with(at, comment_end)) {
                length = strlen(comment_end);
                comment_end = NULL;
            }
        } else if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
            comment_end = at[1] == '*' ? "*/" : "\n";
            length = 2;
        } else if (*at == '"' || *at == '\'') {
            length = literal_length(at);
        } else if (*at == '#' && string_starts_with(at, directive)) {
            const char *path = at + strlen(directive);
            length = strlen(directive) + strcspn(path, "\"\n");
            path = string_copy(context, path, length - strlen(directive));
            length += at[length] == '"';
            replacement = string_printf(context, "%s%s\"", directive, rename_include(path, state));
        }
        if (replacement) {
            text_append_bytes(&text, copied, (size_t)(at - copied));
            text_append(&text, replacement);
            copied = at + length;
        }
        at += length;
    }
    text_append(&text, copied);
    return text_string(&text);
}
