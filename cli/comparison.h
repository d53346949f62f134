/* Holding an array to the one that Paddle gave, within --rtol and --atol. */
#ifndef CLI_COMPARISON_H
#define CLI_COMPARISON_H

#include "cli/arrays.h"

typedef struct Comparison {
    bool matches;
    double largest_error;
    const char *text; /* the type, and how they differ */
} Comparison;

/* The types must be equal. */
Comparison compare_output(Context *context, const Options *options, const Array *got,
                          const Array *expected);
/* Element types and extents of 1 may differ, as they do between Paddle's own releases. */
Comparison compare_intermediate(Context *context, const Options *options, const Array *got,
                                const Array *expected);

#endif
