/* A recogniser's characters, and the decoding of its output into them. */
#ifndef OCR_DICTIONARY_H
#define OCR_DICTIONARY_H

#include "failure.h"

typedef struct Dictionary {
    const char **entries; /* each is UTF-8 */
    int count;
    size_t longest; /* in bytes */
    char *storage;
} Dictionary;

/* The text has a character on each line, or is an inference.yml with a `character_dict`. It may
 * have a BOM, CRLF and blank lines. Whatever the outcome, dictionary_free frees the result. */
bool dictionary_parse(const char *text, size_t bytes, Dictionary *dictionary, Failure *failure);
void dictionary_free(Dictionary *dictionary);

/* Greedy CTC decoding of probabilities [steps, classes]. Class 0 is the blank, the entries follow,
 * and one more class is a space. Returns text for free(), and its characters' mean probability. */
char *dictionary_decode(const Dictionary *dictionary, const float *probabilities, int steps,
                        int classes, double *score, Failure *failure);

#endif
