/* Building and testing strings. Results live in the context's arena. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include "support/vector.h"

/* A growing string. Start one as `Text text = {.context = context}`. */
typedef struct Text {
    Context *context;
    char *characters;
    size_t length;
    size_t capacity;
} Text;

void text_append(Text *text, const char *string);
void text_append_bytes(Text *text, const void *bytes, size_t count);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_printf_list(Text *text, const char *format, va_list arguments);
/* Appends a double-quoted ASCII literal that C reads back as `string`, and that cannot end a
 * comment or form a trigraph. */
void text_append_quoted(Text *text, const char *string);
/* Appends a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_append_json(Text *text, const char *string);
/* The characters so far, terminated. Valid until the next append. */
const char *text_string(const Text *text);

char *string_printf(Context *context, const char *format, ...) PRINTF_LIKE(2);
char *string_copy(Context *context, const char *characters, size_t length);
bool string_equals(const char *left, const char *right);
bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);
/* The lines of a text, without their ends, which may be CRLF. */
Strings string_lines(Context *context, const char *string);
/* With each control character as \xNN, so that it stays on one line and cannot drive a terminal. */
const char *string_printable(Context *context, const char *string);
/* The shortest decimal that reads back as the same float, or double: "0.1", "2.0", "inf". */
const char *string_from_real(Context *context, double value, bool is_float);

#endif
