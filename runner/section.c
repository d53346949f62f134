/* Checks and converts the values of a mapping. */
#include "runner/section.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/text.h"

enum { LONGEST_KEY = 63, MOST_NAMES_SHOWN = 40 };

void section_fail(const Section *section, int line, const char *format, ...) {
    Text problem = {.context = section->context};
    va_list arguments;
    va_start(arguments, format);
    text_printf_list(&problem, format, arguments);
    va_end(arguments);
    context_fail(section->context, "%s:%d: %s", section->path, line, text_string(&problem));
}

Strings split_words(Context *context, const char *text, const char *separators) {
    Strings words = {0};
    for (const char *at = text ? text + strspn(text, separators) : ""; *at;) {
        const size_t length = strcspn(at, separators);
        PUSH(context, &words, string_copy(context, at, length));
        at += length + strspn(at + length, separators);
    }
    return words;
}

const char *list_names(Context *context, Strings names) {
    Text text = {.context = context};
    for (int i = 0; i < names.count && i < MOST_NAMES_SHOWN; i++) {
        text_printf(&text, "%s%s", i > 0 ? ", " : "", names.items[i]);
    }
    if (names.count > MOST_NAMES_SHOWN) {
        text_printf(&text, " and %d more", names.count - MOST_NAMES_SHOWN);
    }
    return names.count > 0 ? text_string(&text) : "none";
}

static int least_of(int left, int right) {
    return left < right ? left : right;
}

static bool is_alike(char left, char right) {
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* How many letters must be added, dropped, changed or swapped. Case is ignored. */
static int edit_distance(const char *left, const char *right) {
    const int rows = (int)strnlen(left, LONGEST_KEY);
    const int columns = (int)strnlen(right, LONGEST_KEY);
    int cost[LONGEST_KEY + 1][LONGEST_KEY + 1];
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = least_of(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = least_of(best, cost[i - 1][j - 1] + !is_alike(left[i - 1], right[j - 1]));
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
                best = least_of(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

static void check_key(const Section *section, const Entry *entry, Strings known,
                      Strings *warnings) {
    const char *nearest = NULL;
    int distance = INT32_MAX;
    EACH(i, known) {
        if (string_equals(known.items[i], entry->key)) {
            return;
        }
        const int edits = edit_distance(entry->key, known.items[i]);
        nearest = edits < distance ? known.items[i] : nearest;
        distance = least_of(distance, edits);
    }
    if (nearest && distance <= least_of(3, ((int)strlen(nearest) + 2) / 4)) {
        section_fail(section, entry->line, "%s has the unknown key '%s'; did you mean '%s'?",
                     section->title, entry->key, nearest);
    }
    if (nearest && warnings) {
        PUSH(section->context, warnings,
             string_printf(section->context,
                           "%s:%d: %s has the unknown key '%s', which only its model could use; "
                           "the nearest known key is '%s'",
                           section->path, entry->line, section->title, entry->key, nearest));
    }
}

void section_check_keys(const Section *section, const char *known, Strings *warnings) {
    const Strings keys = split_words(section->context, known, " ");
    EACH(i, section->node->entries) {
        const Entry *entry = &section->node->entries.items[i];
        check_key(section, entry, keys, warnings);
        if (entry->earlier_line && warnings) {
            PUSH(section->context, warnings,
                 string_printf(section->context, "%s:%d: this '%s' replaces the one on line %d",
                               section->path, entry->line, entry->key, entry->earlier_line));
        }
    }
}

int section_line(const Section *section, const char *key) {
    EACH(i, section->node->entries) {
        if (string_equals(section->node->entries.items[i].key, key)) {
            return section->node->entries.items[i].line;
        }
    }
    return section->node->line;
}

void section_require(const Section *section, const char *key) {
    const Node *value = node_get(section->node, key);
    if (!value || (value->text && !value->text[0])) {
        section_fail(section, section_line(section, key), "%s needs a value for '%s'",
                     section->title, key);
    }
}

static const char *scalar_text(const Section *section, const char *key, const Node *value) {
    if (value->kind != NODE_SCALAR) {
        section_fail(section, value->line, "'%s' has %s where a single value should be", key,
                     value->kind == NODE_LIST      ? "a list"
                     : value->kind == NODE_MAPPING ? "a mapping"
                                                   : "nothing");
    }
    return value->text;
}

const char *section_text(const Section *section, const char *key) {
    static const char placeholder[] = "{workspace}";
    const Node *value = node_get(section->node, key);
    const char *rest = value ? scalar_text(section, key, value) : "";
    Text text = {.context = section->context};
    for (const char *at; section->workspace && (at = strstr(rest, placeholder));) {
        text_append_bytes(&text, rest, (size_t)(at - rest));
        text_append(&text, section->workspace);
        rest = at + strlen(placeholder);
        if (text.length > INT16_MAX) {
            section_fail(section, section_line(section, key), "'%s' is too long", key);
        }
    }
    text_append(&text, rest);
    return text.length > 0 ? text_string(&text) : NULL;
}

const char *section_path(const Section *section, const char *key) {
    const char *text = section_text(section, key);
    char *path = text ? COPY_ARRAY(section->context, char, text, strlen(text) + 1) : NULL;
    for (char *at = path; at && (at = strchr(at, '\\'));) {
        *at = '/';
    }
    return path;
}

Strings section_names(const Section *section, const char *key) {
    const Node *value = node_get(section->node, key);
    if (!value || value->kind != NODE_LIST) {
        return split_words(section->context, section_text(section, key), " \t\n,");
    }
    Strings names = {0};
    EACH(i, value->items) {
        PUSH(section->context, &names, scalar_text(section, key, value->items.items[i]));
    }
    return names;
}

int64_t section_integer(const Section *section, const char *key, int64_t absent, int64_t least,
                        int64_t most) {
    const char *text = section_text(section, key);
    if (!text) {
        return absent;
    }
    Text digits = {.context = section->context};
    for (const char *at = text; *at; at++) {
        text_append_bytes(&digits, at, *at != '_' || at == text);
    }
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(text_string(&digits), &end, 10);
    if (*end || errno != 0 || value < least || value > most) {
        const bool is_bounded = most < INT64_MAX && (value > most || least <= INT32_MIN);
        const char *range =
            is_bounded          ? string_printf(section->context, " of at most %" PRId64, most)
            : least > INT32_MIN ? string_printf(section->context, " of at least %" PRId64, least)
                                : "";
        section_fail(section, section_line(section, key), "'%s' must be an integer%s, not '%s'",
                     key, range, text);
    }
    return value;
}

bool section_switch(const Section *section, const char *key) {
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on"};
    const char *text = section_text(section, key);
    for (size_t i = 0; text && i < COUNT_OF(spellings); i++) {
        if (strcasecmp(text, spellings[i]) == 0) {
            return i % 2 == 1;
        }
    }
    if (text) {
        section_fail(section, section_line(section, key), "'%s' must be true or false, not '%s'",
                     key, text);
    }
    return false;
}
