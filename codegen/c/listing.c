/* Collects lines, prunes unused declarations and keeps to 100 columns where it can. */
#include "codegen/c/listing.h"

#include <ctype.h>
#include <string.h>

enum { COLUMNS = 100, INDENT = 4 };

static void add_line(Listing *listing, const char *declared, const char *format,
                     va_list arguments) {
    Text text = {.context = listing->context};
    text_printf_list(&text, format, arguments);
    const char *line = text_string(&text);
    listing->depth -= line[0] == '}';
    PUSH(listing->context, &listing->lines, (Line){listing->depth, line, declared});
    listing->depth += string_ends_with(line, "{");
}

void listing_add(Listing *listing, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(listing, NULL, format, arguments);
    va_end(arguments);
}

void listing_declare(Listing *listing, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(listing, name, format, arguments);
    va_end(arguments);
}

/* Past the string literal that starts at `at`, or else past one character. */
static const char *skip(const char *at) {
    if (*at != '"') {
        return at + 1;
    }
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
    }
    return at + 1;
}

static bool is_comment(const char *line) {
    return string_starts_with(line, "/*");
}

static void note_words(Map *words, const char *line) {
    for (const char *at = line; *at && !is_comment(line);) {
        const char *end = at;
        while (isalnum((unsigned char)*end) || *end == '_') {
            end++;
        }
        if (end > at && (at == line || (at[-1] != '.' && at[-1] != '>'))) {
            map_put_bytes(words, at, (size_t)(end - at), at);
        }
        at = end > at ? end : skip(at);
    }
}

static bool has_word(const Map *words, const char *word) {
    return map_get_bytes(words, word, strlen(word)) != NULL;
}

/* The comma to break after: the least nested of those that fit, and of them the last. */
static const char *find_break(const char *line, size_t room) {
    const char *best = NULL;
    int depth = 0;
    int best_depth = 0;
    for (const char *at = line; *at && (!best || (size_t)(at - line) < room); at = skip(at)) {
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        if (*at == ',' && at[1] == ' ' && (!best || depth <= best_depth)) {
            best = at;
            best_depth = depth;
        }
    }
    return best;
}

static void write_line(Text *text, Line line) {
    int indent = *line.text ? INDENT * line.depth : 0;
    const char *rest = line.text;
    while (!is_comment(line.text) && indent < COLUMNS &&
           strnlen(rest, COLUMNS + 1) > (size_t)(COLUMNS - indent)) {
        const char *comma = find_break(rest, (size_t)(COLUMNS - indent));
        if (!comma) {
            break;
        }
        text_printf(text, "%*s%.*s\n", indent, "", (int)(comma + 1 - rest), rest);
        rest = comma + 2;
        indent = INDENT * (line.depth + 1);
    }
    text_printf(text, "%*s%s\n", indent, "", rest);
}

void listing_write(const Listing *listing, Strings parameters, Text *text) {
    Map words = {.context = listing->context};
    bool *is_kept = NEW_ARRAY(listing->context, bool, listing->lines.count);
    for (int k = listing->lines.count - 1; k >= 0; k--) {
        const Line *line = &listing->lines.items[k];
        is_kept[k] = !line->declared || has_word(&words, line->declared);
        if (is_kept[k]) {
            note_words(&words, line->text);
        }
    }
    EACH(k, parameters) {
        if (!has_word(&words, parameters.items[k])) {
            text_printf(text, "    (void)%s;\n", parameters.items[k]);
        }
    }
    EACH(k, listing->lines) {
        if (is_kept[k]) {
            write_line(text, listing->lines.items[k]);
        }
    }
}

const char *strings_join(Context *context, Strings strings) {
    Text text = {.context = context};
    EACH(k, strings) {
        text_printf(&text, "%s%s", k > 0 ? ", " : "", strings.items[k]);
    }
    return text_string(&text);
}
