/* Changes one number, word, list item or line of a text, so that most results still parse. */
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "support/text.h"

typedef struct Span {
    size_t start;
    size_t end;
} Span;

typedef VECTOR(Span) Spans;

static bool is_in_word(int character) {
    return isalnum(character) || (character && strchr("_.-%$", character));
}

/* PIR starts names with digits, and numbers its values. Changing those only brings a refusal. */
static bool is_quantity(Bytes text, size_t start) {
    const bool is_name = start > 0 && text.data[start - 1] == '"';
    const bool is_value = start >= 4 && memcmp(text.data + start - 4, "\"%\":", 4) == 0;
    return (isdigit(text.data[start]) || text.data[start] == '-') && !is_name && !is_value;
}

static void split(Context *context, Bytes text, Spans *numbers, Spans *words, Spans *lines) {
    size_t line = 0;
    for (size_t at = 0; at < text.size; at++) {
        const size_t start = at;
        while (at < text.size && is_in_word(text.data[at])) {
            at++;
        }
        if (at > start) {
            Spans *kind = is_quantity(text, start) ? numbers : words;
            PUSH(context, kind, (Span){start, at});
        }
        if (at < text.size && text.data[at] == '\n') {
            PUSH(context, lines, (Span){line, at + 1});
            line = at + 1;
        }
    }
}

/* The item of a list that starts at `at`, or the object that holds it. */
static Span item_around(Bytes text, size_t at) {
    Span span = {at, at};
    while (span.start > 0 && !strchr("[{\n", text.data[span.start - 1])) {
        span.start--;
    }
    const bool is_object = span.start > 0 && text.data[span.start - 1] == '{';
    span.start = is_object ? span.start - 1 : at;
    span.end = span.start;
    for (int depth = 0; span.end < text.size; span.end++) {
        const int character = text.data[span.end];
        if (depth == 0 && strchr(",]}\n", character)) {
            break;
        }
        depth += (character == '[' || character == '{') - (character == ']' || character == '}');
    }
    return span;
}

static const char *spelling(Context *context, Bytes text, Span span) {
    return string_copy(context, (const char *)text.data + span.start, span.end - span.start);
}

static Span any(Spans spans, uint64_t *random) {
    return spans.count > 0 ? spans.items[fuzz_choose(random, (size_t)spans.count)] : (Span){0, 0};
}

static const char *other_number(Context *context, const char *number, uint64_t *random) {
    static const char *const reals[] = {"0.0", "-1.0", "0.5", "1e-30", "1e30", "-1e30", "3e9"};
    if (strchr(number, '.') && fuzz_choose(random, 4) > 0) {
        return reals[fuzz_choose(random, COUNT_OF(reals))];
    }
    return string_printf(context, "%" PRId64,
                         fuzz_awkward_integer(random, strtoll(number, NULL, 10)));
}

size_t mutate_text(Context *context, uint8_t *data, size_t size, size_t room, uint64_t *random) {
    const Bytes text = {data, size};
    Spans numbers = {0};
    Spans words = {0};
    Spans lines = {0};
    split(context, text, &numbers, &words, &lines);
    Span span = any(numbers, random);
    const char *replacement = "";
    const size_t choice = fuzz_choose(random, 10);
    if (choice < 6) {
        replacement = other_number(context, spelling(context, text, span), random);
    } else if (choice == 6) {
        span = any(words, random);
        replacement = spelling(context, text, any(words, random));
    } else if (choice == 7 && lines.count > 1) {
        span = any(lines, random);
        replacement = fuzz_choose(random, 2) ? spelling(context, text, any(lines, random)) : "";
    } else {
        span = item_around(text, span.start);
        const char *item = spelling(context, text, span);
        if (fuzz_choose(random, 2)) {
            replacement = string_printf(context, "%s,%s", item, item);
        } else if (span.end < size && data[span.end] == ',') {
            span.end++;
        } else if (span.start > 0 && data[span.start - 1] == ',') {
            span.start--;
        }
    }
    Text changed = {.context = context};
    text_append_bytes(&changed, data, span.start);
    text_append(&changed, replacement);
    text_append_bytes(&changed, data + span.end, size - span.end);
    if (changed.length > room) {
        return 0;
    }
    memcpy(data, text_string(&changed), changed.length);
    return changed.length;
}
