/* A step runs from its comment, or else from its call of pdrt_step, to the next blank line, step or
 * end of a block. A check is the statement around its call. A function runs from its struct, if
 * any, to its closing brace. */
#include "views/step_code.h"

#include <stdlib.h>
#include <string.h>

#include "codegen/c/names.h"
#include "support/text.h"

#define STEP_CALL "pdrt_step(context, "
#define FUNCTION_START "static void "
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static size_t indentation(const char *line) {
    return strspn(line, " ");
}

static bool line_starts_with(const char *line, const char *prefix) {
    return string_starts_with(line + indentation(line), prefix);
}

static const char *same_path(const char *path, void *state) {
    (void)state;
    return path;
}

/* The lines from `first` up to `end`, less the indentation of the first. */
static const char *join(Context *context, Strings lines, int first, int end, const char *prefix) {
    Text text = {.context = context};
    for (int i = first; i < end; i++) {
        const size_t margin = lines.items[i][0] ? indentation(lines.items[first]) : 0;
        text_printf(&text, "%s%s", i > first ? "\n" : "", lines.items[i] + margin);
    }
    return source_rename(context, text_string(&text), prefix, same_path, NULL);
}

static Map cut_functions(Context *context, Strings lines, const char *prefix) {
    Map functions = {.context = context};
    const char *name = NULL;
    int first = -1;
    EACH(i, lines) {
        const char *line = lines.items[i];
        const char *start = indentation(line) == 0 ? strstr(line, FUNCTION_START) : NULL;
        if (string_starts_with(line, "struct ") || (start && first < 0)) {
            first = i;
        } else if (string_equals(line, "PDRT_ISA_BEGIN")) {
            first = -1;
        }
        name = start ? start + strlen(FUNCTION_START) : name;
        if (name && string_equals(line, "}")) {
            map_put_bytes(&functions, name, strspn(name, WORD_CHARACTERS),
                          join(context, lines, first, i + 1, prefix));
            name = NULL;
            first = -1;
        }
    }
    return functions;
}

static int end_of_step(Strings lines, int call) {
    int end = call + 1;
    while (end < lines.count && indentation(lines.items[end]) >= indentation(lines.items[call]) &&
           !line_starts_with(lines.items[end], STEP_CALL)) {
        end++;
    }
    return end;
}

/* The line that opens the block around `inner`. */
static int opening_of(Strings lines, int inner) {
    int at = inner - 1;
    while (!lines.items[at][0] || indentation(lines.items[at]) >= indentation(lines.items[inner])) {
        at--;
    }
    return at;
}

/* Widens a failure to its `if`, and to the loop of a check of each item. */
static void widen_to_check(Strings lines, int *first, int *end) {
    *first = opening_of(lines, *first);
    ++*end;
    if (line_starts_with(lines.items[*first], "if (item < ")) {
        *first = opening_of(lines, *first);
        ++*end;
    }
}

static Strings find_called(Context *context, const char *statements, const Map *functions) {
    Strings called = {0};
    Map seen = {.context = context};
    for (const char *at = statements; *at;) {
        const size_t length = strspn(at, WORD_CHARACTERS);
        const bool is_field = at > statements && (at[-1] == '.' || at[-1] == '>');
        const char *function = is_field ? NULL : map_get_bytes(functions, at, length);
        if (function && !map_get_pointer(&seen, function)) {
            map_put_pointer(&seen, function, function);
            PUSH(context, &called, function);
        }
        at += length > 0 ? length : 1;
    }
    return called;
}

const StepCode *step_code_cut(Context *context, const Steps *steps, const char *prefix) {
    const Strings lines = string_lines(context, steps->source);
    const Map functions = cut_functions(context, lines, prefix);
    StepCode *codes = NEW_ARRAY(context, StepCode, steps->labels.count);
    EACH(i, lines) {
        const char *line = lines.items[i];
        if (!line_starts_with(line, STEP_CALL)) {
            continue;
        }
        StepCode *code = &codes[strtol(line + indentation(line) + strlen(STEP_CALL), NULL, 10)];
        int end = end_of_step(lines, i);
        code->functions = find_called(context, join(context, lines, i, end, prefix), &functions);
        int first = i - line_starts_with(lines.items[i - 1], "/*");
        if (line_starts_with(lines.items[i + 1], "return pdrt_fail(")) {
            widen_to_check(lines, &first, &end);
        }
        code->statements = join(context, lines, first, end, prefix);
    }
    return codes;
}
