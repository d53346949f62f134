/* Growing strings, quoting and number formatting. */
#include "support/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(Text *text, size_t extra) {
    if (text->length + extra < text->capacity) {
        return;
    }
    text->capacity = (text->length + extra) * 2 + 16;
    char *grown = NEW_ARRAY(text->context, char, text->capacity);
    if (text->length > 0) {
        memcpy(grown, text->characters, text->length);
    }
    text->characters = grown;
}

void text_append_bytes(Text *text, const void *bytes, size_t count) {
    reserve(text, count);
    if (count > 0) {
        memcpy(text->characters + text->length, bytes, count);
    }
    text->length += count;
    text->characters[text->length] = '\0';
}

void text_append(Text *text, const char *string) {
    text_append_bytes(text, string, strlen(string));
}

void text_printf_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    reserve(text, length);
    vsnprintf(text->characters + text->length, length + 1, format, arguments);
    text->length += length;
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_printf_list(text, format, arguments);
    va_end(arguments);
}

void text_append_quoted(Text *text, const char *string) {
    text_append(text, "\"");
    for (const char *at = string; *at; at++) {
        const unsigned char byte = (unsigned char)*at;
        const bool is_hazard = byte == '*' || (byte == '?' && at[1] == '?');
        if (byte == '"' || byte == '\\') {
            text_printf(text, "\\%c", byte);
        } else if (byte < ' ' || byte > '~' || is_hazard) {
            text_printf(text, "\\%03o", byte);
        } else {
            text_append_bytes(text, at, 1);
        }
    }
    text_append(text, "\"");
}

/* The length of the UTF-8 sequence at `bytes`, or 0 if it is malformed. */
static size_t utf8_length(const unsigned char *bytes) {
    const unsigned lead = bytes[0];
    if (lead < 0x80) {
        return 1;
    }
    if (lead < 0xc2 || lead > 0xf4) {
        return 0;
    }
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    unsigned point = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

void text_append_json(Text *text, const char *string) {
    text_append(text, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        const size_t length = utf8_length(at);
        if (length == 0 || *at < ' ') {
            text_printf(text, "\\u%04x", length == 0 ? 0xfffd : *at);
        } else if (*at == '"' || *at == '\\') {
            text_printf(text, "\\%c", *at);
        } else {
            text_append_bytes(text, at, length);
        }
        at += length == 0 ? 1 : length;
    }
    text_append(text, "\"");
}

const char *text_string(const Text *text) {
    return text->characters ? text->characters : "";
}

char *string_printf(Context *context, const char *format, ...) {
    Text text = {.context = context};
    va_list arguments;
    va_start(arguments, format);
    text_printf_list(&text, format, arguments);
    va_end(arguments);
    return text.characters;
}

char *string_copy(Context *context, const char *characters, size_t length) {
    char *copy = NEW_ARRAY(context, char, length + 1);
    if (length > 0) {
        memcpy(copy, characters, length);
    }
    return copy;
}

bool string_equals(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

bool string_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *string, const char *suffix) {
    const size_t length = strlen(string);
    const size_t suffix_length = strlen(suffix);
    return length >= suffix_length && string_equals(string + length - suffix_length, suffix);
}

Strings string_lines(Context *context, const char *string) {
    Strings lines = {0};
    while (*string) {
        const size_t length = strcspn(string, "\n");
        const bool has_return = length > 0 && string[length - 1] == '\r';
        PUSH(context, &lines, string_copy(context, string, length - has_return));
        string += length + (string[length] != '\0');
    }
    return lines;
}

const char *string_printable(Context *context, const char *string) {
    Text text = {.context = context};
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < ' ' || *at == 0x7f) {
            text_printf(&text, "\\x%02x", *at);
        } else {
            text_append_bytes(&text, at, 1);
        }
    }
    return text_string(&text);
}

const char *string_from_real(Context *context, double value, bool is_float) {
    if (!isfinite(value)) {
        return isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
    }
    if (value == trunc(value) && fabs(value) < 1e9) {
        return string_printf(context, "%.1f", value);
    }
    char digits[32];
    for (int precision = 1; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (is_float ? strtof(digits, NULL) == (float)value : strtod(digits, NULL) == value) {
            break;
        }
    }
    return string_printf(context, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}
