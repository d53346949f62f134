/* Sparse gradients. A variable that Paddle declares as SelectedRows holds the dense tensor here,
 * so any op can take it. Those that care recover its rows from the ops that made it, which leaves
 * the dense form unused. */
#ifndef FRONTEND_SPARSE_H
#define FRONTEND_SPARSE_H

#include "frontend/import.h"

/* Some rows of a tensor that is zero elsewhere. The ids are i64, rising and within the tensor. */
typedef struct SparseRows {
    Value *ids;
    Value *rows;
} SparseRows;

/* Whether variable `index` of a slot is declared as SelectedRows. */
bool input_is_sparse(const Import *import, const char *slot, int index);
/* NULLs unless `dense` comes from scatter_rows, by sums and by functions of each element. Like
 * Paddle, it applies such a function to the rows that are there, and to no others. */
SparseRows sparse_rows(Value *dense);

#endif
