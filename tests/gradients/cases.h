/* Functions to differentiate. */
#ifndef TESTS_GRADIENTS_CASES_H
#define TESTS_GRADIENTS_CASES_H

#include "ir/ops.h"

enum { CASE_ROWS = 4, CASE_COLUMNS = 12 };

/* `x` and `y` are f64[n, CASE_COLUMNS] in (0.1, 0.9), where n is CASE_ROWS but not known to be. */
typedef struct Case {
    const char *name;
    Value *(*build)(Value *x, Value *y);
} Case;

/* It ends with one that has no name. */
extern const Case gradient_cases[];

#endif
