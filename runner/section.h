/* Typed values from one mapping of a config. Every failure names the file and the line. */
#ifndef RUNNER_SECTION_H
#define RUNNER_SECTION_H

#include "runner/document.h"

typedef struct Section {
    Context *context;
    const char *path;
    const char *workspace; /* replaces "{workspace}" in text */
    const char *title;     /* such as "the dataset 'train'" */
    const Node *node;
} Section;

_Noreturn void section_fail(const Section *section, int line, const char *format, ...)
    PRINTF_LIKE(3);

/* Fails on a key that looks like a misspelling of one in `known`, which spaces separate. Other
 * strangers may be the model's own; they and repeated keys are added to `warnings`, if not NULL. */
void section_check_keys(const Section *section, const char *known, Strings *warnings);

/* The line of a key, or else of the section. */
int section_line(const Section *section, const char *key);
void section_require(const Section *section, const char *key);

/* NULL if the key is absent or its text is empty. */
const char *section_text(const Section *section, const char *key);
/* The same, with slashes for backslashes, as in PaddleRec. */
const char *section_path(const Section *section, const char *key);
/* From a list, or from text that spaces or commas divide. */
Strings section_names(const Section *section, const char *key);
int64_t section_integer(const Section *section, const char *key, int64_t absent, int64_t least,
                        int64_t most);
bool section_switch(const Section *section, const char *key);

/* Splits at any of the characters in `separators`. */
Strings split_words(Context *context, const char *text, const char *separators);
/* Such as "a, b, c". */
const char *list_names(Context *context, Strings names);

#endif
