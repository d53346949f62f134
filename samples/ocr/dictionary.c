/* A recogniser's characters, and the decoding of its output into them. */
#include "dictionary.h"

#include "utf8.h"

#include <stdlib.h>
#include <string.h>

static const char BOM[] = "\xEF\xBB\xBF";
static const char YAML_KEY[] = "character_dict:";

static bool check_utf8(const char *text, size_t bytes, Failure *failure) {
    int line = 1;
    for (size_t at = 0; at < bytes; at += (size_t)utf8_length(text + at)) {
        if (text[at] == '\0' || utf8_length(text + at) == 0) {
            return FAIL(failure, "line %d of the dictionary is not UTF-8; convert it with iconv",
                        line);
        }
        line += text[at] == '\n';
    }
    return true;
}

/* Terminates the next line that is not empty, and moves `rest` past it. NULL at the end. */
static char *take_line(char **rest) {
    char *line = *rest + strspn(*rest, "\r\n");
    char *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return *line ? line : NULL;
}

static char *put_utf8(char *out, unsigned long code) {
    const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)((tail > 0 ? 0xFF80U >> tail : 0) | code >> 6 * tail);
    for (int i = tail - 1; i >= 0; i--) {
        *out++ = (char)(0x80 | (code >> 6 * i & 0x3F));
    }
    return out;
}

/* The character of the YAML escape at `*in`, which moves to its last byte. 0 if there is none. */
static unsigned long read_escape(const char **in) {
    static const char letters[] = "\"\\/ tN_LP";
    static const unsigned short codes[] = {'"', '\\', '/', ' ', '\t', 0x85, 0xA0, 0x2028, 0x2029};
    const char letter = *++*in;
    const size_t count = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (count == 0) {
        const char *found = letter ? strchr(letters, letter) : NULL;
        return found ? codes[found - letters] : 0;
    }
    if (strspn(*in + 1, "0123456789abcdefABCDEF") < count) {
        return 0;
    }
    char digits[9] = "";
    memcpy(digits, *in + 1, count);
    *in += count;
    const unsigned long code = strtoul(digits, NULL, 16);
    return code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : code;
}

/* Copies a YAML scalar of one line without its quotes. Returns the copy's end, or NULL. */
static char *unquote(const char *in, char *out) {
    const char quote = (char)(*in == '\'' || *in == '"' ? *in++ : '\0');
    for (; *in != quote || (quote == '\'' && in[1] == '\''); in++) {
        if (*in == '\0') {
            return NULL;
        }
        if (quote == '"' && *in == '\\') {
            const unsigned long code = read_escape(&in);
            if (code == 0) {
                return NULL;
            }
            out = put_utf8(out, code);
        } else {
            in += *in == quote;
            *out++ = *in;
        }
    }
    *out = '\0';
    return out;
}

static void add_entry(Dictionary *dictionary, const char *entry) {
    dictionary->entries[dictionary->count++] = entry;
    if (strlen(entry) > dictionary->longest) {
        dictionary->longest = strlen(entry);
    }
}

/* One space alone is an entry. Other blanks are slips, which are harmless after an entry or at the
 * end; on a line between entries they may or may not have been a class. */
static bool add_plain_entries(Dictionary *dictionary, char *rest, Failure *failure) {
    for (char *line = take_line(&rest); line; line = take_line(&rest)) {
        size_t length = strlen(line);
        while (length > 0 && strchr(" \t", line[length - 1])) {
            length--;
        }
        if (length > 0) {
            line[length] = '\0';
        }
        if (length > 0 || strcmp(line, " ") == 0) {
            add_entry(dictionary, line);
        } else if (rest[strspn(rest, " \t\r\n")] != '\0') {
            return FAIL(failure,
                        "entry %d of the dictionary is only white space; remove that line, or "
                        "leave one space on it",
                        dictionary->count + 1);
        }
    }
    return true;
}

/* Reads the items of a block sequence, which is how Paddle writes the list, into `out`. */
static bool add_yaml_entries(Dictionary *dictionary, char *rest, char *out, Failure *failure) {
    for (const char *line = take_line(&rest); line; line = take_line(&rest)) {
        line += strspn(line, " ");
        if (strncmp(line, "- ", 2) != 0) {
            break;
        }
        char *end = unquote(line + 2, out);
        if (!end) {
            return FAIL(failure, "the dictionary has a malformed entry: %s", line);
        }
        add_entry(dictionary, out);
        out = end + 1;
    }
    return true;
}

bool dictionary_parse(const char *text, size_t bytes, Dictionary *dictionary, Failure *failure) {
    /* The storage holds the text, then any entries unquoted, which escapes at most double. */
    *dictionary = (Dictionary){.entries = allocate(bytes / 2 + 1, sizeof(char *), failure),
                               .longest = 1,
                               .storage = allocate(bytes + 1, 3, failure)};
    if (!dictionary->entries || !dictionary->storage) {
        return false;
    }
    char *rest = memcpy(dictionary->storage, text, bytes);
    if (!check_utf8(rest, bytes, failure)) {
        return false;
    }
    rest += strncmp(rest, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
    char *key = strstr(rest, YAML_KEY);
    if (!(key ? add_yaml_entries(dictionary, key + strlen(YAML_KEY),
                                 dictionary->storage + bytes + 1, failure)
              : add_plain_entries(dictionary, rest, failure))) {
        return false;
    }
    return dictionary->count > 0 || FAIL(failure, "the dictionary has no characters");
}

void dictionary_free(Dictionary *dictionary) {
    free(dictionary->entries);
    free(dictionary->storage);
    *dictionary = (Dictionary){0};
}

static int first_largest(const float *values, int count) {
    int best = 0;
    float largest = values[0];
    for (int i = 1; i < count; i++) {
        if (values[i] > largest) {
            largest = values[i];
            best = i;
        }
    }
    return best;
}

char *dictionary_decode(const Dictionary *dictionary, const float *probabilities, int steps,
                        int classes, double *score, Failure *failure) {
    if (classes != dictionary->count + 1 && classes != dictionary->count + 2) {
        failure_set(failure,
                    "the recogniser has %d classes, so it needs a dictionary of %d characters, or "
                    "of %d with the space; this one has %d",
                    classes, classes - 2, classes - 1, dictionary->count);
        return NULL;
    }
    char *text = allocate((size_t)steps + 1, dictionary->longest, failure);
    size_t length = 0;
    int characters = 0;
    double sum = 0;
    for (int step = 0, before = 0; text && step < steps; step++, probabilities += classes) {
        const int best = first_largest(probabilities, classes);
        if (best != 0 && best != before) {
            const char *entry = best <= dictionary->count ? dictionary->entries[best - 1] : " ";
            memcpy(text + length, entry, strlen(entry) + 1);
            length += strlen(entry);
            sum += probabilities[best];
            characters++;
        }
        before = best;
    }
    *score = characters > 0 ? sum / characters : 0;
    return text;
}
