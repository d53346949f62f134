/* The whole of OCR: finds the lines of an image, sets each upright, and reads it. */
#ifndef OCR_READER_H
#define OCR_READER_H

#include "dictionary.h"
#include "image.h"

typedef struct Line {
    Box box; /* on the image as it was given */
    char *text;
    double score;
} Line;

typedef struct Page {
    int width, height;
    Line *lines; /* in reading order */
    int count;
} Page;

typedef struct Reader Reader;

/* The dictionary outlives the reader. Lines that score below `least_score` are dropped. */
Reader *reader_create(const Dictionary *dictionary, int threads, double least_score,
                      Failure *failure);
/* NULL is ignored. */
void reader_destroy(Reader *reader);

/* It may replace the image. Whatever the outcome, page_free frees the page. */
bool reader_read(Reader *reader, Image *image, Page *page, Failure *failure);
void page_free(Page *page);

#endif
