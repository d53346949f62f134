/* The tokens of the text form, and the parser's diagnostics. */
#include "ir/parser.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ir/syntax.h"
#include "support/text.h"

enum { MAX_DEPTH = 200 };

const char *parser_point_at(Parser *parser, const Token *token) {
    const char *place =
        string_printf(parser->context, "%s:%d:%d", parser->path, token->line, token->column);
    context_set_place(parser->context, place);
    return place;
}

void parser_fail(Parser *parser, const Token *token, const char *format, ...) {
    parser_point_at(parser, token);
    va_list arguments;
    va_start(arguments, format);
    context_fail_list(parser->context, format, arguments);
}

void parser_fail_expecting(Parser *parser, const char *expectation) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE) {
        parser_fail(parser, token, "expected %s before the end of the %s", expectation,
                    token->kind == TOKEN_END ? "file" : "line");
    }
    parser_fail(parser, token, "expected %s, found '%.60s'", expectation, token->text);
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at)) {
        at++;
    }
    return at;
}

static const char *scan_number(const char *at, Token *token) {
    const char *whole_end = skip_digits(at);
    at = *whole_end == '.' ? skip_digits(whole_end + 1) : whole_end;
    if (*at == 'e') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        at = is_digit(*exponent) ? skip_digits(exponent) : at;
    }
    token->kind = at == whole_end ? TOKEN_INTEGER : TOKEN_REAL;
    return at;
}

static bool is_octal(char character) {
    return character >= '0' && character <= '7';
}

static const char *scan_string(Parser *parser, const char *at, Token *token) {
    Text text = {.context = parser->context};
    for (at++; *at != '"'; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte == '\0' || byte == '\n') {
            parser_fail(parser, token, "the string has no closing quote");
        }
        if (byte == '\\' && (at[1] == '"' || at[1] == '\\')) {
            byte = (unsigned char)*++at;
        } else if (byte == '\\') {
            const bool is_code = is_octal(at[1]) && is_octal(at[2]) && is_octal(at[3]);
            const int code = is_code ? (at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0') : 0;
            if (code < 1 || code > 255) {
                parser_fail(parser, token, "a backslash needs \", \\ or three octal digits");
            }
            byte = (unsigned char)code;
            at += 3;
        }
        text_append_bytes(&text, &byte, 1);
    }
    token->kind = TOKEN_STRING;
    token->text = text_string(&text);
    return at + 1;
}

/* Fills in the token that starts at `start`, and returns where it ends. */
static const char *scan(Parser *parser, const char *start, Token *token) {
    const char *end = start + 1;
    token->kind = TOKEN_MARK;
    if (*start == '"') {
        return scan_string(parser, start, token);
    }
    if (is_digit(*start)) {
        end = scan_number(start, token);
    } else if (string_starts_with(start, "...")) {
        end = start + 3;
    } else if (is_word_character(*start) ||
               ((*start == '%' || *start == '$') && is_word_character(*end))) {
        token->kind = *start == '%' ? TOKEN_VALUE : *start == '$' ? TOKEN_BINDING : TOKEN_WORD;
        while (is_word_character(*end) || (*end == '#' && token->kind == TOKEN_VALUE)) {
            end++;
        }
    } else if (strchr("=!<", *start) && *end == '=') {
        end++;
    } else if (!strchr("()[]{},:;=<+-*/&|^", *start)) {
        parser_fail(parser, token, "the byte 0x%02x starts no token", (unsigned char)*start);
    }
    token->text = string_copy(parser->context, start, (size_t)(end - start));
    return end;
}

void parser_start(Parser *parser, const char *text) {
    VECTOR(Token) tokens = {0};
    const char *line_start = text;
    int line = 1;
    for (const char *at = text;;) {
        at += strspn(at, " \t\r");
        at += string_starts_with(at, "//") ? strcspn(at, "\n") : 0;
        Token token = {TOKEN_NEWLINE, "", line, (int)(at - line_start) + 1};
        if (*at != '\n' && *at != '\0') {
            at = scan(parser, at, &token);
            PUSH(parser->context, &tokens, token);
            continue;
        }
        if (tokens.count > 0 && tokens.items[tokens.count - 1].kind != TOKEN_NEWLINE) {
            PUSH(parser->context, &tokens, token);
        }
        if (*at == '\0') {
            /* Twice, so that looking one token ahead is always safe. */
            token.kind = TOKEN_END;
            PUSH(parser->context, &tokens, token);
            PUSH(parser->context, &tokens, token);
            parser->token = tokens.items;
            return;
        }
        line_start = ++at;
        line++;
    }
}

bool token_is(const Token *token, const char *text) {
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_MARK) &&
           string_equals(token->text, text);
}

bool parser_accept(Parser *parser, const char *text) {
    const bool is_next = token_is(parser->token, text);
    parser->token += is_next;
    return is_next;
}

void parser_expect(Parser *parser, const char *text) {
    if (!parser_accept(parser, text)) {
        parser_fail_expecting(parser, string_printf(parser->context, "'%s'", text));
    }
}

const Token *parser_take(Parser *parser, TokenKind kind, const char *expectation) {
    if (parser->token->kind != kind) {
        parser_fail_expecting(parser, expectation);
    }
    return parser->token++;
}

void parser_end_line(Parser *parser) {
    parser_take(parser, TOKEN_NEWLINE, "the end of the line");
}

void parser_descend(Parser *parser) {
    if (++parser->depth > MAX_DEPTH) {
        parser_fail(parser, parser->token, "the text nests more than %d deep", MAX_DEPTH);
    }
}

void parser_ascend(Parser *parser) {
    parser->depth--;
}

static const Token *after_sign(const Parser *parser) {
    return parser->token + token_is(parser->token, "-");
}

bool parser_at_real(const Parser *parser) {
    const Token *token = after_sign(parser);
    const bool is_special = token_is(token, "inf") || token_is(token, "nan");
    return token->kind == TOKEN_REAL || (is_special && !map_get(&parser->symbols, token->text));
}

bool parser_at_number(const Parser *parser) {
    return after_sign(parser)->kind == TOKEN_INTEGER || parser_at_real(parser);
}

Scalar parse_scalar(Parser *parser, Element element) {
    const Token *first = parser->token;
    const bool is_negative = parser_accept(parser, "-");
    const Token *token = parser->token;
    const bool is_real =
        token->kind == TOKEN_REAL || token_is(token, "inf") || token_is(token, "nan");
    if (token->kind != TOKEN_INTEGER && !(is_real && element_is_float(element))) {
        parser_fail_expecting(parser, element_is_float(element) ? "a number" : "an integer");
    }
    parser->token++;
    const char *digits =
        string_printf(parser->context, "%s%s", is_negative ? "-" : "", token->text);
    if (element_is_float(element)) {
        return (Scalar){.real =
                            element == ELEMENT_F32 ? strtof(digits, NULL) : strtod(digits, NULL)};
    }
    errno = 0;
    const Scalar scalar = {.integer = strtoll(digits, NULL, 10)};
    int64_t stored = 0;
    element_write(element, &stored, 0, scalar);
    if (errno != 0 || element_read(element, &stored, 0).integer != scalar.integer) {
        parser_fail(parser, first, "%.60s does not fit in %s", digits, element_name(element));
    }
    return scalar;
}

Element element_named(const char *name) {
    Element element = 0;
    while (element < ELEMENT_COUNT && !string_equals(element_name(element), name)) {
        element++;
    }
    return element;
}
