/* What the files that implement dim.h share. */
#ifndef IR_POLYNOMIAL_H
#define IR_POLYNOMIAL_H

#include "ir/dim.h"

/* The dimension that is the atom with these fields. Axes and operations are interned; a symbol or
 * a counter is always new. */
const Dim *dim_from_atom(Module *module, Atom fields);
const Dim *dim_from_term(Module *module, Term term);
/* A total order, the same from run to run. */
int dim_compare(const Dim *left, const Dim *right);

/* Arithmetic on bounds, in which +-INT64_MAX is infinite. */
int64_t bound_multiply(int64_t left, int64_t right);

#endif
