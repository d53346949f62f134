/* Writing what was read, for people or as JSON. */
#ifndef OCR_PRINT_H
#define OCR_PRINT_H

#include "reader.h"

#include <stdio.h>

/* A row for each line: the corners, the score and the text, between tabs. A `path` goes first. */
void print_rows(FILE *stream, const char *path, const Page *page);

/* One object on one row. */
void print_json(FILE *stream, const char *path, const Page *page);

#endif
