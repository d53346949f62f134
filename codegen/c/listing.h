/* The lines of a long function. A declaration that nothing uses is left out, so the writer need
 * not know in advance which ones it will need. */
#ifndef CODEGEN_C_LISTING_H
#define CODEGEN_C_LISTING_H

#include "support/map.h"
#include "support/text.h"
#include "support/vector.h"

typedef struct Line {
    int depth;
    const char *text;
    const char *declared; /* or NULL if it stays in any case */
} Line;

typedef struct Listing {
    Context *context;
    int depth; /* of the next line */
    VECTOR(Line) lines;
} Listing;

/* A line that ends in "{" indents those after it, up to one that starts with "}". */
void listing_add(Listing *listing, const char *format, ...) PRINTF_LIKE(2);
/* Adds a line that does nothing but declare `name`. */
void listing_declare(Listing *listing, const char *name, const char *format, ...) PRINTF_LIKE(3);

/* Appends the lines, with long ones broken, and a `(void)` for each of `parameters` that none of
 * them uses. */
void listing_write(const Listing *listing, Strings parameters, Text *text);

/* "a, b, c" */
const char *strings_join(Context *context, Strings strings);

#endif
