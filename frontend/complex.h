/* Complex numbers, which end at the frontend.
 *
 * A variable that is declared complex holds reals, with one more axis for the two parts. An op that
 * reads or writes one goes to the importer named "TYPE[complex]", and is unsupported without it. */
#ifndef FRONTEND_COMPLEX_H
#define FRONTEND_COMPLEX_H

#include "frontend/import.h"

typedef struct Complex {
    Value *real;
    Value *imaginary;
} Complex;

/* The parts of a tensor whose last axis holds them, and the reverse. */
Complex complex_split(const Import *import, Value *pairs);
Value *complex_join(Complex parts);

/* The first tensor of a slot. If that is real, its imaginary part is zeros. */
Complex complex_input(Import *import, const char *slot);
bool input_is_complex(const Import *import, const char *slot);

/* For an op that treats the two parts alike: runs its ordinary importer on each. */
void import_each_part(Import *import);

#endif
